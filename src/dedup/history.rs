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

/// A queue of chunks. An id's position is the number of ids that came before it.
#[derive(Clone)]
pub(super) struct History {
    chunks: VecDeque<Chunk>,
    /// The position of the first record of the first chunk.
    base: u64,
    live: Range<u64>,
    /// When the first live id was seen, to tell without a cache miss that nothing has expired.
    oldest: Time,
}

impl Default for History {
    fn default() -> History {
        History::starting_at(0)
    }
}

impl History {
    pub(super) fn starting_at(position: u64) -> History {
        let live = position..position;
        History { chunks: VecDeque::new(), base: position, live, oldest: Time::NEVER }
    }

    #[inline(always)]
    pub(super) fn live(&self) -> Range<u64> {
        self.live.clone()
    }

    #[inline(always)]
    pub(super) fn head(&self) -> u64 {
        self.live.start
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        (self.live.end - self.live.start) as usize
    }

    #[inline(always)]
    fn locate(&self, position: u64) -> Option<(&Chunk, usize)> {
        let offset = position.checked_sub(self.base)?;
        Some((self.chunks.get((offset / CHUNK_IDS) as usize)?, (offset % CHUNK_IDS) as usize))
    }

    #[inline(always)]
    pub(super) fn get(&self, position: u64) -> Option<(&[u8], Time)> {
        let (chunk, index) = self.locate(position)?;
        let record = *chunk.records.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| chunk.records[before].end);
        Some((&chunk.bytes[start as usize..record.end as usize], record.seen))
    }

    #[inline(always)]
    fn seen(&self, position: u64) -> Option<Time> {
        let (chunk, index) = self.locate(position)?;
        chunk.records.get(index).map(|record| record.seen)
    }

    pub(super) fn median_time(&self) -> Option<Time> {
        self.seen(self.live.start + self.len() as u64 / 2)
    }

    /// Appends an id. Times must not go back.
    #[inline(always)]
    pub(super) fn push(&mut self, id: &[u8], seen: Time) -> u64 {
        let position = self.live.end;
        if (position - self.base).is_multiple_of(CHUNK_IDS) {
            self.open_chunk();
        }
        if let Some(chunk) = self.chunks.back_mut() {
            chunk.bytes.extend_from_slice(id);
            chunk.records.push(Record { seen, end: chunk.bytes.len() as u32 });
        }
        self.oldest = self.oldest.min(seen);
        self.live.end += 1;
        position
    }

    /// Sizes the new chunk like the last, so that ids of one length waste nothing.
    #[cold]
    fn open_chunk(&mut self) {
        let chunk = self.chunks.back_mut().map(|full| {
            full.bytes.shrink_to_fit();
            let records = Vec::with_capacity(CHUNK_IDS as usize);
            Chunk { records, bytes: Vec::with_capacity(full.bytes.len()) }
        });
        self.chunks.push_back(chunk.unwrap_or_default());
    }

    /// Expires every id seen at or before `cutoff`, in logarithmic time. Their memory stays until
    /// `free_garbage`.
    #[inline(always)]
    pub(super) fn expire_through(&mut self, cutoff: Time) {
        if self.oldest > cutoff || self.live.is_empty() {
            return;
        }
        self.live.start += 1;
        self.oldest = self.seen(self.live.start).unwrap_or(Time::NEVER);
        if self.oldest <= cutoff {
            self.search_for_head(cutoff);
        }
    }

    /// Gallops and then bisects, since most calls expire only a few ids.
    fn search_for_head(&mut self, cutoff: Time) {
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
        self.live.start = low;
        self.oldest = self.seen(low).unwrap_or(Time::NEVER);
    }

    #[inline(always)]
    pub(super) fn has_garbage(&self) -> bool {
        self.live.start - self.base >= CHUNK_IDS
    }

    /// Frees a few wholly expired chunks.
    pub(super) fn free_garbage(&mut self) {
        for _ in 0..4 {
            if !self.has_garbage() {
                break;
            }
            self.chunks.pop_front();
            self.base += CHUNK_IDS;
        }
        if self.chunks.capacity() > 8 * self.chunks.len().max(2) {
            self.chunks.shrink_to(2 * self.chunks.len());
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let held =
            |chunk: &Chunk| chunk.records.capacity() * size_of::<Record>() + chunk.bytes.capacity();
        self.chunks.capacity() * size_of::<Chunk>() + self.chunks.iter().map(held).sum::<usize>()
    }
}
