//! Deadlines of messages, earliest first.
//!
//! Locks and times to live mostly share one duration, so they end in the order they began and
//! need no sorting. Only the exceptions go into a heap.

use super::heap::Heap;
use super::seq_map::SeqMap;
use crate::error::rarely;
use crate::time::Time;

/// Set in the ticket of a deadline that was added out of order.
const IN_HEAP: u64 = 1 << 63;

/// Names a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// For a deadline that is in no deadline queue, because its entry's place in the map orders it.
    pub(crate) const IN_PLACE: Ticket = Ticket(u64::MAX);
}

#[derive(Default)]
pub(crate) struct DeadlineQueue {
    in_order: SeqMap<(Time, u64)>,
    latest: Time,
    tickets: u64,
    out_of_order: Heap,
}

impl DeadlineQueue {
    pub(crate) fn len(&self) -> usize {
        self.in_order.len() + self.out_of_order.len()
    }

    pub(crate) fn add(&mut self, at: Time, number: u64) -> Ticket {
        if at < self.latest && self.in_order.len() > 0 {
            return Ticket(rarely(move || self.out_of_order.insert((at, number))) | IN_HEAP);
        }
        self.latest = at;
        self.tickets += 1;
        self.in_order.insert(self.tickets, (at, number));
        Ticket(self.tickets)
    }

    pub(crate) fn cancel(&mut self, ticket: Ticket) {
        if ticket.0 & IN_HEAP != 0 {
            rarely(move || self.out_of_order.remove(ticket.0 & !IN_HEAP));
        } else {
            self.in_order.discard(ticket.0);
        }
    }

    /// In no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Time, u64)> {
        let in_order = self.in_order.iter_from(0).map(|(_, deadline)| *deadline);
        in_order.chain(self.out_of_order.iter())
    }

    pub(crate) fn first(&self) -> Option<(Time, u64)> {
        if self.len() == 0 {
            return None;
        }
        let in_order = self.in_order.iter_from(0).next().map(|(_, deadline)| deadline);
        in_order.into_iter().chain(self.out_of_order.first()).min().copied()
    }
}
