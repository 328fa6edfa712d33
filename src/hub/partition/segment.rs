//! A run of neighbouring events, which is freed, compacted or loaded from disk as one.
//!
//! In a durable partition, a segment that takes no more events leaves them to its blob. It is *warm*
//! while the store keeps that in memory, and *cold* otherwise.

use std::ops::Deref;
use std::sync::Arc;

use crate::blob::Blob;
use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::time::Time;

/// A segment takes no more events once it has this many, or this many bytes.
pub(super) const SEGMENT_EVENTS: usize = 256;
pub(crate) const SEGMENT_BYTES: u64 = 256 * 1024;

/// What an event is charged beyond its size.
const EVENT_OVERHEAD_BYTES: u64 = 56;
/// Every offset is a multiple of this.
const OFFSET_ALIGNMENT: u64 = 8;

#[derive(Clone)]
pub(super) struct StoredEvent {
    pub(super) message: Message,
    pub(super) stamp: Stamp,
}

impl StoredEvent {
    /// The bytes that the event takes of its partition, and so the step to the next offset.
    pub(super) fn charge(&self) -> u64 {
        (self.message.event_size() as u64 + EVENT_OVERHEAD_BYTES).next_multiple_of(OFFSET_ALIGNMENT)
    }

    pub(super) fn memory(&self) -> u64 {
        (self.message.memory() + size_of::<StoredEvent>()) as u64
    }
}

/// The answer to a question about events, or else the segment to load before asking again.
pub(crate) type Answer<T> = Result<T, ColdSegment>;

/// A segment whose events are only on disk.
pub(crate) struct ColdSegment {
    pub(super) blob: Arc<Blob>,
    pub(super) first: Stamp,
    pub(super) last: Stamp,
}

/// The content of a segment's blob.
pub(super) struct SegmentContent {
    pub(super) events: Vec<StoredEvent>,
    /// Where the events were that could not be read, in order.
    pub(super) damaged: Vec<Stamp>,
}

/// A segment's events, wherever they are kept.
pub(super) enum Events<'a> {
    Own(&'a [StoredEvent]),
    OfBlob(Arc<SegmentContent>),
}

impl Events<'_> {
    pub(super) fn damaged(&self) -> &[Stamp] {
        match self {
            Events::Own(_) => &[],
            Events::OfBlob(content) => &content.damaged,
        }
    }

    /// Those that a reader at the cursor would get.
    pub(super) fn from(&self, cursor: &Stamp) -> &[StoredEvent] {
        &self[self.partition_point(|event| event.stamp.is_short_of(cursor))..]
    }
}

impl Deref for Events<'_> {
    type Target = [StoredEvent];

    fn deref(&self) -> &[StoredEvent] {
        match self {
            Events::Own(events) => events,
            Events::OfBlob(content) => &content.events,
        }
    }
}

pub(super) struct Segment {
    /// Empty once they are left to the blob. A segment that loses all of its events is removed.
    pub(super) own_events: Vec<StoredEvent>,
    /// `None` in memory, and until the segment's present events are first saved.
    pub(super) blob: Option<Arc<Blob>>,
    /// Only the newest segment takes more events, and only until it is first full.
    pub(super) takes_more: bool,
    /// The stamps of the first and last events that it was given. Compaction may remove either.
    pub(super) first: Stamp,
    pub(super) last: Stamp,
    /// The sum of its events' charges.
    pub(super) bytes: u64,
    /// The memory of its events. It is not saved, since only a partition in memory is held to it.
    pub(super) memory: u64,
}

/// What one step of a compaction did to a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sifting {
    Unchanged,
    Changed,
    /// It was left alone. Writing it anew would hide the damage from readers, and make it last even
    /// if the disk had failed only for a moment.
    Damaged,
}

impl Segment {
    /// A segment that is about to be given its first event, which has this stamp.
    pub(super) fn starting_at(first: Stamp, capacity: usize) -> Segment {
        let own_events = Vec::with_capacity(capacity);
        Segment {
            own_events,
            blob: None,
            takes_more: true,
            first,
            last: first,
            bytes: 0,
            memory: 0,
        }
    }

    pub(super) fn events(&self) -> Answer<Events<'_>> {
        let blob = match &self.blob {
            Some(blob) if self.own_events.is_empty() => blob,
            _ => return Ok(Events::Own(&self.own_events)),
        };
        match blob.content() {
            Some(content) => {
                Ok(Events::OfBlob(content.downcast().expect("a segment's blob holds events")))
            }
            None => Err(ColdSegment { blob: blob.clone(), first: self.first, last: self.last }),
        }
    }

    pub(super) fn push(&mut self, event: StoredEvent, charge: u64, memory: u64) {
        self.last = event.stamp;
        self.bytes += charge;
        self.memory += memory;
        self.own_events.push(event);
        self.takes_more = self.own_events.len() < SEGMENT_EVENTS && self.bytes < SEGMENT_BYTES;
    }

    /// Offers each event to `keeps`, newest first, and removes those that it refuses.
    pub(super) fn sift(&mut self, mut keeps: impl FnMut(&StoredEvent) -> bool) -> Answer<Sifting> {
        let events = self.events()?;
        if !events.damaged().is_empty() {
            return Ok(Sifting::Damaged);
        }
        let kept: Vec<&StoredEvent> = events.iter().rev().filter(|event| keeps(event)).collect();
        if kept.len() == events.len() {
            return Ok(Sifting::Unchanged);
        }
        self.own_events = kept.into_iter().rev().cloned().collect();
        self.blob = None;
        self.bytes = self.own_events.iter().map(StoredEvent::charge).sum();
        self.memory = self.own_events.iter().map(StoredEvent::memory).sum();
        Ok(Sifting::Changed)
    }

    /// Lowers each time that is after `latest`. It is for a cold segment, whose events are lowered
    /// in their turn when they are loaded.
    #[cfg_attr(not(feature = "durable"), expect(dead_code, reason = "only opening rewinds"))]
    pub(super) fn rewind(&mut self, latest: Time) {
        self.last.time = self.last.time.min(latest);
        self.first.time = self.first.time.min(latest);
    }
}
