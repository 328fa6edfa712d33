//! Writing a durable partition's changes, and showing events to readers once they are on disk.

use std::collections::VecDeque;

use super::Partition;
use super::loading::WarmSegments;
use super::log::EventLog;
use super::records::{PartitionIdV1, ProducerV1, SummaryV1, put_event};
use super::segment::Segment;
use crate::hub::model::config::Config;
use crate::store::{Change, Ticket, WriteBatch};

pub(super) const ONLY_DURABLE: &str = "a store with a disk has only durable partitions";

/// How a durable partition differs from its records.
pub(super) struct PartitionJournal {
    id: PartitionIdV1,
    /// The log's end at the last save.
    saved_end: u64,
    /// The log's `freed_end` at the last save.
    saved_freed_end: u64,
    /// The sequence numbers that compaction has removed since the last save.
    removed: Vec<u64>,
    /// The log's floor follows from the time and the retention. So it needs a save of its own only
    /// when the settings change.
    is_reconfigured: bool,
    /// The appends that readers may not see yet, oldest first.
    hidden_appends: VecDeque<HiddenAppend>,
    pub(super) warm: WarmSegments,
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
            removed: Vec::new(),
            is_reconfigured: false,
            hidden_appends: VecDeque::new(),
            warm: WarmSegments::default(),
        }
    }

    pub(super) fn note_removed(&mut self, sequence: u64) {
        self.removed.push(sequence);
    }

    pub(super) fn note_reconfigured(&mut self) {
        self.is_reconfigured = true;
    }

    /// Notes that the records say all that the log does.
    pub(super) fn catch_up_with(&mut self, log: &EventLog) {
        self.saved_end = log.end();
        self.saved_freed_end = log.freed_end;
        self.removed = Vec::new();
        self.is_reconfigured = false;
    }

    /// The segments that have been given events since the last save.
    fn grown_segments<'a>(&self, log: &'a EventLog) -> impl Iterator<Item = &'a Segment> + use<'a> {
        log.segments.range(log.index_reaching(self.saved_end)..)
    }

    /// The segment that compaction has sifted since the last save, unless it removed all of it.
    /// There is at most one, because each step of a compaction is saved.
    fn sifted_segment<'a>(&self, log: &'a EventLog) -> Option<&'a Segment> {
        let removed = *self.removed.last()?;
        let segment = log.segments.get(log.index_reaching(removed))?;
        (segment.first.sequence <= removed).then_some(segment)
    }
}

impl Partition {
    pub(crate) fn has_unsaved_changes(&self) -> bool {
        let journal = self.journal.as_ref().expect(ONLY_DURABLE);
        self.log.end() > journal.saved_end
            || self.log.freed_end > journal.saved_freed_end
            || !journal.removed.is_empty()
            || journal.is_reconfigured
            || !self.producers.unsaved().is_empty()
    }

    /// Writes what has changed since the last save. Call `note_saved` with the batch's ticket.
    pub(crate) fn save_into(&self, batch: &mut WriteBatch<'_>) {
        let journal = self.journal.as_ref().expect(ONLY_DURABLE);
        let id = journal.id;
        for event in journal.grown_segments(&self.log).flat_map(Segment::events_in_memory) {
            if event.stamp.sequence >= journal.saved_end {
                batch.push(put_event(id, event));
            }
        }
        for &sequence in &journal.removed {
            batch.push(Change::Delete(id.event_key(sequence)));
        }
        if self.log.freed_end > journal.saved_freed_end {
            batch.push(Change::DeleteRange(id.event_key(0), id.event_key(self.log.freed_end)));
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

    /// Until the write with this ticket is done, the segments that it changes must stay in memory,
    /// and the events that it adds must stay hidden.
    pub(crate) fn note_saved(&mut self, ticket: Ticket) {
        let journal = self.journal.as_mut().expect(ONLY_DURABLE);
        if let Some(segment) = journal.sifted_segment(&self.log) {
            journal.warm.note_changed(segment, ticket);
        }
        for segment in journal.grown_segments(&self.log) {
            journal.warm.note_changed(segment, ticket);
        }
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
