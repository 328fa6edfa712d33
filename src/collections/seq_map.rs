//! An ordered map from numbers that mostly arrive in order and leave from the front.
//!
//! Those sit in a ring and are found by subtraction. The few that arrive out of order, or stay
//! long after their neighbours left, sit in a tree, so that they do not pin empty slots.

use std::collections::BTreeMap;

use super::ring::Ring;
use crate::error::rarely;

/// A ring up to this size doubles and never shrinks. A larger one wastes little.
const SMALL: usize = 1024;

pub(crate) struct SeqMap<T> {
    /// The first slot is never empty.
    ring: Ring<T>,
    /// The number of the first slot.
    start: u64,
    empty_slots: usize,
    strays: BTreeMap<u64, T>,
}

impl<T> Default for SeqMap<T> {
    fn default() -> SeqMap<T> {
        SeqMap { ring: Ring::new(), start: 0, empty_slots: 0, strays: BTreeMap::new() }
    }
}

impl<T> SeqMap<T> {
    pub(crate) fn len(&self) -> usize {
        self.ring.len() - self.empty_slots + self.strays.len()
    }

    /// A number before the start wraps round to a slot that does not exist.
    fn slot(&self, number: u64) -> usize {
        usize::try_from(number.wrapping_sub(self.start)).unwrap_or(usize::MAX)
    }

    /// Adds a number that is not there yet.
    pub(crate) fn insert(&mut self, number: u64, value: T) {
        self.insert_with(number, || value);
    }

    /// Like `insert`, but builds the value in its slot, which spares copying a large one.
    pub(crate) fn insert_with(&mut self, number: u64, make: impl FnOnce() -> T) -> &mut T {
        if self.is_next(number) || self.make_next(number) {
            let slot = self.ring.push();
            // The slot is empty. Code to drop its content would force the value onto the stack.
            std::mem::forget(slot.replace(make()));
            slot.as_mut().expect("the slot was just filled")
        } else {
            self.insert_stray(number, make())
        }
    }

    #[cold]
    fn insert_stray(&mut self, number: u64, value: T) -> &mut T {
        self.strays.entry(number).or_insert(value)
    }

    fn is_next(&mut self, number: u64) -> bool {
        if self.ring.len() == 0 {
            self.start = number;
        }
        self.slot(number) == self.ring.len() && self.ring.len() < self.ring.capacity()
    }

    /// Makes room, and bridges a small gap, so that the number can go on the end of the ring.
    #[cold]
    fn make_next(&mut self, number: u64) -> bool {
        let len = self.ring.len();
        let Some(gap @ 0..=3) = self.slot(number).checked_sub(len) else { return false };
        if len + gap >= self.ring.capacity() {
            self.ring.set_capacity(len + gap + 1 + if len < SMALL { len } else { len / 16 });
        }
        for _ in 0..gap {
            self.ring.push();
        }
        self.empty_slots += gap;
        true
    }

    pub(crate) fn get(&self, number: u64) -> Option<&T> {
        self.ring.get(self.slot(number)).or_else(|| rarely(move || self.strays.get(&number)))
    }

    pub(crate) fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        let (slot, strays) = (self.slot(number), &mut self.strays);
        match self.ring.slot_mut(slot) {
            Some(Some(value)) => Some(value),
            _ => rarely(move || strays.get_mut(&number)),
        }
    }

    /// Like `remove`, but drops the value in its slot.
    pub(crate) fn discard(&mut self, number: u64) {
        if number != self.start || self.ring.len() == 0 {
            return drop(self.remove(number));
        }
        self.start += 1;
        *self.ring.pop() = None;
        if self.empty_slots > 0 || self.is_oversized() {
            self.tidy();
        }
    }

    #[inline(never)]
    pub(crate) fn remove(&mut self, number: u64) -> Option<T> {
        let Some(value) = self.ring.slot_mut(self.slot(number)).and_then(Option::take) else {
            return self.strays.remove(&number);
        };
        self.empty_slots += 1;
        self.tidy();
        Some(value)
    }

    fn is_oversized(&self) -> bool {
        self.ring.capacity() > SMALL && self.ring.capacity() / 4 > self.ring.len()
    }

    #[inline(never)]
    fn tidy(&mut self) {
        // A few stragglers per removal keeps up, and makes no pause.
        let mut evictions = 0..8;
        while self.ring.len() > 0 {
            let is_sparse = self.empty_slots > self.ring.len() / 2 + 64;
            if self.ring.get(0).is_some() && !(is_sparse && evictions.next().is_some()) {
                break;
            }
            match self.ring.pop().take() {
                Some(value) => drop(self.strays.insert(self.start, value)),
                None => self.empty_slots -= 1,
            }
            self.start += 1;
        }
        if self.is_oversized() {
            self.ring.set_capacity(SMALL.max(2 * self.ring.len()));
        }
    }

    /// The values from `from` upwards, in order.
    pub(crate) fn iter_from(&self, from: u64) -> impl Iterator<Item = (u64, &T)> {
        let skipped = self.slot(from.max(self.start)).min(self.ring.len());
        let numbered = |slot| Some((self.start + slot as u64, self.ring.get(slot)?));
        let mut ring = (skipped..self.ring.len()).filter_map(numbered).peekable();
        let mut strays =
            self.strays.range(from..).map(|(number, value)| (*number, value)).peekable();
        std::iter::from_fn(move || match (ring.peek(), strays.peek()) {
            (Some(near), Some(far)) if far.0 < near.0 => strays.next(),
            (Some(_), _) => ring.next(),
            (None, _) => strays.next(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn behaves_like_an_ordered_map_and_holds_few_empty_slots() {
        let mut random = Random::new(1);
        let (mut ledger, mut map) = (SeqMap::default(), BTreeMap::new());
        let mut next = 1000_u64;
        for step in 0..60_000_u64 {
            let draw = random.next_u64();
            let near = next - draw / 100 % 400;
            let filling = step / 1000 % 2 == 0;
            match draw % 100 {
                0 if !map.contains_key(&near) => {
                    ledger.insert(near, step);
                    map.insert(near, step);
                }
                roll if roll < if filling { 70 } else { 20 } => {
                    next += if roll == 1 { draw / 100 % 6 + 1 } else { 1 };
                    ledger.insert(next, step);
                    map.insert(next, step);
                }
                _ => {
                    let number = map.range(near..).next().map_or(near, |(number, _)| *number);
                    let expected = map.remove(&number);
                    if step % 2 == 0 {
                        assert_eq!(ledger.remove(number), expected);
                    } else {
                        ledger.discard(number);
                    }
                }
            }
            assert_eq!((ledger.len(), ledger.get(near)), (map.len(), map.get(&near)));
            assert!(
                ledger.iter_from(near).take(3).eq(map.range(near..).take(3).map(|(n, v)| (*n, v)))
            );
            assert!(ledger.ring.len() <= 3 * map.len() + 256);
        }
    }
}
