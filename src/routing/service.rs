//! How Event Hubs itself places a key, as one third party observed it.
//!
//! It hashes the key to one of 32,767 slots, and gives each partition a range of slots. The first
//! ranges take the slots that are left over, one each. With 10 slots and 4 partitions:
//!
//! ```text
//! slot        0 1 2   3 4 5   6 7   8 9
//! partition   └ 0 ┘   └ 1 ┘   └2┘   └3┘
//! ```

use super::STACK_KEY_BYTES;
use super::hashes::lookup3;

const SLOTS: usize = 32_767;

/// The partition, of `count`, for a key. The count must not be zero.
pub(super) fn partition(key: &[u8], count: usize) -> usize {
    let slot = hash_in_upper_case(key) as usize % SLOTS;
    partition_of_slot(slot, count)
}

/// Hashes the key as upper-case ASCII, with a `?` for each UTF-16 unit that is not ASCII.
fn hash_in_upper_case(key: &[u8]) -> u32 {
    if key.len() <= STACK_KEY_BYTES && key.is_ascii() {
        let mut buffer = [0; STACK_KEY_BYTES];
        let upper_case = &mut buffer[..key.len()];
        upper_case.copy_from_slice(key);
        upper_case.make_ascii_uppercase();
        return lookup3(upper_case);
    }
    let text = String::from_utf8_lossy(key);
    let upper_case: Vec<u8> = text.encode_utf16().map(to_upper_case_ascii).collect();
    lookup3(&upper_case)
}

fn to_upper_case_ascii(unit: u16) -> u8 {
    match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => byte.to_ascii_uppercase(),
        _ => b'?',
    }
}

fn partition_of_slot(slot: usize, count: usize) -> usize {
    let narrow_width = SLOTS / count;
    let wide_width = narrow_width + 1;
    let wide_ranges = SLOTS % count;
    let slots_in_wide_ranges = wide_ranges * wide_width;
    if slot < slots_in_wide_ranges {
        slot / wide_width
    } else {
        wide_ranges + (slot - slots_in_wide_ranges) / narrow_width
    }
}
