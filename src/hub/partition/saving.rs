//! Writing a durable partition's changes, and showing events to readers once they are on disk.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Partition;
use super::log::EventLog;
use super::records::{PartitionIdV1, ProducerV1, SummaryV1, item_of, put_segment};
use super::segment::{Segment, SegmentContent};
use crate::blob::Content;
use crate::hub::model::config::Config;
use crate::store::{Change, Held, Ticket, WriteBatch};

pub(super) const ONLY_DURABLE: &str = "a store with a disk has only durable partitions";
/// About what an event takes in memory beyond its charge.
const EVENT_MEMORY_BYTES: usize = 128;

/// How a durable partition differs from its records.
pub(super) struct PartitionJournal {
    id: PartitionIdV1,
    /// The log's end at the last save.
    saved_end: u64,
    /// The log's `freed_end` at the last save.
    saved_freed_end: u64,
    /// The first sequence number of the segment that compaction has changed or removed since the
    /// last save. There is at most one, because each step of a compaction is saved.
    sifted: Option<u64>,
    /// The log's floor follows from the time and the retention. So it needs a save of its own only
    /// when the settings change.
    is_reconfigured: bool,
    /// The appends that readers may not see yet, oldest first.
    hidden_appends: VecDeque<HiddenAppend>,
}

struct HiddenAppend {
    ticket: Ticket,
    /// Where the log ended after the append.
    end: u64,
}

impl PartitionJournal {
    pub(super) fn new(config: &Config, index: usize) -> PartitionJournal {
        PartitionJournal {
            id: PartitionIdV1::new(config, index),
            saved_end: 0,
            saved_freed_end: 0,
            sifted: None,
            is_reconfigured: false,
            hidden_appends: VecDeque::new(),
        }
    }

    pub(super) fn note_sifted(&mut self, first_sequence: u64) {
        self.sifted = Some(first_sequence);
    }

    pub(super) fn note_reconfigured(&mut self) {
        self.is_reconfigured = true;
    }

    /// Notes that the records say all that the log does.
    pub(super) fn catch_up_with(&mut self, log: &EventLog) {
        self.saved_end = log.end();
        self.saved_freed_end = log.freed_end;
        self.sifted = None;
        self.is_reconfigured = false;
    }

    /// Writes the events that the segment's blob lacks, and the segment's record.
    fn save_segment(&self, segment: &mut Segment, batch: &mut WriteBatch<'_>) {
        let first_unsaved = if segment.blob.is_some() { self.saved_end } else { 0 };
        let blob = segment.blob.get_or_insert_with(|| batch.new_blob()).clone();
        let events = &segment.own_events;
        for event in &events[events.partition_point(|event| event.stamp.sequence < first_unsaved)..]
        {
            batch.append(&blob, item_of(event));
        }
        batch.push(put_segment(self.id, segment));
        if !segment.takes_more {
            let events = std::mem::take(&mut segment.own_events);
            let bytes = segment.bytes as usize + events.len() * EVENT_MEMORY_BYTES;
            let content: Content = Arc::new(SegmentContent { events, damaged: Vec::new() });
            blob.set_content(&content);
            batch.hold(Held { blob, content, bytes });
        }
    }
}

impl Partition {
    pub(crate) fn has_unsaved_changes(&self) -> bool {
        let journal = self.journal.as_ref().expect(ONLY_DURABLE);
        self.log.end() > journal.saved_end
            || self.log.freed_end > journal.saved_freed_end
            || journal.sifted.is_some()
            || journal.is_reconfigured
            || !self.producers.unsaved().is_empty()
    }

    /// Writes what has changed since the last save. Call `note_saved` with the batch's ticket.
    pub(crate) fn save_into(&mut self, batch: &mut WriteBatch<'_>) {
        let journal = self.journal.as_ref().expect(ONLY_DURABLE);
        let id = journal.id;
        if let Some(first_sequence) = journal.sifted {
            let index = self.log.index_reaching(first_sequence);
            match self.log.segments.get_mut(index) {
                Some(segment) if segment.first.sequence == first_sequence => {
                    journal.save_segment(segment, batch);
                }
                _ => batch.push(Change::Delete(id.segment_key(first_sequence))),
            }
        }
        let first_grown = self.log.index_reaching(journal.saved_end);
        for segment in self.log.segments.range_mut(first_grown..) {
            journal.save_segment(segment, batch);
        }
        if self.log.freed_end > journal.saved_freed_end {
            batch.push(Change::DeleteRange(id.segment_key(0), id.segment_key(self.log.freed_end)));
        }
        for &producer_id in self.producers.unsaved() {
            let key = id.producer_key(producer_id);
            batch.push(match self.producers.by_id.get(&producer_id) {
                Some(producer) => Change::put(key, &ProducerV1::from(producer)),
                None => Change::Delete(key),
            });
        }
        batch.push(Change::put(id.summary_key(), &SummaryV1::from(&self.log)));
    }

    /// Until the write with this ticket is done, the events that it adds must stay hidden.
    pub(crate) fn note_saved(&mut self, ticket: Ticket) {
        let journal = self.journal.as_mut().expect(ONLY_DURABLE);
        if self.log.end() > journal.saved_end {
            journal.hidden_appends.push_back(HiddenAppend { ticket, end: self.log.end() });
        }
        journal.catch_up_with(&self.log);
        self.producers.note_saved();
    }

    /// Lets readers see the appends whose tickets are no later than `visible`.
    pub(crate) fn reveal(&mut self, visible: Ticket) {
        let journal = self.journal.as_mut().expect(ONLY_DURABLE);
        while let Some(append) = journal.hidden_appends.front()
            && append.ticket <= visible
        {
            self.visible_end = append.end;
            journal.hidden_appends.pop_front();
        }
    }
}
