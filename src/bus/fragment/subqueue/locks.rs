//! When the locks on a subqueue's messages end.
//!
//! Messages are mostly locked in order of their numbers and for one duration, so the map of
//! entries already lists those locks by their ends. Only the others need a deadline queue.

use std::ops::Range;

use super::entry::Entry;
use crate::collections::deadline_queue::{DeadlineQueue, Ticket};
use crate::collections::seq_map::SeqMap;
use crate::time::Time;

/// The entries that one call of `seek` steps over.
const STRIDE: usize = 32;

#[derive(Default)]
pub(crate) struct Locks {
    /// Covers every entry that is locked with `Ticket::IN_PLACE`, and perhaps others.
    pub(crate) in_place: Range<u64>,
    /// When the last of those locks ends.
    latest: Time,
    pub(crate) others: DeadlineQueue,
}

impl Locks {
    pub(crate) fn add(&mut self, until: Time, number: u64) -> Ticket {
        if number < self.in_place.end || until < self.latest {
            return self.others.add(until, number);
        }
        if self.in_place.is_empty() {
            self.in_place.start = number;
        }
        (self.in_place.end, self.latest) = (number + 1, until);
        Ticket::IN_PLACE
    }

    pub(crate) fn cancel(&mut self, number: u64, entry: &Entry) {
        if entry.ticket != Ticket::IN_PLACE {
            self.others.cancel(entry.ticket);
        } else if number == self.in_place.start {
            self.in_place.start += 1;
        }
    }

    /// Steps over a few entries whose locks are gone, and tells whether `first` may be called.
    pub(crate) fn seek(&mut self, entries: &SeqMap<Entry>) -> bool {
        for _ in 0..STRIDE {
            if self.in_place.is_empty() {
                return true;
            }
            match entries.iter_from(self.in_place.start).next() {
                Some((number, entry)) if entry.is_locked() && entry.ticket == Ticket::IN_PLACE => {
                    self.in_place.start = number;
                    return true;
                }
                Some((number, _)) => self.in_place.start = self.in_place.end.min(number + 1),
                None => self.in_place.start = self.in_place.end,
            }
        }
        false
    }

    pub(crate) fn first(&self, entries: &SeqMap<Entry>) -> Option<(Time, u64)> {
        let end_of = |number| Some((entries.get(number)?.until, number));
        let in_place = self.in_place.clone().next().and_then(end_of);
        in_place.into_iter().chain(self.others.first()).min()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::entry::{Provenance, State};
    use super::*;
    use crate::message::Message;
    use crate::random::Random;

    #[test]
    fn only_locks_taken_out_of_order_need_the_timeline() {
        let mut locks = Locks::default();
        let taken = [(5, 1), (5, 2), (6, 4), (6, 3), (5, 5), (7, 5)];
        let in_place =
            taken.map(|(until, number)| locks.add(Time(until), number) == Ticket::IN_PLACE);
        assert_eq!(in_place, [true, true, true, false, false, true]);
        let mut entry =
            Entry::new(Message::default(), &Provenance::default(), Time(0), Time::NEVER);
        entry.ticket = Ticket::IN_PLACE;
        [1, 4].into_iter().for_each(|number| locks.cancel(number, &entry));
        assert_eq!(locks.in_place, 2..6);
    }

    #[test]
    fn finds_the_first_lock_to_end_whatever_the_order() {
        const COUNT: u64 = 2000;
        let mut random = Random::new(1);
        let (mut locks, mut entries) = (Locks::default(), SeqMap::default());
        for number in 0..COUNT {
            let entry =
                Entry::new(Message::default(), &Provenance::default(), Time(0), Time::NEVER);
            entries.insert(number, entry);
        }
        let mut held = BTreeSet::new();
        for step in 0..10 * COUNT {
            // Mostly near the front of an advancing line, and sometimes for a shorter time.
            let number = (step / 10).saturating_sub(random.next_u64() % 8);
            let until = Time(step + if step % 7 == 0 { 10 } else { 100 });
            let Some(entry) = entries.get_mut(number) else { continue };
            if !entry.is_locked() {
                entry.ticket = locks.add(until, number);
                (entry.state, entry.until) = (State::Locked { is_deferred: false }, until);
                held.insert((until, number));
            } else {
                locks.cancel(number, entry);
                entry.state = State::Deferred;
                held.remove(&(entry.until, number));
                if step % 5 == 0 {
                    entries.discard(number);
                }
            }
            while step % 1000 == 0 && !held.is_empty() {
                while !locks.seek(&entries) {}
                let (until, number) = held.pop_first().unwrap();
                assert_eq!(locks.first(&entries), Some((until, number)));
                locks.cancel(number, &entries.remove(number).unwrap());
            }
        }
    }
}
