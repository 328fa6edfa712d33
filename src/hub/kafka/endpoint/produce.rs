//! Storing a producer's batch.

use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::KafkaTopic;
use crate::error::{Error, Result, error};
use crate::hub::kafka::Cluster;
use crate::hub::kafka::producer::delivery::{produce, producer_id_from};
use crate::hub::kafka::record::{Record, RecordHeader, TimestampType};
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Claim, Epoch, ProducerId};
use crate::hub::shell::Destination;
use crate::message::Message;

/// What the tier allows a batch. The default allows nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct BatchLimits {
    /// The limit on its size once it is inflated.
    pub(crate) max_bytes: usize,
    pub(crate) takes_gzip: bool,
}

/// The records that a request has for one partition.
pub(crate) struct ProducedBatch {
    pub(crate) records: Vec<Record>,
    /// Only an idempotent producer numbers its records.
    pub(crate) numbering: Option<BatchNumbering>,
}

pub(crate) struct BatchNumbering {
    pub(crate) producer_id: i64,
    pub(crate) epoch: i16,
    /// The number of the batch's first record.
    pub(crate) first: u32,
}

/// What a producer is told about a batch that is stored.
pub(crate) struct StoredBatch {
    /// The offset of the first record. It may be unknown for a retry of an old batch.
    pub(crate) base_offset: Option<i64>,
    /// When the batch was enqueued, if that is the time which consumers see.
    pub(crate) append_time: Option<SystemTime>,
    /// The partition's lowest offset, unless the hub has gone since.
    pub(crate) start_offset: Option<i64>,
}

impl Record {
    /// A record as a batch holds it, where the key, the value and a header's value may be null.
    pub(crate) fn from_parts(
        key: Option<Bytes>,
        value: Option<Bytes>,
        headers: Vec<RecordHeader>,
        timestamp: Option<SystemTime>,
    ) -> Record {
        Record { key, value, headers, partition: None, timestamp }
    }
}

impl Cluster {
    pub(crate) fn batch_limits(&self) -> BatchLimits {
        let limits = &self.hubs().limits;
        BatchLimits { max_bytes: limits.batch_bytes, takes_gzip: limits.is_above_standard() }
    }

    pub(crate) fn new_producer_id(&self) -> i64 {
        producer_id_from(self.hubs().services.draw())
    }

    /// Waits until all that was appended so far is on disk.
    pub(crate) async fn commit(&self) -> Result<()> {
        self.hubs().services.store.commit().await
    }
}

impl KafkaTopic {
    /// Stores all of the batch or none. Throttling delays it, for up to `timeout`. It does not wait
    /// for the disk, so the producer may be told only after [`Cluster::commit`].
    pub(crate) async fn append(
        &self,
        partition: usize,
        batch: ProducedBatch,
        timeout: Duration,
    ) -> Result<StoredBatch> {
        let hub = &*self.hub;
        let timestamp_type = TimestampType::of(hub);
        let deadline = hub.services.clock.time().plus(timeout);
        let claim = batch.numbering.map(|BatchNumbering { producer_id, epoch, first }| Claim {
            id: ProducerId::Kafka(producer_id),
            epoch: Epoch::of_kafka(epoch.into()),
            first,
        });
        let events: Vec<Message> =
            batch.records.into_iter().map(|record| record.into_message(timestamp_type)).collect();
        let appended =
            produce(hub, &events, Destination::Kafka(partition, claim), deadline).await?;

        let base_offset = appended.receipt(0).sequence_number();
        let append_time = match (timestamp_type, base_offset) {
            (TimestampType::LogAppendTime, Some(offset)) => {
                self.enqueued_time(partition, offset).await
            }
            _ => None,
        };
        let start_offset = self.offsets(partition).await.ok().map(|offsets| offsets.start);
        Ok(StoredBatch { base_offset, append_time, start_offset })
    }

    /// `None` if the record or the hub has gone already.
    async fn enqueued_time(&self, partition: usize, offset: i64) -> Option<SystemTime> {
        let lookup = self.hub.look_up_record(partition, Stamp::at(offset as u64)).await.ok()?;
        Some(lookup.first?.time.into())
    }
}

pub(crate) fn no_transactions() -> Error {
    error!(
        InvalidOperation / TransactionalIdAuthorizationFailed,
        "hearthbus has no Kafka transactions; leave transactional.id unset"
    )
}
