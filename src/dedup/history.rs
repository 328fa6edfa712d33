//! Ids and the times they were first seen, in arrival order.
//!
//! An id's position is the number of ids that came before it. Ids are stored in chunks of 256, so
//! that memory comes and goes in small pieces and no id is ever moved.
//!
//! ```text
//!  base            head                          end
//!   │    expired    │            held             │
//!   ┌──────────┬──────────┬──────────┬──────────┬─────╌╌╌╌
//!   │ full     │ full     │ full     │ full     │ open
//!   └──────────┴──────────┴──────────┴──────────┴─────╌╌╌╌
//!     garbage
//! ```

use std::collections::VecDeque;
use std::ops::Range;

use crate::time::Time;

const CHUNK_IDS: u64 = 256;
/// The most chunks that one call of `free_garbage` frees.
const CHUNKS_FREED_PER_CALL: usize = 4;
/// The list of chunks is shrunk when it has room for more than this many times its chunks.
const MAX_LIST_SLACK: usize = 8;

/// An id, and when it was first seen.
pub(super) struct SeenId<'a> {
    pub(super) id: &'a [u8],
    pub(super) seen: Time,
}

/// What a chunk stores about an id. It is packed so that an id costs 12 bytes beyond its text,
/// where alignment would make that 16.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct IdRow {
    seen: Time,
    /// Where the id ends in the chunk's `id_bytes`. It starts where the one before ends.
    id_end: u32,
}

#[derive(Clone, Default)]
struct Chunk {
    rows: Vec<IdRow>,
    /// The ids, one after another.
    id_bytes: Vec<u8>,
}

impl Chunk {
    /// An empty chunk with room for `id_bytes` of ids.
    fn warmed(id_bytes: usize) -> Chunk {
        Chunk { rows: warmed_vec(CHUNK_IDS as usize), id_bytes: warmed_vec(id_bytes) }
    }

    #[inline]
    fn push(&mut self, id: &[u8], seen: Time) {
        self.id_bytes.extend_from_slice(id);
        self.rows.push(IdRow { seen, id_end: self.id_bytes.len() as u32 });
    }

    fn seen_id(&self, index: usize) -> SeenId<'_> {
        let IdRow { seen, id_end } = self.rows[index];
        let id_start = if index == 0 { 0 } else { self.rows[index - 1].id_end };
        SeenId { id: &self.id_bytes[id_start as usize..id_end as usize], seen }
    }

    fn is_full(&self) -> bool {
        self.rows.len() == CHUNK_IDS as usize
    }

    fn heap_bytes(&self) -> usize {
        self.rows.capacity() * size_of::<IdRow>() + self.id_bytes.capacity()
    }
}

/// An empty vector whose memory is in the cache. Touching it in one sweep is cheaper than a miss
/// for each id, which the caller's next unlock would wait for.
fn warmed_vec<T: Default>(capacity: usize) -> Vec<T> {
    const CACHE_LINE_BYTES: usize = 64;
    let mut vector = Vec::with_capacity(capacity);
    for place in vector.spare_capacity_mut().iter_mut().step_by(CACHE_LINE_BYTES / size_of::<T>()) {
        place.write(T::default());
    }
    vector
}

#[derive(Clone)]
pub(super) struct History {
    full_chunks: VecDeque<Chunk>,
    /// The chunk after the full ones, where ids arrive.
    open_chunk: Chunk,
    /// The position of the first id of the first chunk.
    base: u64,
    /// The positions from the head to the end. The first few may have expired since the head moved.
    held: Range<u64>,
}

impl Default for History {
    fn default() -> History {
        History::starting_at(0)
    }
}

impl History {
    pub(super) fn starting_at(position: u64) -> History {
        History {
            full_chunks: VecDeque::new(),
            open_chunk: Chunk::default(),
            base: position,
            held: position..position,
        }
    }

    pub(super) fn held(&self) -> Range<u64> {
        self.held.clone()
    }

    /// The position of the oldest id that is held.
    pub(super) fn head(&self) -> u64 {
        self.held.start
    }

    /// The position that the next id will get.
    pub(super) fn end(&self) -> u64 {
        self.held.end
    }

    pub(super) fn len(&self) -> usize {
        (self.held.end - self.held.start) as usize
    }

