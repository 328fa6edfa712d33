//! A hash table of positions in the history, whose slots free themselves.
//!
//! The top 32 bits of an id's hash choose its home bucket, and the low 16 are its tag. If the home
//! is full, the id spills into the next bucket that has room.
//!
//! A slot holds a position as a 32-bit offset from the table's origin, and is free whenever that
//! position is before the history's head. Zero is before every head, so zeroed memory is empty.
//! The table is replaced before its offsets run out, so they never wrap.
//!
//! ```text
//! position        origin          head                 newest
//!            ───────┼───────────────┼─────────────────────┼────>
//! offset          0 1 2 ...
//! its slot is    ───── free ───────>│<───── occupied ────>│
//! ```

use std::ops::Range;

use super::bucket::{Bucket, Offset, SLOTS, Tag};

/// The table is allocated and freed in segments of 32 KiB, so that neither makes a pause.
const SEGMENT_BUCKETS: usize = 512;
const MIN_BUCKETS: usize = 4;
/// A table of up to this many buckets is too small to be worth shrinking.
const NEVER_SHRUNK_BUCKETS: usize = 64;
/// A table shrinks once the ids are this many times fewer than it was made for.
const SHRINK_FACTOR: usize = 4;

/// How full a table runs, in percent of its slots.
struct Fill {
    when_new: usize,
    when_replaced: usize,
}

const SMALL_TABLE_FILL: Fill = Fill { when_new: 20, when_replaced: 45 };
const LARGE_TABLE_FILL: Fill = Fill { when_new: 56, when_replaced: 74 };
/// From this many ids up, memory matters more than the last nanosecond, and tables run fuller.
const LARGE_TABLE_IDS: usize = 200_000;
/// How much of a bucket one id fills.
const PERCENT_PER_ID: usize = 100 / SLOTS;

/// A table is replaced when the head is this far from its origin. The ids after the head, at most
/// 2^30, then still have offsets with room to spare. Tests use a short distance, so that they pass
/// it many times.
const MAX_HEAD_DISTANCE: u64 = if cfg!(test) { 6 << 10 } else { 9 << 28 };

type TableSegment = Box<[Bucket]>;

#[derive(Clone)]
pub(super) struct Table {
    /// A segment is empty until its first insert.
    segments: Vec<TableSegment>,
    bucket_count: usize,
    /// The position whose offset is 1.
    origin: u64,
    /// The numbers of ids for which this table is a good size.
    suited_ids: Range<usize>,
}

impl Default for Table {
    fn default() -> Table {
        Table::sized_for(0..0)
    }
}

impl Table {
    /// An empty table for the ids at those positions. It allocates nothing yet.
    pub(super) fn sized_for(held: Range<u64>) -> Table {
        let ids = (held.end - held.start) as usize;
        let fill = if ids >= LARGE_TABLE_IDS { LARGE_TABLE_FILL } else { SMALL_TABLE_FILL };
        let bucket_count = (ids * PERCENT_PER_ID).div_ceil(fill.when_new).max(MIN_BUCKETS);
        let fewest_ids = if bucket_count > NEVER_SHRUNK_BUCKETS { ids / SHRINK_FACTOR } else { 0 };
        let too_many_ids = bucket_count * fill.when_replaced / PERCENT_PER_ID;
        Table {
            segments: Vec::new(),
            bucket_count,
            origin: held.start,
            suited_ids: fewest_ids..too_many_ids,
        }
    }

    /// Whether the table can go on serving the ids at those positions.
    pub(super) fn suits(&self, held: Range<u64>) -> bool {
        let ids = (held.end - held.start) as usize;
        self.suited_ids.contains(&ids) && held.start - self.origin < MAX_HEAD_DISTANCE
    }

    /// The first position that would make the table too full.
    pub(super) fn too_full_at(&self, head: u64) -> u64 {
        head + self.suited_ids.end as u64
    }

