//! A run of neighbouring events, which is freed, compacted or loaded from disk as one.

use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::time::Time;

/// A segment takes no more events once it has this many, or this many bytes.
const SEGMENT_EVENTS: usize = 256;
const SEGMENT_BYTES: u64 = 256 * 1024;

/// What an event is charged beyond its size.
const EVENT_OVERHEAD_BYTES: u64 = 56;
/// Every offset is a multiple of this.
const OFFSET_ALIGNMENT: u64 = 8;

pub(super) struct StoredEvent {
    pub(super) message: Message,
    pub(super) stamp: Stamp,
}

impl StoredEvent {
    /// The bytes that the event takes of its partition, and so the step to the next offset.
    pub(super) fn charge(&self) -> u64 {
        (self.message.event_size() as u64 + EVENT_OVERHEAD_BYTES).next_multiple_of(OFFSET_ALIGNMENT)
    }
}

/// The answer to a question about events, or else the segment to load before asking again.
pub(crate) type Answer<T> = Result<T, ColdSegment>;

/// Names a segment whose events are only on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColdSegment {
    pub(super) first_sequence: u64,
    pub(super) last_sequence: u64,
    /// Tells whether compaction has changed the segment while it was being loaded.
    bytes: u64,
}

pub(super) struct Segment {
    /// Empty while the segment is cold. A segment that loses all of its events is removed.
    events: Vec<StoredEvent>,
    /// The stamps of the first and last events that it was given. Compaction may remove either.
    pub(super) first: Stamp,
    pub(super) last: Stamp,
    /// The sum of its events' charges.
    pub(super) bytes: u64,
}

impl Segment {
    /// A segment that is about to be given its first event, which has this stamp.
    pub(super) fn starting_at(first: Stamp, capacity: usize) -> Segment {
        Segment { events: Vec::with_capacity(capacity), first, last: first, bytes: 0 }
    }

    pub(super) fn events(&self) -> Answer<&[StoredEvent]> {
        if self.is_cold() {
            return Err(ColdSegment {
                first_sequence: self.first.sequence,
                last_sequence: self.last.sequence,
                bytes: self.bytes,
            });
        }
        Ok(&self.events)
    }

    /// Its events, or none if it is cold.
    pub(super) fn events_in_memory(&self) -> &[StoredEvent] {
        &self.events
    }

    fn is_cold(&self) -> bool {
        self.events.is_empty()
    }

    pub(super) fn takes_more(&self) -> bool {
        !self.is_cold() && self.events.len() < SEGMENT_EVENTS && self.bytes < SEGMENT_BYTES
    }

    pub(super) fn push(&mut self, event: StoredEvent, charge: u64) {
        self.last = event.stamp;
        self.bytes += charge;
        self.events.push(event);
    }

    /// Offers each event to `keeps`, newest first, and removes those that it refuses.
    pub(super) fn sift(&mut self, keeps: impl FnMut(&StoredEvent) -> bool) -> Answer<()> {
        self.events()?;
        self.events.reverse();
        self.events.retain(keeps);
        self.events.reverse();
        self.events.shrink_to_fit();
        self.bytes = self.events.iter().map(StoredEvent::charge).sum();
        Ok(())
    }

    /// Drops its events from memory. They must be on disk.
    pub(super) fn cool(&mut self) {
        self.events = Vec::new();
    }

    /// Takes its events back from disk, where their times are as they were first written.
    pub(super) fn warm(&mut self, events: Vec<StoredEvent>) {
        self.events = events;
        self.rewind(self.last.time);
    }

    /// Lowers each time that is after `latest`, or after a later event's.
    pub(super) fn rewind(&mut self, mut latest: Time) {
        self.last.time = self.last.time.min(latest);
        self.first.time = self.first.time.min(latest);
        for event in self.events.iter_mut().rev() {
            latest = latest.min(event.stamp.time);
            event.stamp.time = latest;
        }
    }
}
