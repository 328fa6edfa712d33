//! Events in the order they were appended, in segments so that growing and expiring move nothing.

use std::collections::VecDeque;

use super::segment::{Answer, Segment, Sifting, StoredEvent};
use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::time::Time;

/// The list of segments gives memory back once it has room for this many times its length.
const MAX_SLACK: usize = 8;

#[derive(Default)]
pub(super) struct EventLog {
    pub(super) segments: VecDeque<Segment>,
    /// The newest event's stamp, which outlasts the event.
    pub(super) last: Option<Stamp>,
    pub(super) next_offset: u64,
    /// Events from before this time have expired, though their segment may still be here.
    pub(super) floor: Time,
    /// The sum of the segments' bytes.
    pub(super) bytes: u64,
    /// The sum of the segments' memory.
    pub(super) memory: u64,
    /// The sequence number after the last segment that was freed for its age, or cleared.
    pub(super) freed_end: u64,
}

/// The segment that one step of a compaction has looked at.
#[derive(Clone, Copy)]
pub(super) struct Sifted {
    pub(super) first_sequence: u64,
    pub(super) outcome: Sifting,
}

impl EventLog {
    /// The sequence number after the last expired event's. Compaction does not move it.
    pub(super) fn start(&self) -> Answer<u64> {
        let first_live =
            self.segments.partition_point(|segment| self.has_expired(segment.last.time));
        if let Some(segment) = self.segments.get(first_live)
            && self.has_expired(segment.first.time)
        {
            let events = segment.events()?;
            let expired = events.partition_point(|event| self.has_expired(event.stamp.time));
            if let Some(last_expired) = events[..expired].last() {
                return Ok(last_expired.stamp.sequence + 1);
            }
        }
        let last_expired = self.segments.range(..first_live).next_back();
        Ok(last_expired.map_or(self.freed_end, |segment| segment.last.sequence + 1))
    }

    /// The sequence number that the next event will get.
    pub(super) fn end(&self) -> u64 {
        self.last.map_or(0, |last| last.sequence + 1)
    }

    /// The index of the first segment that reaches a sequence number, or the number of segments.
    pub(super) fn index_reaching(&self, sequence: u64) -> usize {
        self.segments.partition_point(|segment| segment.last.sequence < sequence)
    }

    /// Stamps a message and appends it. `time` must not go back.
    pub(super) fn push(&mut self, message: Message, time: Time) {
        let stamp = Stamp { sequence: self.end(), offset: self.next_offset, time };
        let event = StoredEvent { message, stamp };
        let charge = event.charge();
        let memory = event.memory();
        self.last = Some(event.stamp);
        self.next_offset = event.stamp.offset + charge;
        self.bytes += charge;
        self.memory += memory;
        match self.segments.back_mut() {
            Some(newest) if newest.takes_more => newest.push(event, charge, memory),
            newest => {
                // The next segment will probably hold as many events as the one before it.
                let capacity = newest.map_or(1, |full| full.own_events.len().max(1));
                let mut segment = Segment::starting_at(event.stamp, capacity);
                segment.push(event, charge, memory);
                self.segments.push_back(segment);
            }
        }
    }

    /// The same cursor, moved past the expired events.
    pub(super) fn unexpired(&self, cursor: Stamp) -> Stamp {
        Stamp { time: cursor.time.max(self.floor), ..cursor }
    }

    /// The segments that have events from the cursor on, found by bisection.
    pub(super) fn segments_from(&self, cursor: &Stamp) -> impl Iterator<Item = &Segment> + use<'_> {
        let first = self.segments.partition_point(|segment| segment.last.is_short_of(cursor));
        self.segments.range(first..)
    }

    /// The last unexpired event with a sequence number below `end`.
    pub(super) fn last_before(&self, end: u64) -> Answer<Option<Stamp>> {
        for segment in self.segments.iter().take(self.index_reaching(end) + 1).rev() {
            let events = segment.events()?;
            let before_end = events.partition_point(|event| event.stamp.sequence < end);
            if let Some(last) = events[..before_end].last() {
                return Ok(Some(last.stamp).filter(|stamp| !self.has_expired(stamp.time)));
            }
        }
        Ok(None)
    }

    /// Hides the events that were enqueued at `time` or before it.
    pub(super) fn expire_through(&mut self, time: Time) {
        self.floor = self.floor.max(Time(time.0 + 1));
    }

    /// Whether an event that was enqueued at `time` has expired.
    pub(super) fn has_expired(&self, time: Time) -> bool {
        time < self.floor
    }

    /// When the last event of the oldest segment was enqueued.
    pub(super) fn oldest_segment_time(&self) -> Option<Time> {
        self.segments.front().map(|segment| segment.last.time)
    }

    /// Frees the oldest segment if all of it has expired, and tells whether it did.
    pub(super) fn free_expired_segment(&mut self) -> bool {
        match self.segments.front() {
            Some(oldest) if self.has_expired(oldest.last.time) => {
                self.freed_end = oldest.last.sequence + 1;
                self.remove_segment(0);
                true
            }
            _ => false,
        }
    }

    /// Frees every event, and returns the segments. Numbers and offsets go on from where they were.
    pub(super) fn clear(&mut self) -> VecDeque<Segment> {
        self.freed_end = self.end();
        self.bytes = 0;
        self.memory = 0;
        std::mem::take(&mut self.segments)
    }

    /// Sifts the newest segment that ends before the sequence number `end`, if there is one.
    pub(super) fn sift_before(
        &mut self,
        end: u64,
        keeps: impl FnMut(&StoredEvent) -> bool,
    ) -> Answer<Option<Sifted>> {
        let Some(index) = self.index_reaching(end).checked_sub(1) else { return Ok(None) };
        let segment = &mut self.segments[index];
        let (bytes_before, memory_before) = (segment.bytes, segment.memory);
        let outcome = segment.sift(keeps)?;
        self.bytes -= bytes_before - segment.bytes;
        self.memory = self.memory + segment.memory - memory_before;
        let sifted = Sifted { first_sequence: segment.first.sequence, outcome };
        if outcome == Sifting::Changed && segment.own_events.is_empty() {
            self.remove_segment(index);
        }
        Ok(Some(sifted))
    }

    fn remove_segment(&mut self, index: usize) {
        let segment = self.segments.remove(index).expect("the caller has just seen the segment");
        self.bytes -= segment.bytes;
        self.memory -= segment.memory;
        if self.segments.capacity() > MAX_SLACK * self.segments.len().max(2) {
            self.segments.shrink_to(2 * self.segments.len());
        }
    }
}