    /// Offers each position from `head` on that may hold the id to `confirm`, until one does.
    pub(super) fn find<T>(
        &self,
        hash: u64,
        head: u64,
        confirm: impl Fn(u64) -> Option<T>,
    ) -> Option<T> {
        let tag = tag_of(hash);
        let head = self.offset_of(head);
        let mut index = self.home_of(hash);
        // Every bucket may have spilled, so the search is limited to one round.
        for _ in 0..self.bucket_count {
            // A bucket that is not allocated has held nothing, and has spilled nothing.
            let bucket = self.bucket(index)?;
            if bucket.has_tag(tag) {
                for offset in bucket.offsets_with_tag(tag, head) {
                    if let Some(found) = confirm(self.position_of(offset)) {
                        return Some(found);
                    }
                }
            }
            if !bucket.has_spilled(head) {
                break;
            }
            index = self.index_after(index);
        }
        None
    }

    /// Inserts an id if its home bucket alone shows that it is new, and has room for it. Tells
    /// whether it did.
    #[inline]
    pub(super) fn insert_if_plainly_new(&mut self, hash: u64, position: u64, head: u64) -> bool {
        let tag = tag_of(hash);
        let offset = self.offset_of(position);
        let head = self.offset_of(head);
        let Some(home) = self.bucket_mut(self.home_of(hash)) else {
            // Allocating is left to `insert`.
            return false;
        };
        !home.has_tag(tag) && !home.has_spilled(head) && home.try_add(tag, offset, head)
    }

    /// The caller replaces the table long before it is full, so a free slot is always found.
    pub(super) fn insert(&mut self, hash: u64, position: u64, head: u64) {
        let tag = tag_of(hash);
        let offset = self.offset_of(position);
        let head = self.offset_of(head);
        let mut index = self.home_of(hash);
        loop {
            let bucket = self.allocated_bucket(index);
            if bucket.try_add(tag, offset, head) {
                return;
            }
            bucket.note_spill(offset);
            index = self.index_after(index);
        }
    }

    /// Starts loading a bucket that an insert is about to need.
    pub(super) fn prefetch(&self, hash: u64) {
        if let Some(home) = self.bucket(self.home_of(hash)) {
            home.prefetch();
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.segments)
    }

    fn offset_of(&self, position: u64) -> Offset {
        (position - self.origin + 1) as Offset
    }

    fn position_of(&self, offset: Offset) -> u64 {
        self.origin + u64::from(offset) - 1
    }

    /// Takes the top half of the hash as a fraction of the buckets, which needs no division.
    fn home_of(&self, hash: u64) -> usize {
        (((hash >> 32) * self.bucket_count as u64) >> 32) as usize
    }

    fn index_after(&self, index: usize) -> usize {
        if index + 1 == self.bucket_count { 0 } else { index + 1 }
    }

    /// Returns `None` if the bucket's segment is not allocated.
    fn bucket(&self, index: usize) -> Option<&Bucket> {
        self.segments.get(index / SEGMENT_BUCKETS)?.get(index % SEGMENT_BUCKETS)
    }

    fn bucket_mut(&mut self, index: usize) -> Option<&mut Bucket> {
        self.segments.get_mut(index / SEGMENT_BUCKETS)?.get_mut(index % SEGMENT_BUCKETS)
    }

    fn allocated_bucket(&mut self, index: usize) -> &mut Bucket {
        if self.bucket(index).is_none() {
            self.allocate_segment(index / SEGMENT_BUCKETS);
        }
        self.bucket_mut(index).expect("its segment is allocated")
    }

    fn allocate_segment(&mut self, segment: usize) {
        self.segments
            .resize_with(self.bucket_count.div_ceil(SEGMENT_BUCKETS), TableSegment::default);
        // The last segment may be short.
        let buckets = SEGMENT_BUCKETS.min(self.bucket_count - segment * SEGMENT_BUCKETS);
        self.segments[segment] = vec![Bucket::default(); buckets].into();
    }
}

fn tag_of(hash: u64) -> Tag {
    hash as Tag
}

/// The segments of tables that are no longer searched, to be freed one at a time.
#[derive(Clone, Default)]
pub(super) struct RetiredSegments {
    segments: Vec<TableSegment>,
}

