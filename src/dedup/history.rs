//! Ids and the times they were first seen, in arrival order.

use std::collections::VecDeque;
use std::ops::Range;

use crate::time::Time;

const CHUNK_IDS: u64 = 256;

/// Packed, so that an id costs 12 bytes beyond its own.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Record {
    seen: Time,
    /// Where the id ends in the chunk's bytes. It starts where the one before ends.
    end: u32,
}

#[derive(Clone, Default)]
struct Chunk {
    records: Vec<Record>,
    bytes: Vec<u8>,
}

/// An empty vector whose memory is in the cache. Writing it in one sweep is cheaper than a miss
/// for each id, which the caller's next unlock would wait for.
fn warmed<T: Clone>(capacity: usize, filler: T) -> Vec<T> {
    let mut vector = vec![filler; capacity];
    vector.clear();
    vector
}

/// A queue of chunks. An id's position is the number of ids that came before it.
#[derive(Clone)]
pub(super) struct History {
    full: VecDeque<Chunk>,
    /// The chunk after those, where ids arrive.
    open: Chunk,
    /// The position of the first record of the first chunk.
    base: u64,
    live: Range<u64>,
}

impl Default for History {
    fn default() -> History {
        History::starting_at(0)
    }
}

impl History {
    pub(super) fn starting_at(position: u64) -> History {
        let live = position..position;
        History { full: VecDeque::new(), open: Chunk::default(), base: position, live }
    }

    pub(super) fn live(&self) -> Range<u64> {
        self.live.clone()
    }

    pub(super) fn head(&self) -> u64 {
        self.live.start
    }

    pub(super) fn len(&self) -> usize {
        (self.live.end - self.live.start) as usize
    }

    fn locate(&self, position: u64) -> Option<(&Chunk, usize)> {
        let offset = position.checked_sub(self.base)?;
        let chunk = match (offset / CHUNK_IDS) as usize {
            index if index == self.full.len() => &self.open,
            index => self.full.get(index)?,
        };
        Some((chunk, (offset % CHUNK_IDS) as usize))
    }

    pub(super) fn get(&self, position: u64) -> Option<(&[u8], Time)> {
        let (chunk, index) = self.locate(position)?;
        let record = *chunk.records.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| chunk.records[before].end);
        Some((&chunk.bytes[start as usize..record.end as usize], record.seen))
    }

    pub(super) fn seen(&self, position: u64) -> Option<Time> {
        let (chunk, index) = self.locate(position)?;
        chunk.records.get(index).map(|record| record.seen)
    }

    pub(super) fn median_time(&self) -> Option<Time> {
        self.seen(self.live.start + self.len() as u64 / 2)
    }

    /// Appends an id. Times must not go back.
    pub(super) fn push(&mut self, id: &[u8], seen: Time) -> u64 {
        let position = self.live.end;
        self.open.bytes.extend_from_slice(id);
        self.open.records.push(Record { seen, end: self.open.bytes.len() as u32 });
        if self.open.records.len() == CHUNK_IDS as usize {
            self.close_chunk();
        }
        self.live.end += 1;
        position
    }

    /// Sizes the new chunk like the last, so that ids of one length waste nothing.
    #[cold]
    fn close_chunk(&mut self) {
        self.open.bytes.shrink_to_fit();
        let records = warmed(CHUNK_IDS as usize, Record { seen: Time::NEVER, end: 0 });
        let next = Chunk { records, bytes: warmed(self.open.bytes.len(), u8::MAX) };
        self.full.push_back(std::mem::replace(&mut self.open, next));
    }

    /// Moves the head. The memory before it stays until `free_garbage`.
    pub(super) fn expire_before(&mut self, position: u64) {
        self.live.start = position;
    }

    /// The first position from the head on that was seen after `cutoff`. It gallops and then
    /// bisects, since the answer is usually near.
    pub(super) fn first_after(&self, cutoff: Time) -> u64 {
        let expired = |position| self.seen(position).is_some_and(|seen| seen <= cutoff);
        let (mut low, mut step) = (self.live.start, 1);
        while expired(low + step - 1) {
            low += step;
            step *= 2;
        }
        while step > 1 {
            step /= 2;
            if expired(low + step - 1) {
                low += step;
            }
        }
        low
    }

    pub(super) fn has_garbage(&self) -> bool {
        self.live.start - self.base >= CHUNK_IDS
    }

    /// Frees a few wholly expired chunks.
    pub(super) fn free_garbage(&mut self) {
        for _ in 0..4 {
            if !self.has_garbage() {
                break;
            }
            self.full.pop_front();
            self.base += CHUNK_IDS;
        }
        if self.full.capacity() > 8 * self.full.len().max(2) {
            self.full.shrink_to(2 * self.full.len());
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let held =
            |chunk: &Chunk| chunk.records.capacity() * size_of::<Record>() + chunk.bytes.capacity();
        let chunks = self.full.iter().chain([&self.open]);
        self.full.capacity() * size_of::<Chunk>() + chunks.map(held).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_only_the_chunks_of_live_ids_and_a_list_in_proportion() {
        let (mut history, end) = (History::default(), 200 * CHUNK_IDS);
        (0..end).for_each(|time| _ = history.push(b"four", Time(time)));
        for chunks in (0..200).rev() {
            history.expire_before(end - chunks as u64 * CHUNK_IDS);
            history.free_garbage();
            let list = history.full.capacity();
            assert!(list <= 8 * chunks.max(2) && (list == 256 || chunks < 32));
            assert_eq!(history.heap_bytes(), list * size_of::<Chunk>() + (chunks + 1) * 256 * 16);
            assert_eq!(history.len(), chunks * 256);
        }
    }
}
