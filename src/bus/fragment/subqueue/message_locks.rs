//! When the locks on a subqueue's messages end.
//!
//! Messages are mostly locked in the order of their numbers and for one duration, so the map of
//! entries already lists those locks by their ends. Such a lock is *in place*, and needs no index
//! but a range of numbers. Only the other locks go into a deadline queue.

use std::ops::Range;

use super::entry::Entry;
use crate::collections::deadline_queue::{Deadline, DeadlineQueue, DeadlineTicket};
use crate::collections::seq_map::SeqMap;
use crate::time::Time;

/// The entries that one call of `seek_first` steps over, so that no call takes long.
const ENTRIES_PER_SEEK: usize = 32;

#[derive(Default)]
pub(super) struct MessageLocks {
    /// Covers the number of every message whose lock is in place, and perhaps other numbers.
    pub(super) in_place: Range<u64>,
    /// When the last of the locks in place ends.
    latest_in_place: Time,
    pub(super) out_of_order: DeadlineQueue,
}

impl MessageLocks {
    #[inline]
    pub(super) fn add(&mut self, end: Deadline) -> DeadlineTicket {
        if end.number < self.in_place.end || end.at < self.latest_in_place {
            return self.out_of_order.add(end);
        }
        if self.in_place.is_empty() {
            self.in_place.start = end.number;
        }
        self.in_place.end = end.number + 1;
        self.latest_in_place = end.at;
        DeadlineTicket::IN_PLACE
    }

    /// A number in the middle of the range stays covered, until `seek_first` steps over it.
    pub(super) fn cancel(&mut self, number: u64, ticket: DeadlineTicket) {
        if ticket != DeadlineTicket::IN_PLACE {
            self.out_of_order.cancel(ticket);
        } else if number == self.in_place.start {
            self.in_place.start += 1;
        }
    }

    /// Moves the start of the range towards the first lock that is still in place. Tells whether
    /// it got there or found that there is none. Only then may `first` be called.
    pub(super) fn seek_first(&mut self, entries: &SeqMap<Entry>) -> bool {
        for _ in 0..ENTRIES_PER_SEEK {
            if self.in_place.is_empty() {
                return true;
            }
            match entries.iter_from(self.in_place.start).next() {
                Some((number, entry)) if entry.ticket == DeadlineTicket::IN_PLACE => {
                    self.in_place.start = number;
                    return true;
                }
                Some((number, _)) => self.in_place.start = self.in_place.end.min(number + 1),
                None => self.in_place.start = self.in_place.end,
            }
        }
        false
    }

    /// The first lock to end.
    pub(super) fn first(&self, entries: &SeqMap<Entry>) -> Option<Deadline> {
        let first_in_place = self.in_place.clone().next().map(|number| {
            let entry = entries.get(number).expect("`seek_first` stopped at a locked message");
            Deadline { at: entry.until, number }
        });
        [first_in_place, self.out_of_order.first()].into_iter().flatten().min()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::entry::Provenance;
    use super::*;
    use crate::message::Message;
    use crate::random::Random;

    fn is_added_in_place(locks: &mut MessageLocks, number: u64, until: Time) -> bool {
        locks.add(Deadline { at: until, number }) == DeadlineTicket::IN_PLACE
    }

    #[test]
    fn only_locks_taken_out_of_order_need_the_deadline_queue() {
        let mut locks = MessageLocks::default();
        assert!(is_added_in_place(&mut locks, 1, Time(50)));
        assert!(is_added_in_place(&mut locks, 2, Time(50)));
        assert!(is_added_in_place(&mut locks, 4, Time(60)));
        assert!(!is_added_in_place(&mut locks, 3, Time(60)), "a lower number");
        assert!(!is_added_in_place(&mut locks, 5, Time(50)), "an earlier end");
        assert!(is_added_in_place(&mut locks, 5, Time(70)));
    }

    #[test]
    fn only_cancelling_the_first_lock_narrows_the_range() {
        let mut locks = MessageLocks::default();
        for number in 1..6 {
            assert!(is_added_in_place(&mut locks, number, Time(50)));
        }
        locks.cancel(1, DeadlineTicket::IN_PLACE);
        locks.cancel(4, DeadlineTicket::IN_PLACE);
        assert_eq!(locks.in_place, 2..6);
    }

    #[test]
    fn finds_the_first_lock_to_end_whatever_the_order() {
        const MESSAGES: u64 = 2000;
        let mut random = Random::new(1);
        let mut locks = MessageLocks::default();
        let mut model = BTreeSet::new();
        let mut entries = SeqMap::default();
        for number in 0..MESSAGES {
            let entry =
                Entry::new(Message::default(), Provenance::FIRST_HAND, Time(0), Time::NEVER);
            entries.insert(number, entry);
        }
        for step in 0..10 * MESSAGES {
            // Mostly near the front of an advancing queue, and sometimes for a shorter time.
            let number = (step / 10).saturating_sub(random.next_u64() % 8);
            let duration = if step % 7 == 0 { 10 } else { 100 };
            let Some(entry) = entries.get_mut(number) else { continue };
            if entry.ticket == DeadlineTicket::NONE {
                entry.until = Time(step + duration);
                entry.ticket = locks.add(Deadline { at: entry.until, number });
                model.insert(Deadline { at: entry.until, number });
            } else {
                locks.cancel(number, entry.ticket);
                entry.ticket = DeadlineTicket::NONE;
                model.remove(&Deadline { at: entry.until, number });
                if step % 5 == 0 {
                    entries.remove(number);
                }
            }
            if step % 1000 == 0 {
                while let Some(first) = model.pop_first() {
                    while !locks.seek_first(&entries) {}
                    assert_eq!(locks.first(&entries), Some(first));
                    locks.cancel(first.number, entries.remove(first.number).unwrap().ticket);
                }
            }
        }
    }
}
