//! An ordered map from sequence numbers to values.
//!
//! Usually each new number is one more than the last, and numbers leave from the front. Such
//! values sit in a `VecDeque`, where a subtraction finds them. A `BTreeMap` would search for each
//! one, store its key, and leave its nodes half empty when it is filled in order.
//!
//! A `VecDeque` alone would not do either: one value that stays long after its neighbours have left
//! would pin all the empty slots behind it. So those values, and the few that arrive out of order,
//! are *strays*, and sit in a `BTreeMap`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Up to this many slots, the capacity doubles and never shrinks. Beyond it, the capacity stays
/// close to the length, so that a long queue wastes little memory.
const SMALL_CAPACITY: usize = 1024;
/// A number that skips more than this many others becomes a stray.
const MAX_GAP: usize = 3;
/// The slots are sparse once the empty ones exceed half of them by this many.
const TOLERATED_EMPTY_SLOTS: usize = 64;
/// How many values one removal may turn into strays. A few keep up, and make no pause.
const MAX_EVICTIONS: usize = 8;

pub(crate) struct SeqMap<T> {
    /// The values of consecutive numbers. The first slot is never empty.
    slots: VecDeque<Slot<T>>,
    /// The number of the first slot.
    start: u64,
    empty_slots: usize,
    strays: BTreeMap<u64, T>,
}

enum Slot<T> {
    Filled(T),
    /// This many slots from here on are known to be empty. None is ever filled again, so a reader
    /// that has crossed a long gap leaves its length for the next. It is atomic only so that a reader
    /// needs no `&mut`.
    Empty {
        run: AtomicUsize,
    },
}

impl<T> Slot<T> {
    fn empty() -> Slot<T> {
        Slot::Empty { run: AtomicUsize::new(1) }
    }

    fn is_filled(&self) -> bool {
        matches!(self, Slot::Filled(_))
    }

    fn into_value(self) -> Option<T> {
        match self {
            Slot::Filled(value) => Some(value),
            Slot::Empty { .. } => None,
        }
    }
}

impl<T> Default for SeqMap<T> {
    fn default() -> SeqMap<T> {
        SeqMap { slots: VecDeque::new(), start: 0, empty_slots: 0, strays: BTreeMap::new() }
    }
}

