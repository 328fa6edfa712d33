//! Events in the order they were appended, in segments so that growing and expiring move nothing.

use std::collections::VecDeque;

use crate::message::Message;
use crate::time::Time;

const SEGMENT_EVENTS: usize = 256;
const SEGMENT_BYTES: u64 = 256 * 1024;

/// An event's place. All three rise along a log, so a stamp also serves as a cursor: it stands for
/// the first event that reaches it in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) sequence: u64,
    pub(crate) offset: u64,
    pub(crate) time: Time,
}

impl Stamp {
    pub(crate) fn at(sequence: u64) -> Stamp {
        Stamp { sequence, ..Stamp::default() }
    }

    fn is_short_of(&self, cursor: &Stamp) -> bool {
        self.sequence < cursor.sequence || self.offset < cursor.offset || self.time < cursor.time
    }
}

pub(super) struct Stored {
    pub(super) message: Message,
    pub(super) stamp: Stamp,
}

/// What an event takes of its partition, and so the step to the next offset.
fn charge(message: &Message) -> u64 {
    (message.event_size() as u64 + 56).next_multiple_of(8)
}

/// Never empty.
struct Segment {
    events: Vec<Stored>,
    /// The stamp of the last event that it was given, which compaction may have removed.
    last: Stamp,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Log {
    segments: VecDeque<Segment>,
    pub(super) last: Option<Stamp>,
    pub(super) next_offset: u64,
    /// Events from before this have expired, though their segment may still be here.
    pub(super) floor: Time,
    pub(super) bytes: u64,
    /// The number after the last segment that was freed for its age.
    freed_end: u64,
}

impl Log {
    /// The number after the last expired event. Compaction does not move it.
    pub(super) fn start(&self) -> u64 {
        let whole = self.segments.partition_point(|segment| segment.last.time < self.floor);
        let in_part = self.segments.get(whole).and_then(|Segment { events, .. }| {
            events[..events.partition_point(|event| event.stamp.time < self.floor)].last()
        });
        let in_whole = || Some(self.segments.get(whole.checked_sub(1)?)?.last);
        in_part
            .map(|event| event.stamp)
            .or_else(in_whole)
            .map_or(self.freed_end, |last| last.sequence + 1)
    }

    pub(super) fn end(&self) -> u64 {
        self.last.map_or(0, |last| last.sequence + 1)
    }

    /// `time` must not go back.
    pub(super) fn push(&mut self, message: Message, time: Time) {
        let stamp = Stamp { sequence: self.end(), offset: self.next_offset, time };
        let bytes = charge(&message);
        (self.last, self.next_offset) = (Some(stamp), stamp.offset + bytes);
        self.bytes += bytes;
        match self.segments.back_mut() {
            Some(open) if open.events.len() < SEGMENT_EVENTS && open.bytes < SEGMENT_BYTES => {
                open.events.push(Stored { message, stamp });
                (open.last, open.bytes) = (stamp, open.bytes + bytes);
            }
            full => {
                let mut events = Vec::with_capacity(full.map_or(1, |full| full.events.len()));
                events.push(Stored { message, stamp });
                self.segments.push_back(Segment { events, last: stamp, bytes });
            }
        }
    }

    /// The unexpired events from the cursor on, found by bisection.
    pub(super) fn iter_from(&self, mut cursor: Stamp) -> impl Iterator<Item = &Stored> {
        cursor.time = cursor.time.max(self.floor);
        let first = self.segments.partition_point(|segment| segment.last.is_short_of(&cursor));
        self.segments.range(first..).flat_map(move |Segment { events, .. }| {
            &events[events.partition_point(|event| event.stamp.is_short_of(&cursor))..]
        })
    }

    /// The last unexpired event with a number below `end`.
    pub(super) fn last_before(&self, end: u64) -> Option<Stamp> {
        let reaching = self.segments.partition_point(|segment| segment.last.sequence < end);
        let last =
            self.segments.iter().take(reaching + 1).rev().find_map(|Segment { events, .. }| {
                events[..events.partition_point(|event| event.stamp.sequence < end)].last()
            });
        last.map(|event| event.stamp).filter(|stamp| stamp.time >= self.floor)
    }

    /// When the last event of the oldest segment was enqueued.
    pub(super) fn oldest_segment_time(&self) -> Option<Time> {
        self.segments.front().map(|segment| segment.last.time)
    }

    /// Frees the oldest segment if all of it has expired.
    pub(super) fn free_one(&mut self) -> bool {
        let has_expired = self.oldest_segment_time().is_some_and(|time| time < self.floor);
        if has_expired {
            self.freed_end = self.segments[0].last.sequence + 1;
            self.remove_segment(0);
        }
        has_expired
    }

    fn remove_segment(&mut self, index: usize) {
        self.bytes -= self.segments.remove(index).map_or(0, |segment| segment.bytes);
        if self.segments.capacity() > 8 * self.segments.len().max(2) {
            self.segments.shrink_to(2 * self.segments.len());
        }
    }

    /// Offers the events of the newest segment that ends before the number `end` to `keeps`, newest
    /// first. It gives the `end` for the next call, unless there was no such segment.
    pub(super) fn sift_before(
        &mut self,
        end: u64,
        mut keeps: impl FnMut(&Stored) -> bool,
    ) -> Option<u64> {
        let index = self.segments.partition_point(|own| own.last.sequence < end).checked_sub(1)?;
        let segment = &mut self.segments[index];
        segment.events.reverse();
        segment.events.retain(|event| keeps(event));
        segment.events.reverse();
        segment.events.shrink_to_fit();
        let left = segment.events.iter().map(|event| charge(&event.message)).sum();
        self.bytes -= std::mem::replace(&mut segment.bytes, left) - left;
        let next = segment.last.sequence;
        if segment.events.is_empty() {
            self.remove_segment(index);
        }
        Some(next)
    }
}
