//! The deadlines of messages, earliest first. Any of them can be cancelled.
//!
//! Usually all the locks or times to live of a queue have one duration, so they end in the order in
//! which they began and need no sorting: adding or cancelling one takes constant time. A `BTreeSet`
//! would search each time, and a `BinaryHeap` cannot cancel. Only a deadline that is earlier than
//! the one before it goes into a [`DeadlineHeap`].

use super::deadline_heap::DeadlineHeap;
use super::seq_map::SeqMap;
use crate::time::Time;

/// An instant at which something happens to the message with this sequence number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline {
    pub(crate) at: Time,
    pub(crate) number: u64,
}

/// What cancels a deadline. It is one word rather than an enum, because every stored message has
/// one: the deadline's key, with the bit [`IN_HEAP`] for where that key leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeadlineTicket(u64);

const IN_HEAP: u64 = 1 << 63;

impl DeadlineTicket {
    /// For a message that has no deadline.
    pub(crate) const NONE: DeadlineTicket = DeadlineTicket(0);
    /// For a deadline that is in no deadline queue, because its message's number orders it.
    pub(crate) const IN_PLACE: DeadlineTicket = DeadlineTicket(u64::MAX);
}

#[derive(Default)]
pub(crate) struct DeadlineQueue {
    /// By key. Keys are issued in order, from one.
    in_order: SeqMap<Deadline>,
    last_key: u64,
    /// The instant of the deadline that got the last key.
    latest: Time,
    out_of_order: DeadlineHeap,
}

impl DeadlineQueue {
    pub(crate) fn len(&self) -> usize {
        self.in_order.len() + self.out_of_order.len()
    }

    pub(crate) fn first(&self) -> Option<Deadline> {
        let first_in_order = self.in_order.iter().next().map(|(_, deadline)| *deadline);
        [first_in_order, self.out_of_order.first()].into_iter().flatten().min()
    }

    /// The deadlines, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Deadline> {
        let in_order = self.in_order.iter().map(|(_, deadline)| *deadline);
        in_order.chain(self.out_of_order.iter())
    }

    pub(crate) fn add(&mut self, deadline: Deadline) -> DeadlineTicket {
        if deadline.at < self.latest && !self.in_order.is_empty() {
            let key = self.out_of_order.insert(deadline);
            return DeadlineTicket(key | IN_HEAP);
        }
        self.latest = deadline.at;
        self.last_key += 1;
        self.in_order.insert(self.last_key, deadline);
        DeadlineTicket(self.last_key)
    }

    /// The ticket must be from this queue, and not have been used yet.
    pub(crate) fn cancel(&mut self, ticket: DeadlineTicket) {
        let key = ticket.0 & !IN_HEAP;
        let cancelled = if ticket.0 & IN_HEAP == 0 {
            self.in_order.remove(key)
        } else {
            self.out_of_order.remove(key)
        };
        debug_assert!(cancelled.is_some(), "{ticket:?} names no deadline");
    }
}