impl RetiredSegments {
    /// Takes all of the table's segments, which leaves the table empty.
    pub(super) fn take_from(&mut self, table: &mut Table) {
        self.segments.extend(std::mem::take(&mut table.segments));
    }

    /// Frees one segment, and with the last one the list too.
    pub(super) fn free_one(&mut self) {
        self.segments.pop();
        if self.segments.is_empty() {
            self.segments = Vec::new();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.segments)
    }
}

fn heap_bytes(segments: &[TableSegment]) -> usize {
    let buckets: usize = segments.iter().map(|segment| segment.len()).sum();
    size_of_val(segments) + buckets * size_of::<Bucket>()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A hash whose home is the last bucket, so that spilling wraps round.
    const LAST_HASH: u64 = u64::MAX;
    const POINTER_BYTES: usize = size_of::<TableSegment>();
    const BUCKET_BYTES: usize = size_of::<Bucket>();

    /// The positions 50 to 74, all with one hash. They need three buckets.
    fn table_of_collisions() -> Table {
        let mut table = Table::sized_for(50..50);
        for position in 50..75 {
            table.insert(LAST_HASH, position, 50);
        }
        table
    }

    #[test]
    fn colliding_ids_are_found_for_exactly_as_long_as_they_live() {
        let table = table_of_collisions();
        for head in 50..=75 {
            for wanted in 40..80 {
                let found =
                    table.find(LAST_HASH, head, |offered| (offered == wanted).then_some(()));
                assert_eq!(found.is_some(), (head..75).contains(&wanted));
            }
        }
    }

    #[test]
    fn no_id_is_plainly_new_while_one_that_spilled_from_its_home_lives() {
        let hash_with_another_tag = LAST_HASH - 1;
        for head in 50..=75 {
            let mut table = table_of_collisions();
            assert_eq!(table.insert_if_plainly_new(hash_with_another_tag, 75, head), head == 75);
        }
    }

    #[test]
    fn no_id_is_plainly_new_if_its_home_has_its_tag() {
        for head in 50..=75 {
            assert!(!table_of_collisions().insert_if_plainly_new(LAST_HASH, 75, head));
        }
    }

    #[test]
    fn a_table_suits_a_range_of_sizes() {
        let suited_ids = |ids| Table::sized_for(0..ids).suited_ids;
        assert_eq!(suited_ids(0), 0..18);
        assert_eq!(suited_ids(128), 0..288);
        assert_eq!(suited_ids(129), 32..292);
        assert_eq!(suited_ids(280_000), 70_000..370_000);
        assert_eq!(Table::sized_for(7..7).too_full_at(100), 118);
    }

    #[test]
    fn a_table_suits_only_so_far_from_its_origin() {
        let table = Table::sized_for(7..7);
        assert!(table.suits(6150..6150));
        assert!(!table.suits(6151..6151));
    }

    #[test]
    fn segments_are_allocated_on_use() {
        let mut table = Table::sized_for(0..1200);
        assert_eq!(table.heap_bytes(), 0);
        table.insert(LAST_HASH, 0, 0);
        assert_eq!(table.heap_bytes(), 2 * POINTER_BYTES + (600 - SEGMENT_BUCKETS) * BUCKET_BYTES);
    }

    #[test]
    fn retired_segments_are_freed_one_at_a_time() {
        let mut table = Table::sized_for(0..1200);
        table.insert(LAST_HASH, 0, 0);
        table.insert(0, 1, 0);

        let mut retired = RetiredSegments::default();
        retired.take_from(&mut table);
        assert_eq!(table.heap_bytes(), 0);
        assert_eq!(retired.heap_bytes(), 2 * POINTER_BYTES + 600 * BUCKET_BYTES);

        retired.free_one();
        assert!(!retired.is_empty());
        assert_eq!(retired.heap_bytes(), POINTER_BYTES + SEGMENT_BUCKETS * BUCKET_BYTES);

        retired.free_one();
        assert!(retired.is_empty());
        assert_eq!(retired.segments.capacity(), 0);
    }
}
