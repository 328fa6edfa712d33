//! Writing the batches that a fetch returns.

use std::ops::Range;

use bytes::{BufMut, Bytes};

use super::{LOG_APPEND_TIME, MAGIC, NULL_LENGTH, UNCOMPRESSED, seal};
use crate::hub::kafka::ConsumerRecord;
use crate::hub::kafka::endpoint::TimestampType;
use crate::time::to_unix_millis;
use crate::wire::kafka::varint::put_signed;

/// A record starts a new batch if compaction has left it this far from the one before. That keeps
/// a batch's offsets within the 32 bits that its header has for them.
const MAX_OFFSET_STEP: i64 = 256;

/// A batch that has the broker's time has only one, so each run of equal times is a batch.
pub(in crate::wire::kafka) fn write_records(
    records: &[ConsumerRecord],
    timestamp_type: TimestampType,
) -> Bytes {
    let attributes = match timestamp_type {
        TimestampType::CreateTime => UNCOMPRESSED,
        TimestampType::LogAppendTime => UNCOMPRESSED | LOG_APPEND_TIME,
    };
    let mut out = Vec::new();
    for run in records.chunk_by(share_a_batch) {
        let first_offset = run[0].offset();
        let last_offset = run[run.len() - 1].offset();
        put_batch(first_offset..last_offset + 1, run, attributes, &mut out);
    }
    out.into()
}

fn share_a_batch(record: &ConsumerRecord, next: &ConsumerRecord) -> bool {
    record.timestamp() == next.timestamp() && next.offset() - record.offset() < MAX_OFFSET_STEP
}

/// A batch without records, which moves its reader past the offsets, or as many as it can span.
pub(in crate::wire::kafka) fn write_gap(offsets: Range<i64>) -> Bytes {
    let end = offsets.end.min(offsets.start + i64::from(i32::MAX));
    let mut out = Vec::new();
    put_batch(offsets.start..end, &[], UNCOMPRESSED, &mut out);
    out.into()
}

/// The records must all have the same time.
fn put_batch(offsets: Range<i64>, records: &[ConsumerRecord], attributes: u16, out: &mut Vec<u8>) {
    let batch_start = out.len();
    let millis = records.first().map_or(-1, |record| to_unix_millis(record.timestamp()));
    let last_offset_delta = offsets.end - 1 - offsets.start;
    out.put_i64(offsets.start);
    out.put_u32(0); // the length, which `seal` fills in
    out.put_i32(-1); // no leader epoch
    out.put_u8(MAGIC);
    out.put_u32(0); // the checksum, which `seal` fills in
    out.put_u16(attributes);
    out.put_i32(last_offset_delta as i32);
    out.put_i64(millis); // the base time
    out.put_i64(millis); // the highest time
    out.put_i64(-1); // no producer id
    out.put_i16(-1); // no producer epoch
    out.put_i32(-1); // no base sequence
    out.put_u32(records.len() as u32);
    for record in records {
        put_record(record, offsets.start, out);
    }
    seal(&mut out[batch_start..]);
}

fn put_record(record: &ConsumerRecord, base_offset: i64, out: &mut Vec<u8>) {
    let mut fields = Vec::new();
    fields.put_u8(0); // no attributes
    put_signed(0, &mut fields); // its time is the batch's
    put_signed(record.offset() - base_offset, &mut fields);
    put_nullable_bytes(record.key(), &mut fields);
    put_nullable_bytes(record.value(), &mut fields);
    put_signed(record.headers().count() as i64, &mut fields);
    for (name, value) in record.headers() {
        put_slice(name.as_bytes(), &mut fields);
        put_nullable_bytes(value, &mut fields);
    }
    put_slice(&fields, out);
}

fn put_nullable_bytes(bytes: Option<&Bytes>, out: &mut Vec<u8>) {
    match bytes {
        Some(bytes) => put_slice(bytes, out),
        None => put_signed(NULL_LENGTH, out),
    }
}

fn put_slice(bytes: &[u8], out: &mut Vec<u8>) {
    put_signed(bytes.len() as i64, out);
    out.put_slice(bytes);
}
