//! Format 2. The items of an extent, as bytes in a pack.
//!
//! ```text
//! length | length of the head | head | body | checksum | length
//! ```
//!
//! An item's length stands at both of its ends. If the first is damaged, the items after it are
//! still found, by walking back from the end of the extent.

use std::ops::Range;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::codec::{Codec, get_bytes, put_length};
use crate::random::derive;
use crate::store::Item;

const LENGTH_BYTES: usize = 4;
const CHECKSUM_BYTES: usize = 8;

/// It covers whose item this is, so that bytes which were written to the wrong place fail too.
fn checksum(blob: u64, position: u16, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(bytes, derive(blob, position.into())).to_be_bytes()
}

/// `position` counts the blob's items from zero.
pub(super) fn put_item(blob: u64, position: u16, item: &Item, out: &mut Vec<u8>) {
    let len = 3 * LENGTH_BYTES + item.head.len() + item.body.len() + CHECKSUM_BYTES;
    put_length(len, out);
    let checked_from = out.len();
    item.head.put(out);
    out.extend_from_slice(&item.body);
    out.extend_from_slice(&checksum(blob, position, &out[checked_from..]));
    put_length(len, out);
}

/// One answer for each position, which is `None` if that item is damaged.
pub(super) fn get_items(blob: u64, positions: Range<u16>, bytes: &Bytes) -> Vec<Option<Item>> {
    let mut rest = &bytes[..];
    let mut from_front = Vec::with_capacity(positions.len());
    let mut left = positions;
    while let Some(position) = left.clone().next()
        && let Some(framed) = take_first(&mut rest)
    {
        from_front.push(get_item(blob, position, framed, bytes));
        left.next();
    }
    let mut from_back = Vec::new();
    while let Some(position) = left.clone().next_back()
        && let Some(framed) = take_last(&mut rest)
    {
        from_back.push(get_item(blob, position, framed, bytes));
        left.next_back();
    }
    // If only a length was damaged, one item is left, and all of the bytes that are left are its.
    let between = left.map(|position| get_item(blob, position, rest, bytes));
    from_front.extend(between.chain(from_back.into_iter().rev()));
    from_front
}

fn take_first<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_be_bytes(*rest.first_chunk()?) as usize;
    rest.get(..len).filter(|framed| has_equal_ends(framed))?;
    rest.split_off(..len)
}

fn take_last<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_be_bytes(*rest.last_chunk()?) as usize;
    let start = rest.len().checked_sub(len)?;
    if !has_equal_ends(&rest[start..]) {
        return None;
    }
    rest.split_off(start..)
}

fn has_equal_ends(framed: &[u8]) -> bool {
    framed.len() > 2 * LENGTH_BYTES && framed.first_chunk::<LENGTH_BYTES>() == framed.last_chunk()
}

/// `framed` is a part of `extent`, which the item then shares.
fn get_item(blob: u64, position: u16, framed: &[u8], extent: &Bytes) -> Option<Item> {
    let inside = framed.get(LENGTH_BYTES..framed.len().checked_sub(LENGTH_BYTES)?)?;
    let (mut checked, stored_checksum) = inside.split_last_chunk()?;
    if checksum(blob, position, checked) != *stored_checksum {
        return None;
    }
    let head = get_bytes(&mut checked)?;
    Some(Item { head: extent.slice_ref(head), body: extent.slice_ref(checked) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent_of_five() -> Vec<u8> {
        let mut bytes = Vec::new();
        for position in 0..5 {
            let item = Item { head: "head".into(), body: vec![position as u8; 20].into() };
            put_item(7, position, &item, &mut bytes);
        }
        bytes
    }

    #[test]
    fn a_flipped_bit_costs_at_most_its_own_item() {
        let whole = extent_of_five();
        let item_len = whole.len() / 5;
        for bit in 0..whole.len() * 8 {
            let mut damaged = whole.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let items = get_items(7, 0..5, &damaged.into());
            assert_eq!(items.len(), 5);
            for (position, item) in items.into_iter().enumerate() {
                match item {
                    Some(item) => assert_eq!(item.body, vec![position as u8; 20]),
                    None => assert_eq!(position, bit / 8 / item_len),
                }
            }
        }
    }

    #[test]
    fn another_blobs_items_are_not_taken() {
        assert!(get_items(8, 0..5, &extent_of_five().into()).iter().all(Option::is_none));
    }
}
