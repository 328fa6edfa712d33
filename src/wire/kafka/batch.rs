//! Record batches. The library's own record type would merge headers that have the same name.

use std::io::Read;
use std::ops::Range;

use bytes::{Buf, BufMut, Bytes};
use flate2::read::MultiGzDecoder;

use super::peer::no_transactions;
use crate::error::{Error, Result, ensure, error};
use crate::hub::kafka::endpoint::Numbering;
use crate::hub::kafka::{ConsumerRecord, Record};
use crate::message::check_size;
use crate::time::{from_signed_nanos, signed_nanos};

const MAGIC: u8 = 2;
/// Where the length, the magic byte, the checksum, the attributes and the records start.
const LENGTH_AT: usize = 8;
const MAGIC_AT: usize = 16;
const CHECKSUM_AT: usize = 17;
const ATTRIBUTES_AT: usize = 21;
const RECORDS_AT: usize = 61;

const COMPRESSION: u16 = 0b111;
const GZIP: u16 = 1;
const APPEND_TIME: u16 = 1 << 3;
const TRANSACTIONAL: u16 = 0x10;
const CONTROL: u16 = 0x20;

pub(super) struct Limits {
    pub(super) batch_bytes: usize,
    pub(super) takes_gzip: bool,
    /// What the request may yet inflate to.
    pub(super) inflated_bytes_left: usize,
    /// The records and headers that it may yet have. Each takes far more room once it is read.
    pub(super) items_left: usize,
}

pub(super) const MAX_ITEMS: usize = 500_000;

fn corrupt(why: &str) -> Error {
    error!(Argument / CorruptMessage, "the batch is corrupt: {why}")
}

/// A request has exactly one batch for a partition.
pub(super) fn read(batch: &[u8], limits: &mut Limits) -> Result<(Vec<Record>, Option<Numbering>)> {
    ensure!(
        batch.get(MAGIC_AT).is_none_or(|magic| *magic == MAGIC),
        Argument / UnsupportedForMessageFormat,
        "only the record format of Kafka 0.11 and later is taken"
    );
    let (head, records) =
        batch.split_at_checked(RECORDS_AT).ok_or_else(|| corrupt("it has no whole header"))?;
    let stated_size = (&head[LENGTH_AT..]).get_u32() as usize + LENGTH_AT + 4;
    if stated_size > batch.len() || stated_size < RECORDS_AT {
        return Err(corrupt("its length is not that of the partition's data"));
    }
    // Clients retry a corrupt batch, so one that can never be taken has another code.
    ensure!(
        stated_size == batch.len(),
        Argument / InvalidRecord,
        "a partition's data must be one batch"
    );
    if (&head[CHECKSUM_AT..]).get_u32() != crc32c::crc32c(&batch[ATTRIBUTES_AT..]) {
        return Err(corrupt("its checksum is wrong"));
    }
    let mut head = &head[ATTRIBUTES_AT..];
    let (attributes, _last_offset, base_time, _last_time) =
        (head.get_u16(), head.get_i32(), head.get_i64(), head.get_i64());
    let (producer, epoch, first, count) =
        (head.get_i64(), head.get_i16(), head.get_i32(), head.get_u32());
    ensure!(count > 0, Argument / InvalidRecord, "a batch must have a record");
    ensure!(
        attributes & CONTROL == 0,
        Argument / InvalidRecord,
        "only a broker writes control records"
    );
    if attributes & TRANSACTIONAL != 0 {
        return Err(no_transactions());
    }
    let inflated = inflate(attributes & COMPRESSION, records, limits)?;
    let mut rest = inflated.as_deref().unwrap_or(records);
    check_size("batch", rest.len(), limits.batch_bytes)?;
    let records: Option<Vec<Record>> =
        (0..count).map(|_| get_record(&mut rest, base_time, &mut limits.items_left)).collect();
    ensure!(
        records.is_some() || limits.items_left > 0,
        MessageSizeExceeded / MessageTooLarge,
        "a request may have {MAX_ITEMS} records and headers"
    );
    let records = records.filter(|_| rest.is_empty());
    let records =
        records.ok_or_else(|| corrupt("its records are malformed, or not as many as it says"))?;
    ensure!(
        producer < 0 || first >= 0,
        Argument / InvalidRecord,
        "an idempotent producer must number its records"
    );
    Ok((records, (producer >= 0).then_some((producer, epoch, first as u32))))
}

fn inflate(compression: u16, records: &[u8], limits: &mut Limits) -> Result<Option<Vec<u8>>> {
    if compression == 0 {
        return Ok(None);
    }
    ensure!(
        compression == GZIP && limits.takes_gzip,
        Argument / UnsupportedForMessageFormat,
        "the only compression is gzip, and only above the Standard tier"
    );
    let (most, mut inflated) = (limits.batch_bytes.min(limits.inflated_bytes_left), Vec::new());
    let read = MultiGzDecoder::new(records).take(most as u64 + 1).read_to_end(&mut inflated);
    limits.inflated_bytes_left = limits.inflated_bytes_left.saturating_sub(inflated.len());
    read.map_err(|_| corrupt("it is not valid gzip"))?;
    ensure!(
        inflated.len() <= most,
        MessageSizeExceeded / MessageTooLarge,
        "the batch inflates to more than {most} bytes"
    );
    Ok(Some(inflated))
}

