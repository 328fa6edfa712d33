//! Events in the order they were appended, in segments so that growing and expiring move nothing.

use std::collections::VecDeque;

use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::time::Time;

const SEGMENT_EVENTS: usize = 256;
const SEGMENT_BYTES: u64 = 256 * 1024;

pub(super) struct Stored {
    pub(super) message: Message,
    pub(super) stamp: Stamp,
}

/// What an event takes of its partition, and so the step to the next offset.
pub(super) fn charge(message: &Message) -> u64 {
    (message.event_size() as u64 + 56).next_multiple_of(8)
}

/// The answer to a question about events that are only on disk. Load them, and ask again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cold {
    pub(crate) first: u64,
    pub(crate) last: u64,
    /// Tells whether compaction has changed the segment while it was being loaded.
    bytes: u64,
}

pub(super) struct Segment {
    /// Empty while the segment is only on disk.
    pub(super) events: Vec<Stored>,
    /// The stamps of the first and last events that it was given. Compaction may remove either.
    pub(super) first: Stamp,
    pub(super) last: Stamp,
    pub(super) bytes: u64,
}

impl Segment {
    pub(super) fn events(&self) -> Result<&[Stored], Cold> {
        let cold = Cold { first: self.first.sequence, last: self.last.sequence, bytes: self.bytes };
        if self.events.is_empty() { Err(cold) } else { Ok(&self.events) }
    }

    /// Takes its events back from disk, where their times are as they were first written.
    pub(super) fn fill(&mut self, events: Vec<Stored>) {
        self.events = events;
        self.rewind(self.last.time);
    }

    /// Lowers each time that is after `latest`, or after a later event's.
    fn rewind(&mut self, mut latest: Time) {
        self.last.time = self.last.time.min(latest);
        self.first.time = self.first.time.min(latest);
        for event in self.events.iter_mut().rev() {
            latest = latest.min(event.stamp.time);
            event.stamp.time = latest;
        }
    }
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) segments: VecDeque<Segment>,
    pub(super) last: Option<Stamp>,
    pub(super) next_offset: u64,
    /// Events from before this have expired, though their segment may still be here.
    pub(super) floor: Time,
    pub(super) bytes: u64,
    /// The number after the last segment that was freed for its age.
    pub(super) freed_end: u64,
}

impl Log {
    /// The number after the last expired event. Compaction does not move it.
    pub(super) fn start(&self) -> Result<u64, Cold> {
        let whole = self.segments.partition_point(|segment| segment.last.time < self.floor);
        let partly = self.segments.get(whole).filter(|segment| segment.first.time < self.floor);
        let events = partly.map_or(Ok(&[][..]), Segment::events)?;
        let in_part =
            events[..events.partition_point(|event| event.stamp.time < self.floor)].last();
        let in_whole = || Some(self.segments.get(whole.checked_sub(1)?)?.last);
        let last = in_part.map(|event| event.stamp).or_else(in_whole);
        Ok(last.map_or(self.freed_end, |last| last.sequence + 1))
    }

    /// The index of the first segment that reaches a sequence number.
    pub(super) fn reaching(&self, sequence: u64) -> usize {
        self.segments.partition_point(|segment| segment.last.sequence < sequence)
    }

    pub(super) fn end(&self) -> u64 {
        self.last.map_or(0, |last| last.sequence + 1)
    }

    /// `time` must not go back.
    pub(super) fn push(&mut self, message: Message, time: Time) {
        self.push_stamped(message, Stamp { sequence: self.end(), offset: self.next_offset, time });
    }

    #[inline]
    pub(super) fn push_stamped(&mut self, message: Message, stamp: Stamp) {
        let bytes = charge(&message);
        (self.last, self.next_offset) = (Some(stamp), stamp.offset + bytes);
        self.bytes += bytes;
        match self.segments.back_mut() {
            Some(open)
                if (1..SEGMENT_EVENTS).contains(&open.events.len())
                    && open.bytes < SEGMENT_BYTES =>
            {
                open.events.push(Stored { message, stamp });
                (open.last, open.bytes) = (stamp, open.bytes + bytes);
            }
            full => {
                let mut events = Vec::with_capacity(full.map_or(1, |full| full.events.len()));
                events.push(Stored { message, stamp });
                self.segments.push_back(Segment { events, first: stamp, last: stamp, bytes });
            }
        }
    }

    /// Makes times rise along the log and stop at `now`, though some of its events were stored under
    /// a clock which ran ahead.
    pub(super) fn rewind(&mut self, now: Time) {
        self.floor = self.floor.min(now);
        if let Some(last) = &mut self.last {
            last.time = last.time.min(now);
        }
        let mut latest = now;
        for segment in self.segments.iter_mut().rev() {
            segment.rewind(latest);
            latest = segment.first.time;
        }
    }

    /// The unexpired events from the cursor on, a segment at a time, found by bisection.
    pub(super) fn runs_from(
        &self,
        mut cursor: Stamp,
    ) -> impl Iterator<Item = Result<&[Stored], Cold>> {
        cursor.time = cursor.time.max(self.floor);
        let first = self.segments.partition_point(|segment| segment.last.is_short_of(&cursor));
        self.segments.range(first..).map(move |segment| {
            let events = segment.events()?;
            Ok(&events[events.partition_point(|event| event.stamp.is_short_of(&cursor))..])
        })
    }

    /// The last unexpired event with a number below `end`.
    pub(super) fn last_before(&self, end: u64) -> Result<Option<Stamp>, Cold> {
        for segment in self.segments.iter().take(self.reaching(end) + 1).rev() {
            let events = segment.events()?;
            if let Some(last) =
                events[..events.partition_point(|own| own.stamp.sequence < end)].last()
            {
                return Ok(Some(last.stamp).filter(|stamp| stamp.time >= self.floor));
            }
        }
        Ok(None)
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
    ) -> Result<Option<u64>, Cold> {
        let Some(index) = self.reaching(end).checked_sub(1) else { return Ok(None) };
        let segment = &mut self.segments[index];
        segment.events()?;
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
        Ok(Some(next))
    }
}
