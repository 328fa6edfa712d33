//! Filling a new partition from its records, when a namespace is opened.
//!
//! Each `key` here is what follows the hub and the partition in a record's key. An answer of `None`
//! means that the record makes no sense.

mod upgrading;

use std::sync::Arc;

pub(crate) use upgrading::EventUpgrader;

use super::Partition;
use super::records::{ProducerIdV1, ProducerV1, SUMMARY_SEQUENCE, SegmentV2, SummaryV1};
use super::saving::ONLY_DURABLE;
use super::segment::Segment;
use crate::blob::Blob;
use crate::codec::Codec;
use crate::hub::model::stamp::Stamp;
use crate::time::Time;

impl Partition {
    /// Takes in the next record of the log, and the blob that it links to. The segments come in
    /// order, and then the summary.
    pub(crate) fn restore_log(
        &mut self,
        key: &mut &[u8],
        value: &mut &[u8],
        blob: Option<&Arc<Blob>>,
    ) -> Option<()> {
        match u64::get(key)? {
            SUMMARY_SEQUENCE => self.restore_summary(SummaryV1::get(value)?),
            _ => self.restore_segment(SegmentV2::get(value)?, blob?.clone()),
        }
        Some(())
    }

    /// Even the newest segment stays cold, so the next event starts a new one.
    fn restore_segment(&mut self, record: SegmentV2, blob: Arc<Blob>) {
        self.log.bytes += record.bytes;
        self.log.segments.push_back(Segment {
            own_events: Vec::new(),
            blob: Some(blob),
            takes_more: false,
            first: record.first.into(),
            last: record.last.into(),
            bytes: record.bytes,
            memory: 0,
        });
    }

    fn restore_summary(&mut self, summary: SummaryV1) {
        self.log.last = summary.last.map(Stamp::from);
        self.log.next_offset = summary.next_offset;
        self.log.freed_end = summary.freed_end;
        self.log.floor = summary.floor;
        self.visible_end = self.log.end();
        self.journal.as_mut().expect(ONLY_DURABLE).catch_up_with(&self.log);
    }

    pub(crate) fn restore_producer(&mut self, key: &mut &[u8], value: &mut &[u8]) -> Option<()> {
        let id = ProducerIdV1::get(key)?;
        let producer = ProducerV1::get(value)?;
        self.producers.by_id.insert(id.into(), producer.into());
        Some(())
    }

    /// Call it once all the records are in. It makes times rise along the log and stop at `now`,
    /// even if some events were stored under a clock that ran ahead.
    pub(crate) fn finish_restoring(&mut self, now: Time) {
        let mut latest = now.floor_to_millis();
        self.log.floor = self.log.floor.min(latest);
        if let Some(last) = &mut self.log.last {
            last.time = last.time.min(latest);
        }
        for segment in self.log.segments.iter_mut().rev() {
            segment.rewind(latest);
            latest = segment.first.time;
        }
    }
}
