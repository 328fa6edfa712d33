//! Record batches. The record type of `kafka-protocol` would merge headers that have the same name.
//!
//! This file has the layout of a batch's header.

mod reading;
mod writing;

use bytes::BufMut;
pub(super) use reading::BatchReader;
pub(super) use writing::{write_gap, write_records};

/// The version of the record format, which Kafka has had since 0.11.
const MAGIC: u8 = 2;

// Where the header's fields start.
const LENGTH_AT: usize = 8;
/// The length counts the bytes from here on.
const LEADER_EPOCH_AT: usize = 12;
const MAGIC_AT: usize = 16;
const CHECKSUM_AT: usize = 17;
/// The checksum covers the bytes from here on.
const ATTRIBUTES_AT: usize = 21;
const HEADER_BYTES: usize = 61;

// The bits of the attributes.
const COMPRESSION_MASK: u16 = 0b111;
const UNCOMPRESSED: u16 = 0;
const GZIP: u16 = 1;
const LOG_APPEND_TIME: u16 = 1 << 3;
const TRANSACTIONAL: u16 = 1 << 4;
const CONTROL: u16 = 1 << 5;

/// The length that stands for a null key or value.
const NULL_LENGTH: i64 = -1;

fn checksum_of(batch: &[u8]) -> u32 {
    crc32c::crc32c(&batch[ATTRIBUTES_AT..])
}

/// Fills in the length and the checksum.
fn seal(batch: &mut [u8]) {
    let length = batch.len() - LEADER_EPOCH_AT;
    let checksum = checksum_of(batch);
    (&mut batch[LENGTH_AT..]).put_u32(length as u32);
    (&mut batch[CHECKSUM_AT..]).put_u32(checksum);
}

/// Any bytes as the records of a batch whose header and checksum are right.
#[cfg(any(test, hearthbus_fuzz))]
pub(super) fn sealed(record_count: u8, compression: u8, records: &[u8]) -> Vec<u8> {
    let mut batch = vec![0; HEADER_BYTES];
    batch[MAGIC_AT] = MAGIC;
    // Both numbers are big-endian, and these are their last bytes.
    batch[ATTRIBUTES_AT + 1] = compression;
    batch[HEADER_BYTES - 1] = record_count;
    batch.extend(records);
    seal(&mut batch);
    batch
}