impl<T> SeqMap<T> {
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.empty_slots + self.strays.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.strays.is_empty()
    }

    pub(crate) fn contains(&self, number: u64) -> bool {
        self.get(number).is_some()
    }

    pub(crate) fn get(&self, number: u64) -> Option<&T> {
        match self.slots.get(self.index_of(number)) {
            Some(Slot::Filled(value)) => Some(value),
            _ => self.strays.get(&number),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        let index = self.index_of(number);
        match self.slots.get_mut(index) {
            Some(Slot::Filled(value)) => Some(value),
            _ => self.strays.get_mut(&number),
        }
    }

    /// Adds a number that is not there yet.
    #[inline(always)]
    pub(crate) fn insert(&mut self, number: u64, value: T) {
        debug_assert!(!self.contains(number), "{number} is in the map already");
        if self.slots.is_empty() {
            self.start = number;
        }
        let is_next = self.index_of(number) == self.slots.len();
        if is_next && self.slots.len() < self.slots.capacity() {
            self.slots.push_back(Slot::Filled(value));
        } else {
            self.insert_elsewhere(number, value);
        }
    }

    pub(crate) fn remove(&mut self, number: u64) -> Option<T> {
        let value = if self.is_in_first_slot(number) {
            self.pop_first_slot()
        } else {
            self.remove_elsewhere(number)
        };
        self.free_unused_slots();
        value
    }

    /// Like `remove`, and spares moving the value.
    #[inline(always)]
    pub(crate) fn discard(&mut self, number: u64) {
        if self.is_in_first_slot(number) {
            self.pop_first_slot();
        } else {
            self.remove_elsewhere(number);
        }
        self.free_unused_slots();
    }

    /// The numbers and their values, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.iter_from(0)
    }

    /// The numbers from `from` upwards and their values, in order.
    pub(crate) fn iter_from(&self, from: u64) -> impl Iterator<Item = (u64, &T)> {
        let mut slots = self.filled_slots_from(from).peekable();
        let mut strays =
            self.strays.range(from..).map(|(number, value)| (*number, value)).peekable();
        std::iter::from_fn(move || match (slots.peek(), strays.peek()) {
            (Some((in_slot, _)), Some((stray, _))) if stray < in_slot => strays.next(),
            (Some(_), _) => slots.next(),
            (None, _) => strays.next(),
        })
    }

    fn filled_slots_from(&self, from: u64) -> impl Iterator<Item = (u64, &T)> {
        let mut index = self.index_of(from.max(self.start));
        std::iter::from_fn(move || {
            index = self.skip_empty_slots(index);
            let Slot::Filled(value) = self.slots.get(index)? else { return None };
            let number = self.start + index as u64;
            index += 1;
            Some((number, value))
        })
    }

    /// The first index from this one on that has no empty slot.
    fn skip_empty_slots(&self, first: usize) -> usize {
        let mut end = first;
        while let Some(Slot::Empty { run }) = self.slots.get(end) {
            end += run.load(Relaxed);
        }
        let mut index = first;
        while let Some(Slot::Empty { run }) = self.slots.get(index) {
            index += run.swap(end - index, Relaxed);
        }
        end
    }

    /// A number before the start wraps round to an index that does not exist.
    fn index_of(&self, number: u64) -> usize {
        usize::try_from(number.wrapping_sub(self.start)).unwrap_or(usize::MAX)
    }

    /// Adds a value for which no spare slot waits at the back.
    fn insert_elsewhere(&mut self, number: u64, value: T) {
        match self.index_of(number).checked_sub(self.slots.len()) {
            Some(gap) if gap <= MAX_GAP => {
                self.reserve(gap + 1);
                self.slots.resize_with(self.slots.len() + gap, Slot::empty);
                self.empty_slots += gap;
                self.slots.push_back(Slot::Filled(value));
            }
            _ => {
                self.strays.insert(number, value);
            }
        }
    }

    fn reserve(&mut self, new_slots: usize) {
        let len = self.slots.len();
        if len + new_slots > self.slots.capacity() {
            let spare_slots = if len < SMALL_CAPACITY { len } else { len / 16 };
            self.slots.reserve_exact(new_slots + spare_slots);
        }
    }

    fn is_in_first_slot(&self, number: u64) -> bool {
        number == self.start && !self.slots.is_empty()
    }

    #[inline(always)]
    fn free_unused_slots(&mut self) {
        if self.empty_slots > 0 {
            self.trim_front();
        }
        if self.is_oversized() {
            self.slots.shrink_to(SMALL_CAPACITY.max(2 * self.slots.len()));
        }
    }

    /// Removes a value that is not in the first slot.
    fn remove_elsewhere(&mut self, number: u64) -> Option<T> {
        let index = self.index_of(number);
        match self.slots.get_mut(index) {
            Some(slot) if slot.is_filled() => {
                self.empty_slots += 1;
                std::mem::replace(slot, Slot::empty()).into_value()
            }
            _ => self.strays.remove(&number),
        }
    }

    #[inline]
    fn pop_first_slot(&mut self) -> Option<T> {
        self.start += 1;
        self.slots.pop_front().expect("the caller has seen a first slot").into_value()
    }

    /// Drops the empty slots at the front. While the slots are sparse, it also turns the values at
    /// the front into strays, so that the empty slots behind them can go.
    fn trim_front(&mut self) {
        let mut evictions = 0;
        while let Some(first_slot) = self.slots.front() {
            let may_evict = self.is_sparse() && evictions < MAX_EVICTIONS;
            if first_slot.is_filled() && !may_evict {
                break;
            }
            let number = self.start;
            match self.pop_first_slot() {
                Some(value) => {
                    self.strays.insert(number, value);
                    evictions += 1;
                }
                None => self.empty_slots -= 1,
            }
        }
    }

    fn is_sparse(&self) -> bool {
        self.empty_slots > self.slots.len() / 2 + TOLERATED_EMPTY_SLOTS
    }

    fn is_oversized(&self) -> bool {
        self.slots.capacity() > SMALL_CAPACITY && self.slots.capacity() / 4 > self.slots.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// Makes the same random changes to a `SeqMap` and a `BTreeMap`, which fill and drain in turns.
    /// After each change, `check` gets both maps and a number near their end.
    fn change_at_random(check: impl Fn(&SeqMap<u64>, &BTreeMap<u64, u64>, u64)) {
        let mut random = Random::new(1);
        let mut map = SeqMap::default();
        let mut model = BTreeMap::new();
        let mut highest = 1000;
        for step in 0..60_000 {
            let is_filling = step / 1000 % 2 == 0;
            let percent_of_inserts = if is_filling { 70 } else { 20 };
            let recent = highest - random.next_u64() % 400;
            let roll = random.below(100);
            if roll == 0 && !model.contains_key(&recent) {
                map.insert(recent, step);
                model.insert(recent, step);
            } else if roll < percent_of_inserts {
                let gap = if roll == 1 { random.next_u64() % 6 } else { 0 };
                highest += gap + 1;
                map.insert(highest, step);
                model.insert(highest, step);
            } else {
                let number = model.range(recent..).next().map_or(recent, |(number, _)| *number);
                assert_eq!(map.remove(number), model.remove(&number));
            }
            check(&map, &model, recent);
        }
    }

    #[test]
    fn behaves_like_an_ordered_map() {
        change_at_random(|map, model, number| {
            assert_eq!(map.len(), model.len());
            assert_eq!(map.is_empty(), model.is_empty());
            assert_eq!(map.get(number), model.get(&number));
            let expected = model.range(number..).map(|(number, value)| (*number, value));
            assert!(map.iter_from(number).take(3).eq(expected.take(3)));
        });
    }

    #[test]
    fn holds_few_empty_slots() {
        change_at_random(|map, model, _| assert!(map.slots.len() <= 3 * model.len() + 256));
    }

    #[test]
    fn a_gap_is_crossed_slot_by_slot_only_once() {
        let mut map = SeqMap::default();
        (0..300).for_each(|number| map.insert(number, number));
        (100..200).for_each(|number| map.discard(number));
        assert_eq!(map.iter_from(100).next(), Some((200, &200)));
        assert!(matches!(&map.slots[150], Slot::Empty { run } if run.load(Relaxed) == 50));
    }

    #[test]
    fn gives_back_its_memory() {
        let mut map = SeqMap::default();
        for number in 0..10_000 {
            map.insert(number, number);
        }
        for number in 0..10_000 {
            assert_eq!(map.remove(number), Some(number));
        }
        assert!(map.slots.capacity() <= SMALL_CAPACITY);
    }
}
