//! From a key to a fragment of a queue or topic.

use xxhash_rust::xxh3::xxh3_64;

use super::STACK_KEY_BYTES;

/// The fragment, of `count`, that holds a key's messages: the xxh3 of the key with ASCII letters
/// in lower case, scaled to the count. A count of zero is taken as one.
///
/// Azure does not publish its hash, so the fragment is not Azure's. That equal keys share one is.
pub fn fragment(key: &str, count: usize) -> usize {
    fragment_of_bytes(key.as_bytes(), count)
}

pub(crate) fn fragment_of_bytes(key: &[u8], count: usize) -> usize {
    let hash = if has_capitals(key) { hash_in_lower_case(key) } else { xxh3_64(key) };
    // The hash is taken as a fraction of 2^64, and multiplied by the count. That needs no division.
    ((u128::from(hash) * count as u128) >> u64::BITS) as usize
}

/// Tests whole blocks, so that each compiles to one vector comparison. The last block overlaps the
/// one before it, to cover the bytes that are left over.
///
/// ```text
/// key      ########################################
/// blocks   [      16      ][      16      ]
/// last                             [      16      ]
/// ```
fn has_capitals(key: &[u8]) -> bool {
    const BLOCK_BYTES: usize = 16;
    let Some(last_block) = key.last_chunk::<BLOCK_BYTES>() else {
        return has_capital(key.iter().copied().map(above_a));
    };
    // For each place in a block, the least distance above 'A' of the bytes in that place.
    let mut least = last_block.map(above_a);
    let (blocks, _) = key.as_chunks::<BLOCK_BYTES>();
    for block in blocks {
        least = std::array::from_fn(|place| least[place].min(above_a(block[place])));
    }
    has_capital(least.into_iter())
}

fn above_a(byte: u8) -> u8 {
    byte.wrapping_sub(b'A')
}

/// Unlike `any`, this does not stop early, which would take a branch for each byte.
fn has_capital(distances: impl Iterator<Item = u8>) -> bool {
    distances.fold(false, |found, distance| found | (distance <= above_a(b'Z')))
}

#[inline(never)]
fn hash_in_lower_case(key: &[u8]) -> u64 {
    if key.len() > STACK_KEY_BYTES {
        return xxh3_64(&key.to_ascii_lowercase());
    }
    let mut buffer = [0; STACK_KEY_BYTES];
    let lower_case = &mut buffer[..key.len()];
    lower_case.copy_from_slice(key);
    lower_case.make_ascii_lowercase();
    xxh3_64(lower_case)
}
