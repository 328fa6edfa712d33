//! Reading a partition's events, and finding where they begin and end.

use super::Partition;
use super::segment::{Answer, ColdSegment, StoredEvent};
use crate::hub::model::description::PartitionProperties;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::stamp::Stamp;

/// How much one read may still return.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) events: usize,
    /// A read stops after the event that uses these up, so no event is too large to be read.
    pub(crate) bytes: usize,
    /// No event with this sequence number or a later one is read.
    pub(crate) end: u64,
}

/// One read, as far as it has come.
pub(crate) struct Reading {
    /// It is moved past the events that have been read.
    pub(crate) cursor: Stamp,
    pub(crate) allowance: Allowance,
    pub(crate) events: Vec<ReceivedEvent>,
    /// Otherwise a damaged event is passed over, as a compacted one is.
    pub(crate) stops_at_damage: bool,
    /// The sequence number of the damaged event that the read did not go past.
    pub(crate) damaged: Option<u64>,
}

impl Reading {
    pub(crate) fn new(cursor: Stamp, allowance: Allowance) -> Reading {
        Reading { cursor, allowance, events: Vec::new(), stops_at_damage: false, damaged: None }
    }
}

impl Allowance {
    pub(crate) const UNLIMITED: Allowance =
        Allowance { events: usize::MAX, bytes: usize::MAX, end: u64::MAX };

    fn is_spent(&self) -> bool {
        self.events == 0 || self.bytes == 0
    }

    /// Pays for as many events from the start of the run as it can, and returns them.
    fn spend_on<'a>(&mut self, run: &'a [StoredEvent]) -> &'a [StoredEvent] {
        let mut count = run.len().min(self.events);
        if self.bytes != Allowance::UNLIMITED.bytes {
            count = self.spend_bytes_on(&run[..count]);
        }
        self.events -= count;
        &run[..count]
    }

    /// Tells how many of the events it paid for.
    fn spend_bytes_on(&mut self, run: &[StoredEvent]) -> usize {
        for (position, event) in run.iter().enumerate() {
            if self.bytes == 0 {
                return position;
            }
            self.bytes = self.bytes.saturating_sub(event.message.event_size());
        }
        run.len()
    }
}

impl Partition {
    /// Goes on with a read. If it stops at a cold segment, a second call goes on from there.
    pub(crate) fn read(&self, reading: &mut Reading) -> Answer<()> {
        let Reading { cursor, allowance, events, stops_at_damage, damaged } = reading;
        let mut end = self.log.end().min(allowance.end).min(self.visible_end);
        let start = self.log.unexpired(*cursor);
        for segment in self.log.segments_from(&start) {
            // A segment is looked into only if it is needed, since it may have to be loaded.
            if cursor.sequence.max(segment.first.sequence) >= end || allowance.is_spent() {
                break;
            }
            let all = segment.events()?;
            if *stops_at_damage {
                let is_ahead = |stamp: &&Stamp| !stamp.is_short_of(&start) && stamp.sequence < end;
                *damaged = all.damaged().iter().find(is_ahead).map(|stamp| stamp.sequence);
                end = damaged.unwrap_or(end);
            }
            let run = all.from(&start);
            let before_end = run.partition_point(|event| event.stamp.sequence < end);
            let taken = allowance.spend_on(&run[..before_end]);
            events.extend(taken.iter().map(|event| self.copy_out(event)));
            if let Some(last) = taken.last() {
                *cursor = Stamp::at(last.stamp.sequence + 1);
            }
        }
        Ok(())
    }

    /// The first two segments from the cursor on, as far as they are cold.
    pub(crate) fn cold_ahead(&self, cursor: Stamp) -> impl Iterator<Item = ColdSegment> {
        let ahead = self.log.segments_from(&self.log.unexpired(cursor)).take(2);
        ahead.filter_map(|segment| segment.events().err())
    }

    fn copy_out(&self, event: &StoredEvent) -> ReceivedEvent {
        ReceivedEvent {
            message: event.message.clone(),
            stamp: event.stamp,
            partition: self.index as u32,
            is_last_before_growth: false,
            attempts: 1,
            is_made_up: false,
        }
    }

    /// The first event that a reader at the cursor would get.
    pub(crate) fn first_from(&self, cursor: Stamp) -> Answer<Option<Stamp>> {
        let start = self.log.unexpired(cursor);
        for segment in self.log.segments_from(&start) {
            if let Some(first) = segment.events()?.from(&start).first() {
                return Ok(Some(first.stamp));
            }
        }
        Ok(None)
    }

    /// The last unexpired event with a sequence number below `end`.
    pub(crate) fn last_before(&self, end: u64) -> Answer<Option<Stamp>> {
        self.log.last_before(end)
    }

    /// The newest event, even if it is gone.
    pub(crate) fn last(&self) -> Option<Stamp> {
        self.log.last
    }

    /// The sequence number after the last expired event's. It is the lowest offset that a Kafka
    /// consumer may ask for.
    pub(crate) fn start(&self) -> Answer<u64> {
        self.log.start()
    }

    /// The sequence number that the next event will get.
    pub(crate) fn end(&self) -> u64 {
        self.log.end()
    }

    /// Whether any event has not expired, as far as that is known without loading one.
    pub(crate) fn has_events(&self) -> bool {
        self.log.segments.back().is_some_and(|newest| !self.log.has_expired(newest.last.time))
    }

    pub(crate) fn properties(&self) -> Answer<PartitionProperties> {
        Ok(PartitionProperties { first: self.first_from(Stamp::default())?, last: self.last() })
    }
}