    /// The id at a position that is held.
    pub(super) fn seen_id(&self, position: u64) -> SeenId<'_> {
        let chunk = self.chunk_of(position).expect("a held position is in a chunk");
        chunk.seen_id(self.index_in_chunk(position))
    }

    /// When the id at a position from the head on was seen. Returns `None` from the end on.
    pub(super) fn seen(&self, position: u64) -> Option<Time> {
        let row = self.chunk_of(position)?.rows.get(self.index_in_chunk(position))?;
        Some(row.seen)
    }

    fn chunk_of(&self, position: u64) -> Option<&Chunk> {
        let index = ((position - self.base) / CHUNK_IDS) as usize;
        if index == self.full_chunks.len() {
            Some(&self.open_chunk)
        } else {
            self.full_chunks.get(index)
        }
    }

    fn index_in_chunk(&self, position: u64) -> usize {
        ((position - self.base) % CHUNK_IDS) as usize
    }

    /// When the middle one of the held ids was seen.
    pub(super) fn median_time(&self) -> Option<Time> {
        self.seen(self.head() + self.len() as u64 / 2)
    }

    /// Appends an id, and returns its position. Times must not go back.
    #[inline]
    pub(super) fn push(&mut self, id: &[u8], seen: Time) -> u64 {
        let position = self.end();
        self.open_chunk.push(id, seen);
        if self.open_chunk.is_full() {
            self.close_chunk();
        }
        self.held.end += 1;
        position
    }

    /// Sizes the new chunk like the last, so that ids of one length waste nothing.
    fn close_chunk(&mut self) {
        self.open_chunk.id_bytes.shrink_to_fit();
        let next_chunk = Chunk::warmed(self.open_chunk.id_bytes.len());
        self.full_chunks.push_back(std::mem::replace(&mut self.open_chunk, next_chunk));
    }

    /// Moves the head. The memory before it stays until `free_garbage`.
    pub(super) fn expire_before(&mut self, position: u64) {
        debug_assert!((self.head()..=self.end()).contains(&position));
        self.held.start = position;
    }

    /// The first position from the head on that was seen after `cutoff`, or else the end.
    pub(super) fn first_after(&self, cutoff: Time) -> u64 {
        // Times are in order, so a run of ids has expired if its last one has.
        let has_expired = |run_start: u64, run_length: u64| {
            self.seen(run_start + run_length - 1).is_some_and(|seen| seen <= cutoff)
        };
        let mut position = self.head();
        let mut stride = 1;
        // The answer is usually near the head, so the search gallops from there before it bisects.
        while has_expired(position, stride) {
            position += stride;
            stride *= 2;
        }
        while stride > 1 {
            stride /= 2;
            if has_expired(position, stride) {
                position += stride;
            }
        }
        position
    }

    /// Whether a whole chunk is before the head.
    pub(super) fn has_garbage(&self) -> bool {
        self.head() - self.base >= CHUNK_IDS
    }

    /// Frees a few of the chunks that are wholly before the head.
    pub(super) fn free_garbage(&mut self) {
        for _ in 0..CHUNKS_FREED_PER_CALL {
            if !self.has_garbage() {
                break;
            }
            self.full_chunks.pop_front();
            self.base += CHUNK_IDS;
        }
        // A short list is left alone, and a shrunk one keeps room to grow.
        let chunks = self.full_chunks.len();
        if self.full_chunks.capacity() > MAX_LIST_SLACK * chunks.max(2) {
            self.full_chunks.shrink_to(2 * chunks);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let list_bytes = self.full_chunks.capacity() * size_of::<Chunk>();
        let full_chunk_bytes: usize = self.full_chunks.iter().map(Chunk::heap_bytes).sum();
        list_bytes + full_chunk_bytes + self.open_chunk.heap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills 200 chunks and expires them one by one. `check` gets the number that are left.
    fn after_each_expired_chunk(check: impl Fn(&History, usize)) {
        let mut history = History::default();
        for time in 0..200 * CHUNK_IDS {
            history.push(b"four", Time(time));
        }
        for chunks_left in (0..200).rev() {
            history.expire_before(history.head() + CHUNK_IDS);
            history.free_garbage();
            check(&history, chunks_left);
        }
    }

    #[test]
    fn only_the_chunks_of_held_ids_are_kept() {
        let chunk_bytes = 256 * (12 + b"four".len());
        after_each_expired_chunk(|history, full_chunks| {
            let list_bytes = history.full_chunks.capacity() * size_of::<Chunk>();
            let with_the_open_chunk = full_chunks + 1;
            assert_eq!(history.heap_bytes(), list_bytes + with_the_open_chunk * chunk_bytes);
            assert_eq!(history.len(), full_chunks * 256);
        });
    }

    #[test]
    fn the_list_of_chunks_shrinks_once_it_is_mostly_empty() {
        after_each_expired_chunk(|history, full_chunks| {
            let capacity = history.full_chunks.capacity();
            assert!(capacity <= 8 * full_chunks.max(2));
            if full_chunks >= 32 {
                assert_eq!(capacity, 256);
            }
        });
    }
}
