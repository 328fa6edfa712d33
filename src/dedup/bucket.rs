//! One cache line of the hash table.
//!
//! ```text
//! ┌─────────────────────────┬──────────────────┬─────────────────────┐
//! │ 10 offsets of 4 bytes   │ newest spilled   │ 10 tags of 2 bytes  │  64 bytes
//! └─────────────────────────┴──────────────────┴─────────────────────┘
//! ```
//!
//! A slot is one offset with one tag. It is free if its offset is below `head`, the offset of the
//! oldest id that the history still holds.

pub(super) const SLOTS: usize = 10;

/// A position in the history, counted from the table's origin.
pub(super) type Offset = u32;
/// Sixteen bits of an id's hash, which rule out nearly every other id without reading it.
pub(super) type Tag = u16;

/// The alignment keeps a bucket within one cache line, so that a lookup misses the cache once.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(super) struct Bucket {
    offsets: [Offset; SLOTS],
    /// The newest offset that found this bucket full, and went on to the next.
    newest_spilled: Offset,
    tags: [Tag; SLOTS],
}

const _: () = assert!(size_of::<Bucket>() == 64, "a bucket is one cache line");

/// `has_tag` packs this many tags into the lanes of one `u64`.
const LANES: usize = 4;
const LOW_BIT_OF_EACH_LANE: u64 = 0x0001_0001_0001_0001;
const TOP_BIT_OF_EACH_LANE: u64 = 0x8000_8000_8000_8000;

impl Bucket {
    /// Whether any slot has the tag, even a free one. It tests four slots at once, with no branch.
    pub(super) fn has_tag(&self, tag: Tag) -> bool {
        // The last four overlap the middle four, since there are only ten.
        let matches = self.match_lanes(0, tag)
            | self.match_lanes(LANES, tag)
            | self.match_lanes(SLOTS - LANES, tag);
        matches & TOP_BIT_OF_EACH_LANE != 0
    }

    /// A word in which the top bit of some lane is set if, and only if, one of the four slots from
    /// `first_slot` has the tag.
    fn match_lanes(&self, first_slot: usize, tag: Tag) -> u64 {
        let mut tags = 0;
        for lane in 0..LANES {
            tags |= u64::from(self.tags[first_slot + lane]) << (lane * Tag::BITS as usize);
        }
        // The XOR turns a matching lane into zero, and zero is the only number that gains its top
        // bit when one is subtracted.
        let differences = tags ^ (u64::from(tag) * LOW_BIT_OF_EACH_LANE);
        differences.wrapping_sub(LOW_BIT_OF_EACH_LANE) & !differences
    }

    /// The offsets in the occupied slots that have the tag.
    pub(super) fn offsets_with_tag(&self, tag: Tag, head: Offset) -> impl Iterator<Item = Offset> {
        (0..SLOTS)
            .filter(move |slot| self.tags[*slot] == tag && self.offsets[*slot] >= head)
            .map(|slot| self.offsets[slot])
    }

    /// Takes a free slot for an id. Returns `false` if there is none.
    pub(super) fn try_add(&mut self, tag: Tag, offset: Offset, head: Offset) -> bool {
        let Some(slot) = self.free_slot(head) else { return false };
        self.tags[slot] = tag;
        self.offsets[slot] = offset;
        true
    }

    /// Newer ids are kept first, so the last slot is nearly always the one to give up, and then no
    /// search is needed.
    fn free_slot(&mut self, head: Offset) -> Option<usize> {
        const LAST_SLOT: usize = SLOTS - 1;
        if self.offsets[LAST_SLOT] < head {
            self.offsets.copy_within(..LAST_SLOT, 1);
            self.tags.copy_within(..LAST_SLOT, 1);
            return Some(0);
        }
        // Moving ids from an old table, while new ones arrive, leaves them out of order.
        self.offsets.iter().position(|offset| *offset < head)
    }

    /// Notes that an id found no free slot here.
    pub(super) fn note_spill(&mut self, offset: Offset) {
        self.newest_spilled = self.newest_spilled.max(offset);
    }

    /// Whether an id that spilled from here is still held, so that a search must go on.
    pub(super) fn has_spilled(&self, head: Offset) -> bool {
        self.newest_spilled >= head
    }

    /// Reads from the bucket, only so that the processor starts to load it into the cache.
    pub(super) fn prefetch(&self) {
        std::hint::black_box(self.newest_spilled);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oldest offset, 1, is in the middle. Each tag is 1,000 times its offset.
    const OFFSETS: [Offset; SLOTS] = [9, 8, 7, 1, 6, 5, 4, 3, 2, 10];

    fn full_bucket() -> Bucket {
        let mut bucket = Bucket::default();
        for offset in OFFSETS.into_iter().rev() {
            assert!(bucket.try_add(offset as Tag * 1000, offset, 1));
        }
        bucket
    }

    #[test]
    fn the_id_added_last_comes_first() {
        let bucket = full_bucket();
        assert_eq!(bucket.offsets, OFFSETS);
        assert_eq!(bucket.tags[0], 9000);
    }

    #[test]
    fn a_bucket_knows_exactly_its_tags() {
        let bucket = full_bucket();
        let known_tags = (0..=Tag::MAX).filter(|tag| bucket.has_tag(*tag));
        assert!(known_tags.eq((1..=10).map(|offset| offset * 1000)));
    }

    #[test]
    fn a_bucket_gives_up_only_expired_slots() {
        let mut bucket = full_bucket();
        assert!(!bucket.try_add(11, 11, 1));
        let head_past_the_oldest = 2;
        assert!(bucket.try_add(11, 11, head_past_the_oldest));
        assert!(!bucket.try_add(12, 12, head_past_the_oldest));
        assert_eq!(bucket.offsets, [9, 8, 7, 11, 6, 5, 4, 3, 2, 10]);
    }
}
