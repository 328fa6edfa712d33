//! Format 1. Never edit a record: add a new one.
//!
//! These are the keys and values of a partition's events, summary and producers.

use super::log::EventLog;
use super::producers::{Epoch, ProducerId, ProducerState, RecentBatch};
use super::segment::StoredEvent;
use crate::codec::{Codec, fields, variants};
use crate::hub::model::config::Config;
use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::store::{Change, Family, RecordKey};
use crate::time::Time;

/// The sequence number in the key of a partition's summary. It puts the summary after the events,
/// in the page that a send writes anyway.
pub(super) const SUMMARY_SEQUENCE: u64 = u64::MAX;

/// What follows the family in each of a partition's keys.
#[derive(Clone, Copy)]
pub(super) struct PartitionIdV1 {
    hub: u64,
    index: u16,
}

fields!(PartitionIdV1 { hub, index });

impl PartitionIdV1 {
    pub(super) fn new(config: &Config, index: usize) -> PartitionIdV1 {
        let hub = config.key.expect("a hub is given its key before its partitions are made");
        PartitionIdV1 { hub, index: index as u16 }
    }

    pub(super) fn event_key(self, sequence: u64) -> RecordKey {
        RecordKey::of(Family::Partition).and(self).and(sequence)
    }

    pub(super) fn summary_key(self) -> RecordKey {
        self.event_key(SUMMARY_SEQUENCE)
    }

    pub(super) fn producer_key(self, id: ProducerId) -> RecordKey {
        RecordKey::of(Family::Producer).and(self).and(ProducerIdV1::from(id))
    }
}

/// What comes before the message in an event's value. The sequence number is in the key.
struct EventHeadV1 {
    offset: u64,
    time: Time,
}

fields!(EventHeadV1 { offset, time });

pub(super) fn put_event(partition: PartitionIdV1, event: &StoredEvent) -> Change {
    let Stamp { sequence, offset, time } = event.stamp;
    let head = EventHeadV1 { offset, time };
    Change::put_message(partition.event_key(sequence), &head, &event.message)
}

/// `None` if the value makes no sense.
pub(super) fn get_event(sequence: u64, value: &mut &[u8]) -> Option<StoredEvent> {
    let EventHeadV1 { offset, time } = EventHeadV1::get(value)?;
    let message = Message::get(value)?;
    Some(StoredEvent { message, stamp: Stamp { sequence, offset, time } })
}

/// What a partition's events do not say, since they may all be gone.
pub(super) struct SummaryV1 {
    pub(super) last: Option<StampV1>,
    pub(super) next_offset: u64,
    pub(super) freed_end: u64,
    pub(super) floor: Time,
}

fields!(SummaryV1 { last, next_offset, freed_end, floor });

impl From<&EventLog> for SummaryV1 {
    fn from(log: &EventLog) -> SummaryV1 {
        SummaryV1 {
            last: log.last.map(StampV1::from),
            next_offset: log.next_offset,
            freed_end: log.freed_end,
            floor: log.floor,
        }
    }
}

pub(super) struct StampV1 {
    sequence: u64,
    offset: u64,
    time: Time,
}

fields!(StampV1 { sequence, offset, time });

impl From<Stamp> for StampV1 {
    fn from(stamp: Stamp) -> StampV1 {
        StampV1 { sequence: stamp.sequence, offset: stamp.offset, time: stamp.time }
    }
}

impl From<StampV1> for Stamp {
    fn from(record: StampV1) -> Stamp {
        Stamp { sequence: record.sequence, offset: record.offset, time: record.time }
    }
}

/// The end of a producer's key.
pub(super) enum ProducerIdV1 {
    Amqp(i64),
    Kafka(i64),
}

variants!(ProducerIdV1 { 0 => Amqp(id), 1 => Kafka(id) });

impl From<ProducerId> for ProducerIdV1 {
    fn from(id: ProducerId) -> ProducerIdV1 {
        match id {
            ProducerId::Amqp(id) => ProducerIdV1::Amqp(id),
            ProducerId::Kafka(id) => ProducerIdV1::Kafka(id),
        }
    }
}

impl From<ProducerIdV1> for ProducerId {
    fn from(record: ProducerIdV1) -> ProducerId {
        match record {
            ProducerIdV1::Amqp(id) => ProducerId::Amqp(id),
            ProducerIdV1::Kafka(id) => ProducerId::Kafka(id),
        }
    }
}

pub(super) struct ProducerV1 {
    epoch_level: i64,
    epoch_link: u64,
    next_number: Option<u32>,
    stored_events: u64,
    recent_batches: Vec<RecentBatchV1>,
    last_active: Time,
}

fields!(ProducerV1 {
    epoch_level,
    epoch_link,
    next_number,
    stored_events,
    recent_batches,
    last_active
});

impl From<&ProducerState> for ProducerV1 {
    fn from(producer: &ProducerState) -> ProducerV1 {
        ProducerV1 {
            epoch_level: producer.epoch.level,
            epoch_link: producer.epoch.link,
            next_number: producer.next_number,
            stored_events: producer.stored_events,
            recent_batches: producer.recent_batches.iter().map(RecentBatchV1::from).collect(),
            last_active: producer.last_active,
        }
    }
}

impl From<ProducerV1> for ProducerState {
    fn from(record: ProducerV1) -> ProducerState {
        ProducerState {
            epoch: Epoch { level: record.epoch_level, link: record.epoch_link },
            next_number: record.next_number,
            stored_events: record.stored_events,
            recent_batches: record.recent_batches.into_iter().map(RecentBatch::from).collect(),
            last_active: record.last_active,
        }
    }
}

struct RecentBatchV1 {
    first_number: u32,
    len: usize,
    first_sequence: u64,
}

fields!(RecentBatchV1 { first_number, len, first_sequence });

impl From<&RecentBatch> for RecentBatchV1 {
    fn from(batch: &RecentBatch) -> RecentBatchV1 {
        let RecentBatch { first_number, len, first_sequence } = *batch;
        RecentBatchV1 { first_number, len, first_sequence }
    }
}

impl From<RecentBatchV1> for RecentBatch {
    fn from(record: RecentBatchV1) -> RecentBatch {
        let RecentBatchV1 { first_number, len, first_sequence } = record;
        RecentBatch { first_number, len, first_sequence }
    }
}
