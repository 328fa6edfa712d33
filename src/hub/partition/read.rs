//! Reading a partition's events, and finding where they begin and end.

use super::Partition;
use super::segment::{Answer, StoredEvent};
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
    /// Adds to `events` from the cursor on, and moves the cursor past them. If it stops at a cold
    /// segment, a second call with the same arguments goes on from there.
    pub(crate) fn read(
        &self,
        cursor: &mut Stamp,
        allowance: &mut Allowance,
        events: &mut Vec<ReceivedEvent>,
    ) -> Answer<()> {
        let end = self.log.end().min(allowance.end).min(self.visible_end);
        let mut runs = self.log.runs_from(*cursor);
        // The next run is asked for only if it is needed, since it may have to be loaded.
        while cursor.sequence < end && !allowance.is_spent() {
            let Some(run) = runs.next().transpose()? else { break };
            let before_end = run.partition_point(|event| event.stamp.sequence < end);
            let taken = allowance.spend_on(&run[..before_end]);
            events.extend(taken.iter().map(|event| self.copy_out(event)));
            if let Some(last) = taken.last() {
                *cursor = Stamp::at(last.stamp.sequence + 1);
            }
            if before_end < run.len() {
                break;
            }
        }
        Ok(())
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
        for run in self.log.runs_from(cursor) {
            if let Some(first) = run?.first() {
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

    pub(crate) fn properties(&self) -> Answer<PartitionProperties> {
        Ok(PartitionProperties { first: self.first_from(Stamp::default())?, last: self.last() })
    }
}
