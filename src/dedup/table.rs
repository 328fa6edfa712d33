//! A hash table of positions in the history, whose slots free themselves.
//!
//! A slot holds a position as a 32-bit offset from the table's origin, and is free whenever that
//! position is before the history's head. Zero is before every head, so zeroed memory is empty.
//! The table is replaced before its offsets run out, so they never wrap.

use std::ops::Range;

const SLOTS: usize = 10;
/// The table is allocated and freed in pieces of 32 KiB, so that neither makes a pause.
const SEGMENT_BUCKETS: usize = 512;
/// From here up, memory matters more than the last nanosecond, and tables run fuller.
const LARGE: usize = 200_000;
/// Tests use a short reach, so that they pass it many times.
const REACH: u64 = if cfg!(test) { 1 << 13 } else { 3 << 30 };

/// One cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Bucket {
    offsets: [u32; SLOTS],
    /// The newest offset that found this bucket full. While it is live, searches go on.
    spilled: u32,
    tags: [u16; SLOTS],
}

impl Bucket {
    /// Compares every tag without branching, which compiles to vector instructions.
    #[inline]
    fn has_tag(&self, tag: u16) -> bool {
        self.tags.iter().fold(false, |any, own| any | (*own == tag))
    }

    #[inline]
    fn free_slot(&self, head: u32) -> Option<usize> {
        let free = self.offsets.iter().enumerate();
        let free =
            free.fold(0_u32, |mask, (slot, offset)| mask | u32::from(*offset < head) << slot);
        (free != 0).then(|| free.trailing_zeros() as usize)
    }
}

#[derive(Clone)]
pub(super) struct Table {
    /// A segment is empty until its first insert.
    segments: Vec<Box<[Bucket]>>,
    buckets: usize,
    /// The position whose offset is 1.
    origin: u64,
    /// The numbers of live ids for which this table is a good size.
    suited: Range<usize>,
}

impl Default for Table {
    fn default() -> Table {
        Table::sized_for(0..0)
    }
}

impl Table {
    pub(super) fn sized_for(live: Range<u64>) -> Table {
        let ids = (live.end - live.start) as usize;
        let (first_percent, last_percent) = if ids >= LARGE { (56, 74) } else { (20, 45) };
        let buckets = (ids * (100 / SLOTS)).div_ceil(first_percent).max(4);
        let fewest = if buckets > 64 { ids / 4 } else { 0 };
        let suited = fewest..buckets * last_percent / (100 / SLOTS);
        Table { segments: Vec::new(), buckets, origin: live.start, suited }
    }

    #[inline]
    pub(super) fn suits(&self, live: Range<u64>) -> bool {
        self.suited.contains(&((live.end - live.start) as usize))
            && live.start - self.origin < REACH - (REACH >> 2)
    }

    #[inline]
    fn offset(&self, position: u64) -> u32 {
        (position - self.origin + 1) as u32
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets as u64) >> 32) as usize
    }

    #[inline]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.buckets { 0 } else { index + 1 }
    }

    #[inline]
    fn bucket(&self, index: usize) -> Option<&Bucket> {
        self.segments.get(index / SEGMENT_BUCKETS)?.get(index % SEGMENT_BUCKETS)
    }

    /// Offers each live position that may hold the id to `confirm`, until one does.
    #[inline]
    pub(super) fn find<T>(
        &self,
        hash: u64,
        head: u64,
        confirm: impl Fn(u64) -> Option<T>,
    ) -> Option<T> {
        let (tag, head) = (hash as u16, self.offset(head));
        let mut index = self.home(hash);
        for _ in 0..self.buckets {
            let bucket = self.bucket(index)?;
            if bucket.has_tag(tag) {
                let slots = bucket.tags.iter().zip(bucket.offsets);
                let mut live = slots.filter(|(own, offset)| **own == tag && *offset >= head);
                let found =
                    live.find_map(|(_, offset)| confirm(self.origin + u64::from(offset) - 1));
                if found.is_some() {
                    return found;
                }
            }
            if bucket.spilled < head {
                break;
            }
            index = self.after(index);
        }
        None
    }

    /// Starts loading a bucket that an insert is about to need.
    #[inline]
    pub(super) fn touch(&self, hash: u64) {
        std::hint::black_box(self.bucket(self.home(hash)).map(|bucket| bucket.spilled));
    }

    /// The caller replaces the table long before it is full, so a free slot is always found.
    #[inline]
    pub(super) fn insert(&mut self, hash: u64, position: u64, head: u64) {
        let (offset, head) = (self.offset(position), self.offset(head));
        let mut index = self.home(hash);
        loop {
            if self.bucket(index).is_none() {
                self.allocate(index / SEGMENT_BUCKETS);
            }
            let bucket = &mut self.segments[index / SEGMENT_BUCKETS][index % SEGMENT_BUCKETS];
            if let Some(slot) = bucket.free_slot(head) {
                bucket.offsets[slot] = offset;
                bucket.tags[slot] = hash as u16;
                return;
            }
            bucket.spilled = bucket.spilled.max(offset);
            index = self.after(index);
        }
    }

    #[cold]
    fn allocate(&mut self, segment: usize) {
        self.segments.resize_with(self.buckets.div_ceil(SEGMENT_BUCKETS), Box::default);
        let buckets = SEGMENT_BUCKETS.min(self.buckets - segment * SEGMENT_BUCKETS);
        self.segments[segment] = vec![Bucket::default(); buckets].into();
    }

    /// Frees one segment of a table that is no longer searched.
    pub(super) fn free_some(&mut self) {
        self.segments.pop();
        if self.segments.is_empty() {
            self.segments = Vec::new();
        }
    }

    #[inline]
    pub(super) fn is_freed(&self) -> bool {
        self.segments.is_empty()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let buckets: usize = self.segments.iter().map(|segment| segment.len()).sum();
        buckets * size_of::<Bucket>() + self.segments.capacity() * size_of::<Box<[Bucket]>>()
    }
}
