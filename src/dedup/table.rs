//! A hash table of positions in the history, whose slots free themselves.
//!
//! A slot holds a position as a 32-bit offset from the table's origin, and is free whenever that
//! position is before the history's head. Zero is before every head, so zeroed memory is empty.
//! The table is replaced before its offsets run out, so they never wrap.

use std::ops::Range;

use crate::error::rarely;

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
    /// Tests four tags to a word: subtracting one from a lane of zeros sets its top bit.
    fn has_tag(&self, tag: u16) -> bool {
        const LANES: u64 = 0x0001_0001_0001_0001;
        let zeros = |at: usize| {
            let word =
                (0..4).fold(0, |word, lane| word | u64::from(self.tags[at + lane]) << (16 * lane));
            let difference = word ^ (u64::from(tag) * LANES);
            difference.wrapping_sub(LANES) & !difference
        };
        (zeros(0) | zeros(4) | zeros(SLOTS - 4)) & LANES << 15 != 0
    }

    /// Newer ids come first, so the last slot is nearly always the one to give up.
    fn add(&mut self, tag: u16, offset: u32, head: u32) -> bool {
        let slot = if self.offsets[SLOTS - 1] < head {
            self.offsets.copy_within(..SLOTS - 1, 1);
            self.tags.copy_within(..SLOTS - 1, 1);
            Some(0)
        } else {
            self.offsets.iter().position(|own| *own < head)
        };
        slot.map(|slot| (self.tags[slot], self.offsets[slot]) = (tag, offset)).is_some()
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

    pub(super) fn suits(&self, live: Range<u64>) -> bool {
        self.suited.contains(&((live.end - live.start) as usize))
            && live.start - self.origin < REACH - (REACH >> 2)
    }

    /// The first position that would make the table too full.
    pub(super) fn limit(&self, head: u64) -> u64 {
        head + self.suited.end as u64
    }

    fn offset(&self, position: u64) -> u32 {
        (position - self.origin + 1) as u32
    }

    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets as u64) >> 32) as usize
    }

    fn after(&self, index: usize) -> usize {
        if index + 1 == self.buckets { 0 } else { index + 1 }
    }

    fn bucket(&self, index: usize) -> Option<&Bucket> {
        self.segments.get(index / SEGMENT_BUCKETS)?.get(index % SEGMENT_BUCKETS)
    }

    /// Offers each live position that may hold the id to `confirm`, until one does.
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
                let found = rarely(|| {
                    let slots = bucket.tags.iter().zip(&bucket.offsets);
                    let mut live = slots.filter(|(own, offset)| **own == tag && **offset >= head);
                    live.find_map(|(_, offset)| confirm(self.origin + u64::from(*offset) - 1))
                });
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

    /// Inserts if the home bucket alone shows that the id is new, and has room for it.
    pub(super) fn insert_if_plainly_new(&mut self, hash: u64, position: u64, head: u64) -> bool {
        let (offset, head, index) = (self.offset(position), self.offset(head), self.home(hash));
        let segment = self.segments.get_mut(index / SEGMENT_BUCKETS);
        let Some(bucket) = segment.and_then(|own| own.get_mut(index % SEGMENT_BUCKETS)) else {
            return false;
        };
        let tag = hash as u16;
        !bucket.has_tag(tag) && bucket.spilled < head && bucket.add(tag, offset, head)
    }

    /// Starts loading a bucket that an insert is about to need.
    pub(super) fn touch(&self, hash: u64) {
        std::hint::black_box(self.bucket(self.home(hash)).map(|bucket| bucket.spilled));
    }

    /// The caller replaces the table long before it is full, so a free slot is always found.
    pub(super) fn insert(&mut self, hash: u64, position: u64, head: u64) {
        let (offset, head) = (self.offset(position), self.offset(head));
        let mut index = self.home(hash);
        loop {
            if self.bucket(index).is_none() {
                self.allocate(index / SEGMENT_BUCKETS);
            }
            let bucket = &mut self.segments[index / SEGMENT_BUCKETS][index % SEGMENT_BUCKETS];
            if bucket.add(hash as u16, offset, head) {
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

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.segments)
    }
}

/// Segments of tables that are no longer searched, to be freed one at a time.
#[derive(Clone, Default)]
pub(super) struct Scrap(Vec<Box<[Bucket]>>);

impl Scrap {
    pub(super) fn take_apart(&mut self, table: &mut Table) {
        self.0.extend(std::mem::take(&mut table.segments));
    }

    pub(super) fn free_some(&mut self) {
        if self.0.pop().is_some() && self.0.is_empty() {
            self.0 = Vec::new();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

fn heap_bytes(segments: &[Box<[Bucket]>]) -> usize {
    size_of_val(segments) + segments.iter().map(|segment| size_of_val(&**segment)).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_knows_exactly_its_tags_and_gives_up_only_expired_slots() {
        let mut bucket = Bucket::default();
        for offset in [9, 8, 7, 1, 6, 5, 4, 3, 2, 10].into_iter().rev() {
            assert!(bucket.add(offset as u16 * 1000, offset, 1));
        }
        assert_eq!(bucket.tags[0], 9000, "the newest comes first");
        assert!((0..=u16::MAX).filter(|tag| bucket.has_tag(*tag)).eq((1..=10).map(|n| n * 1000)));
        assert!(!bucket.add(11, 11, 1));
        assert!(bucket.add(11, 11, 2) && !bucket.add(12, 12, 2));
        assert_eq!(bucket.offsets, [9, 8, 7, 11, 6, 5, 4, 3, 2, 10]);
    }

    /// Its home is the last bucket, so that spilling wraps round.
    const HASH: u64 = u64::MAX;

    #[test]
    fn colliding_ids_are_found_for_exactly_as_long_as_they_live() {
        let mut table = Table::sized_for(50..50);
        (50..75).for_each(|position| table.insert(HASH, position, 50));
        for head in 50..=75 {
            let is_found =
                |at: &u64| table.find(HASH, head, |own| (own == *at).then_some(())).is_some();
            assert!((40..80).filter(is_found).eq(head..75));
            // While a spilled id lives, the home bucket alone proves nothing.
            assert_eq!(table.clone().insert_if_plainly_new(HASH - 1, 75, head), head == 75);
            assert!(!table.clone().insert_if_plainly_new(HASH, 75, head));
        }
    }

    #[test]
    fn a_table_suits_a_range_of_sizes_and_only_so_far_from_its_origin() {
        let suited = |ids| Table::sized_for(0..ids).suited;
        assert_eq!([0, 128, 129, 280_000].map(suited), [0..18, 0..288, 32..292, 70_000..370_000]);
        let table = Table::sized_for(7..7);
        assert_eq!(table.limit(100), 118);
        assert_eq!([6150, 6151].map(|head| table.suits(head..head)), [true, false]);
    }

    #[test]
    fn segments_are_allocated_on_use_and_freed_one_at_a_time() {
        let (mut table, mut scrap) = (Table::sized_for(0..1200), Scrap::default());
        table.insert(HASH, 0, 0);
        assert_eq!(table.heap_bytes(), 2 * 16 + (600 - SEGMENT_BUCKETS) * 64);
        table.insert(0, 1, 0);
        scrap.take_apart(&mut table);
        assert_eq!((table.heap_bytes(), scrap.heap_bytes()), (0, 2 * 16 + 600 * 64));
        scrap.free_some();
        assert_eq!((scrap.is_empty(), scrap.heap_bytes()), (false, 16 + SEGMENT_BUCKETS * 64));
        scrap.free_some();
        assert_eq!((scrap.is_empty(), scrap.0.capacity()), (true, 0));
    }
}
