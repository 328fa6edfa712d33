//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! These are the keys and values of a partition's segments, summary and producers, and the items
//! that hold its events.

use bytes::Bytes;

use super::log::EventLog;
use super::producers::{Epoch, ProducerId, ProducerState, RecentBatch};
use super::segment::{Segment, StoredEvent};
use crate::codec::{Codec, fields, variants};
use crate::hub::model::config::Config;
use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::store::{Change, Family, Item, RecordKey};
use crate::time::Time;

/// Enough for the stamp and fields of most events.
const USUAL_HEAD_BYTES: usize = 96;

/// The sequence number in the key of a partition's summary. It puts the summary after the segments,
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

    pub(super) fn segment_key(self, first_sequence: u64) -> RecordKey {
        RecordKey::of(Family::Partition).and(self).and(first_sequence)
    }

    pub(super) fn summary_key(self) -> RecordKey {
        self.segment_key(SUMMARY_SEQUENCE)
    }

    pub(super) fn producer_key(self, id: ProducerId) -> RecordKey {
        RecordKey::of(Family::Producer).and(self).and(ProducerIdV1::from(id))
    }
}

/// All that opening needs to know of a segment. The record links to the blob that has its events.
pub(super) struct SegmentV2 {
    pub(super) first: StampV1,
    pub(super) last: StampV1,
    pub(super) bytes: u64,
}

fields!(SegmentV2 { first, last, bytes });

pub(super) fn put_segment(partition: PartitionIdV1, segment: &Segment) -> Change {
    let record =
        SegmentV2 { first: segment.first.into(), last: segment.last.into(), bytes: segment.bytes };
    let key = partition.segment_key(segment.first.sequence);
    Change::put_linked(key, segment.blob.as_ref(), |value| record.put(value))
}

/// The item's head is the event's stamp, and then its message without the body.
pub(super) fn item_of(event: &StoredEvent) -> Item {
    let mut head = Vec::with_capacity(USUAL_HEAD_BYTES);
    StampV1::from(event.stamp).put(&mut head);
    event.message.put_head(&mut head);
    Item { head: head.into(), body: event.message.body().clone() }
}

/// `None` if the item makes no sense.
pub(super) fn get_event(item: &Item) -> Option<StoredEvent> {
    let mut head = &item.head[..];
    let stamp = StampV1::get(&mut head)?.into();
    let (mut message, _body_len) = Message::get_head(&mut head)?;
    // The body is copied, or one event that is kept would keep its whole segment's bytes.
    message.set_body(Bytes::copy_from_slice(&item.body));
    Some(StoredEvent { message, stamp })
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
