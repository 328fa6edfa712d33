//! An ordered map from numbers that mostly arrive in order and leave from the front.
//!
//! Those sit in chunks and are found by subtraction. The few that arrive out of order, or stay
//! long after their neighbours left, sit in a tree, so that they do not pin empty chunks.

use std::collections::{BTreeMap, VecDeque};

const CHUNK: u64 = 32;

struct Chunk<T> {
    slots: Vec<Option<T>>,
    live: usize,
}

pub(super) struct Ledger<T> {
    chunks: VecDeque<Chunk<T>>,
    /// The numbers of the first slot and of the one after the last.
    start: u64,
    end: u64,
    /// Values in the chunks.
    dense: usize,
    strays: BTreeMap<u64, T>,
    /// An emptied chunk, kept so that steady traffic allocates nothing.
    spare: Vec<Option<T>>,
}

impl<T> Default for Ledger<T> {
    fn default() -> Ledger<T> {
        let (chunks, strays) = (VecDeque::new(), BTreeMap::new());
        Ledger { chunks, start: 0, end: 0, dense: 0, strays, spare: Vec::new() }
    }
}

impl<T> Ledger<T> {
    pub(super) fn len(&self) -> usize {
        self.dense + self.strays.len()
    }

    /// A number before the start wraps round to a chunk that does not exist.
    #[inline]
    fn locate(&self, number: u64) -> (usize, usize) {
        let offset = number.wrapping_sub(self.start);
        (usize::try_from(offset / CHUNK).unwrap_or(usize::MAX), (offset % CHUNK) as usize)
    }

    /// Adds a number that is not there yet.
    #[inline]
    pub(super) fn insert(&mut self, number: u64, value: T) {
        if self.dense == 0 {
            (self.start, self.end) = (number, number);
        }
        if number.wrapping_sub(self.end) > 3 {
            self.strays.insert(number, value);
            return;
        }
        while self.end < number {
            self.last_chunk().slots.push(None);
            self.end += 1;
        }
        let chunk = self.last_chunk();
        chunk.slots.push(Some(value));
        chunk.live += 1;
        self.end += 1;
        self.dense += 1;
    }

    #[inline]
    fn last_chunk(&mut self) -> &mut Chunk<T> {
        let (index, _) = self.locate(self.end);
        if index == self.chunks.len() {
            let mut slots = std::mem::take(&mut self.spare);
            slots.reserve_exact(if index == 0 { 1 } else { CHUNK as usize });
            self.chunks.push_back(Chunk { slots, live: 0 });
        }
        &mut self.chunks[index]
    }

    #[inline]
    pub(super) fn get(&self, number: u64) -> Option<&T> {
        let (chunk, slot) = self.locate(number);
        let dense = self.chunks.get(chunk).and_then(|chunk| chunk.slots.get(slot)?.as_ref());
        dense.or_else(|| self.strays.get(&number))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        let (chunk, slot) = self.locate(number);
        let dense =
            self.chunks.get_mut(chunk).and_then(|chunk| chunk.slots.get_mut(slot)?.as_mut());
        dense.or_else(|| self.strays.get_mut(&number))
    }

    #[inline]
    pub(super) fn remove(&mut self, number: u64) -> Option<T> {
        let (index, slot) = self.locate(number);
        let chunk = self.chunks.get_mut(index);
        let Some(chunk) = chunk.filter(|chunk| matches!(chunk.slots.get(slot), Some(Some(_))))
        else {
            return self.strays.remove(&number);
        };
        let value = chunk.slots[slot].take();
        chunk.live -= 1;
        self.dense -= 1;
        if chunk.live == 0 || self.is_sparse() {
            self.tidy();
        }
        value
    }

    #[inline]
    fn is_sparse(&self) -> bool {
        self.end - self.start > 2 * (self.dense as u64 + 2 * CHUNK)
    }

    #[inline]
    fn tidy(&mut self) {
        // One chunk of stragglers per removal keeps up, and makes no pause.
        let mut may_evict = self.is_sparse();
        while self.chunks.len() > 1 && (self.chunks[0].live == 0 || std::mem::take(&mut may_evict))
        {
            self.retire_first_chunk();
        }
        if self.dense == 0 {
            self.chunks[0].slots.clear();
        }
    }

    fn retire_first_chunk(&mut self) {
        let Some(mut chunk) = self.chunks.pop_front() else { return };
        if chunk.live > 0 {
            let numbered = (self.start..).zip(&mut chunk.slots);
            self.strays.extend(numbered.filter_map(|(number, slot)| Some((number, slot.take()?))));
            self.dense -= chunk.live;
        }
        chunk.slots.clear();
        self.spare = chunk.slots;
        self.start += CHUNK;
        if self.chunks.capacity() > 8 * self.chunks.len().max(8) {
            self.chunks.shrink_to(2 * self.chunks.len());
        }
    }

    /// The values from `from` upwards, in order.
    pub(super) fn iter_from(&self, from: u64) -> impl Iterator<Item = (u64, &T)> {
        let skipped = self.locate(from.max(self.start)).0.min(self.chunks.len());
        let starts = (self.start + skipped as u64 * CHUNK..).step_by(CHUNK as usize);
        let chunks = starts.zip(self.chunks.range(skipped..)).filter(|(_, chunk)| chunk.live > 0);
        let mut dense = chunks
            .flat_map(|(start, chunk)| (start..).zip(&chunk.slots))
            .filter_map(move |(number, slot)| {
                Some((number, slot.as_ref().filter(|_| number >= from)?))
            })
            .peekable();
        let mut strays =
            self.strays.range(from..).map(|(number, value)| (*number, value)).peekable();
        std::iter::from_fn(move || match (dense.peek(), strays.peek()) {
            (Some(near), Some(far)) if far.0 < near.0 => strays.next(),
            (Some(_), _) => dense.next(),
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
        let (mut ledger, mut map) = (Ledger::default(), BTreeMap::new());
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
                    assert_eq!(ledger.remove(number), map.remove(&number));
                }
            }
            assert_eq!((ledger.len(), ledger.get(near)), (map.len(), map.get(&near)));
            assert!(
                ledger.iter_from(near).take(3).eq(map.range(near..).take(3).map(|(n, v)| (*n, v)))
            );
            assert!(ledger.chunks.len() * 32 <= 3 * map.len() + 256);
        }
    }
}
