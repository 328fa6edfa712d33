//! The checksum that ends every stored value.
//!
//! redb's own checksums are not enough. It checks its pages only at opening, and gives a damaged
//! page a new checksum when it rewrites it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const CHECKSUM_BYTES: usize = 8;

fn checksum(key: &[u8], value: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(value, xxh3_64(key)).to_be_bytes()
}

/// The bytes to store under `key`: the value, and then the checksum.
pub(super) fn seal(key: &[u8], mut value: Vec<u8>) -> Vec<u8> {
    value.extend_from_slice(&checksum(key, &value));
    value
}

/// The value in the bytes stored under `key`, or `None` if the record is damaged.
pub(super) fn unseal<'a>(key: &[u8], stored: &'a [u8]) -> Option<&'a [u8]> {
    let (value, stored_checksum) = stored.split_last_chunk()?;
    (checksum(key, value) == *stored_checksum).then_some(value)
}
