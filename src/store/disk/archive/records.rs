//! Format 2. The link that follows every value in the table, and the records that list what a pack
//! holds.

use crate::blob::Extent;
use crate::codec::{Codec, fields};
use crate::store::{Family, RecordKey};

/// Adds the link to a value. It is read from the end, so that a value starts as in format 1.
pub(super) fn put_link(link: Option<u64>, value: &mut Vec<u8>) {
    if let Some(id) = link {
        id.put(value);
    }
    link.is_some().put(value);
}

/// Parts a stored value into the value proper and its link.
pub(super) fn split_link(stored: &[u8]) -> Option<(&[u8], Option<u64>)> {
    match stored.split_last()? {
        (0, value) => Some((value, None)),
        (1, rest) => {
            let (value, id) = rest.split_last_chunk()?;
            Some((value, Some(u64::from_be_bytes(*id))))
        }
        _ => None,
    }
}

/// One extent of a listing. It starts where the one before it ends.
pub(super) struct ListedV2 {
    pub(super) blob: u64,
    first_item: u16,
    items: u16,
    pub(super) len: u32,
}

fields!(ListedV2 { blob, first_item, items, len });

impl ListedV2 {
    pub(super) fn new(blob: u64, extent: Extent) -> ListedV2 {
        ListedV2 { blob, first_item: extent.first_item, items: extent.items, len: extent.len }
    }

    pub(super) fn at(&self, pack: u32, offset: u32) -> Extent {
        Extent { pack, offset, len: self.len, first_item: self.first_item, items: self.items }
    }
}

/// What the keys of a pack's listings start with.
pub(super) fn pack_key(pack: u32) -> RecordKey {
    RecordKey::of(Family::Pack).and(pack)
}

/// The value is a list of [`ListedV2`], the first of which starts at `offset`.
pub(super) fn listing_key(pack: u32, offset: u32) -> RecordKey {
    pack_key(pack).and(offset)
}