fn get_record(input: &mut &[u8], base_time: i64, items_left: &mut usize) -> Option<Record> {
    let input = &mut get_slice(input)??;
    let (_attributes, delay, _offset) =
        (input.try_get_u8().ok()?, get_signed(input)?, get_signed(input)?);
    // Copied, so that one stored record does not keep its whole request alive.
    let get_bytes = |input: &mut &[u8]| Some(get_slice(input)?.map(Bytes::copy_from_slice));
    let (key, value, count) = (get_bytes(input)?, get_bytes(input)?, get_signed(input)?);
    // No more headers than bytes can be there, so a corrupt count is not taken for a large one.
    let count = usize::try_from(count).ok().filter(|count| *count <= input.len())?;
    std::mem::replace(items_left, items_left.saturating_sub(1 + count)).checked_sub(1 + count)?;
    let header = |_| Some((str::from_utf8(get_slice(input)??).ok()?.to_owned(), get_bytes(input)?));
    let headers = (0..count).map(header).collect::<Option<_>>()?;
    let millis = base_time.checked_add(delay).filter(|millis| *millis >= 0);
    let timestamp = millis.and_then(|millis| from_signed_nanos(i128::from(millis) * 1_000_000));
    input.is_empty().then_some(Record { key, value, headers, partition: None, timestamp })
}

/// The inner `None` is null.
fn get_slice<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match get_signed(input)? {
        -1 => Some(None),
        size => input.split_off(..size.try_into().ok()?).map(Some),
    }
}

pub(super) fn get_unsigned(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.try_get_u8().ok()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn get_signed(input: &mut &[u8]) -> Option<i64> {
    get_unsigned(input).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

pub(super) fn millis_of(time: std::time::SystemTime) -> i64 {
    (signed_nanos(time) / 1_000_000) as i64
}

/// A batch that has the broker's time has only one, so each run of equal times is a batch.
pub(super) fn write(records: &[ConsumerRecord], has_producer_times: bool) -> Bytes {
    let mut out = Vec::new();
    for run in records.chunk_by(|one, next| {
        one.timestamp() == next.timestamp() && next.offset() - one.offset() < 256
    }) {
        let offsets = run[0].offset()..run[run.len() - 1].offset() + 1;
        put_batch(offsets, run, if has_producer_times { 0 } else { APPEND_TIME }, &mut out);
    }
    out.into()
}

/// A batch without records, which moves its reader past those offsets.
pub(super) fn write_gap(offsets: Range<i64>) -> Bytes {
    let mut out = Vec::new();
    put_batch(
        offsets.start..offsets.end.min(offsets.start + i64::from(i32::MAX)),
        &[],
        0,
        &mut out,
    );
    out.into()
}

fn put_batch(offsets: Range<i64>, records: &[ConsumerRecord], attributes: u16, out: &mut Vec<u8>) {
    let (start, time) = (out.len(), records.first().map_or(-1, |own| millis_of(own.timestamp())));
    out.put_i64(offsets.start);
    out.put_slice(&[0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF, MAGIC, 0, 0, 0, 0]);
    out.put_u16(attributes);
    out.put_i32((offsets.end - 1 - offsets.start) as i32);
    [time; 2].into_iter().for_each(|time| out.put_i64(time));
    // No producer, epoch or sequence number.
    out.put_bytes(0xFF, 14);
    out.put_u32(records.len() as u32);
    records.iter().for_each(|record| put_record(record, offsets.start, out));
    seal(&mut out[start..]);
}

/// Fills in the length and the checksum.
fn seal(batch: &mut [u8]) {
    let (length, checksum) = (batch.len() - LENGTH_AT - 4, crc32c::crc32c(&batch[ATTRIBUTES_AT..]));
    (&mut batch[LENGTH_AT..]).put_u32(length as u32);
    (&mut batch[CHECKSUM_AT..]).put_u32(checksum);
}

fn put_record(record: &ConsumerRecord, first: i64, out: &mut Vec<u8>) {
    let mut own = vec![0, 0];
    put_signed(record.offset() - first, &mut own);
    [record.key(), record.value()]
        .into_iter()
        .for_each(|bytes| put_slice(bytes.map(|own| &own[..]), &mut own));
    put_signed(record.headers().count() as i64, &mut own);
    for (name, value) in record.headers() {
        put_slice(Some(name.as_bytes()), &mut own);
        put_slice(value.map(|own| &own[..]), &mut own);
    }
    put_slice(Some(&own), out);
}

fn put_slice(bytes: Option<&[u8]>, out: &mut Vec<u8>) {
    put_signed(bytes.map_or(-1, |own| own.len() as i64), out);
    out.put_slice(bytes.unwrap_or_default());
}

fn put_signed(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = (number << 1 ^ number >> 63) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

/// Reads anything as the records of a batch whose header and checksum are right.
#[cfg(any(test, hearthbus_fuzz))]
pub(super) fn read_sealed(count: u8, is_gzip: bool, records: &[u8]) -> Result<Vec<Record>> {
    let mut batch = [&[0; RECORDS_AT][..], records].concat();
    (batch[MAGIC_AT], batch[ATTRIBUTES_AT + 1], batch[RECORDS_AT - 1]) =
        (MAGIC, is_gzip.into(), count);
    seal(&mut batch);
    let mut limits = Limits {
        batch_bytes: 1 << 20,
        takes_gzip: true,
        inflated_bytes_left: 1 << 20,
        items_left: MAX_ITEMS,
    };
    read(&batch, &mut limits).map(|(records, _)| records)
}
