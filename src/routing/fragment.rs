//! From a key to a fragment of a queue or topic, and from a sequence number back to it.

use xxhash_rust::xxh3::xxh3_64;

/// A sequence number counts within its fragment in the low 48 bits.
const COUNTER_BITS: u32 = 48;

/// The fragment, of `count`, that holds a key's messages: the xxh3 of the key with ASCII letters
/// in lower case, scaled to the count. A count of zero is taken as one.
///
/// Azure does not publish its hash, so the fragment is not Azure's. That equal keys share one is.
#[inline]
pub fn fragment(key: &str, count: usize) -> usize {
    fragment_of_bytes(key.as_bytes(), count)
}

#[inline]
pub(crate) fn fragment_of_bytes(key: &[u8], count: usize) -> usize {
    let hash = if has_capitals(key) { hash_folded(key) } else { xxh3_64(key) };
    ((u128::from(hash) * count as u128) >> 64) as usize
}

/// Tests whole blocks, the last overlapping, so that each compiles to one vector comparison.
#[inline]
fn has_capitals(key: &[u8]) -> bool {
    let any = |bytes: &[u8]| bytes.iter().fold(false, |any, byte| any | byte.is_ascii_uppercase());
    match key.last_chunk::<16>() {
        Some(last) => key.as_chunks::<16>().0.iter().fold(any(last), |all, block| all | any(block)),
        None => any(key),
    }
}

fn hash_folded(key: &[u8]) -> u64 {
    let mut buffer = [0; 128];
    let Some(folded) = buffer.get_mut(..key.len()) else {
        return xxh3_64(&key.to_ascii_lowercase());
    };
    folded.copy_from_slice(key);
    folded.make_ascii_lowercase();
    xxh3_64(folded)
}

/// The fragment that gave out a sequence number, or `None` if the entity is not partitioned.
#[inline]
pub fn fragment_of_sequence_number(sequence_number: i64) -> Option<usize> {
    usize::try_from(sequence_number >> COUNTER_BITS).ok()?.checked_sub(1)
}

/// The top bits hold the fragment plus one, so that no partitioned number looks unpartitioned.
pub(crate) fn first_sequence_number(fragment: Option<usize>) -> u64 {
    (fragment.map_or(0, |index| index as u64 + 1) << COUNTER_BITS) + 1
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_start_at_one_under_their_fragment() {
        let first = [None, Some(0), Some(2)].map(super::first_sequence_number);
        assert_eq!(first, [1, 1 << 48 | 1, 3 << 48 | 1]);
    }
}
