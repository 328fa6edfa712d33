//! When a subqueue's scheduled messages activate.

use crate::collections::deadline_queue::{Deadline, DeadlineQueue, DeadlineTicket};
use crate::time::Time;

#[derive(Default)]
pub(crate) struct Schedule {
    /// The times that the senders asked for.
    pub(super) deadlines: DeadlineQueue,
    /// No message activates earlier. It is never while the schedule is paused.
    activates_from: Time,
    /// When a message last left the schedule.
    last_left: Time,
}

impl Schedule {
    pub(crate) fn len(&self) -> usize {
        self.deadlines.len()
    }

    pub(crate) fn next_activation(&self) -> Option<Deadline> {
        let first = self.deadlines.first()?;
        Some(Deadline { at: first.at.max(self.activates_from), ..first })
    }

    /// An instant until which the schedule holds a message, unless that is cancelled. If it is
    /// empty, the last instant at which it held one.
    pub(crate) fn occupied_until(&self) -> Time {
        self.next_activation().map_or(self.last_left, |activation| activation.at)
    }

    pub(super) fn add(&mut self, deadline: Deadline) -> DeadlineTicket {
        self.deadlines.add(deadline)
    }

    pub(super) fn cancel(&mut self, ticket: DeadlineTicket, now: Time) {
        self.deadlines.cancel(ticket);
        self.last_left = now;
    }

    /// Holds back every message, as a disabled topic does.
    pub(super) fn pause(&mut self) {
        self.activates_from = Time::NEVER;
    }

    pub(super) fn resume(&mut self, now: Time) {
        self.activates_from = now;
    }
}
