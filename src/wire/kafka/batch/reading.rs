//! Reading the batches that a producer sends.

use std::borrow::Cow;
use std::io::Read;

use bytes::{Buf, Bytes};
use flate2::read::MultiGzDecoder;

use super::{
    ATTRIBUTES_AT, CHECKSUM_AT, COMPRESSION_MASK, CONTROL, GZIP, HEADER_BYTES, LEADER_EPOCH_AT,
    LENGTH_AT, MAGIC, MAGIC_AT, NULL_LENGTH, TRANSACTIONAL, UNCOMPRESSED, checksum_of,
};
use crate::error::{Error, Result, ensure, error};
use crate::hub::kafka::Record;
use crate::hub::kafka::endpoint::{
    BatchLimits, BatchNumbering, ProducedBatch, RecordHeader, no_transactions,
};
use crate::message::check_size;
use crate::time::from_unix_millis;
use crate::wire::kafka::varint::get_signed;

/// The limit on the records and headers of one request. Each takes far more room once it is read.
const MAX_ITEMS: usize = 500_000;

/// Reads the batches of one request, which share its limits.
pub(in crate::wire::kafka) struct BatchReader {
    limits: BatchLimits,
    /// What the request may yet inflate to.
    inflated_bytes_left: usize,
    /// The records and headers that the request may yet have.
    items_left: usize,
}

impl BatchReader {
    pub(in crate::wire::kafka) fn new(limits: BatchLimits, max_inflated_bytes: usize) -> Self {
        BatchReader { limits, inflated_bytes_left: max_inflated_bytes, items_left: MAX_ITEMS }
    }

    /// Reads a request's data for one partition, which must be exactly one batch.
    pub(in crate::wire::kafka) fn read(&mut self, batch: &[u8]) -> Result<ProducedBatch> {
        check_framing(batch)?;
        let header = BatchHeader::read(batch);
        header.validate()?;
        let bytes = self.inflate(header.attributes & COMPRESSION_MASK, &batch[HEADER_BYTES..])?;
        check_size("batch", bytes.len(), self.limits.max_bytes)?;
        let records = self.read_records(&bytes, &header)?;
        Ok(ProducedBatch { records, numbering: header.numbering()? })
    }

    fn inflate<'a>(&mut self, compression: u16, records: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        if compression == UNCOMPRESSED {
            return Ok(Cow::Borrowed(records));
        }
        ensure!(
            compression == GZIP && self.limits.takes_gzip,
            Argument / UnsupportedForMessageFormat,
            "the only compression is gzip, and only above the Standard tier"
        );
        let max_bytes = self.limits.max_bytes.min(self.inflated_bytes_left);
        let mut inflated = Vec::new();
        // One byte more than the limit is enough to show that the batch is too large.
        let mut decoder = MultiGzDecoder::new(records).take(max_bytes as u64 + 1);
        let decoded = decoder.read_to_end(&mut inflated);
        // The work counts against the request even if the batch is refused.
        self.inflated_bytes_left = self.inflated_bytes_left.saturating_sub(inflated.len());
        decoded.map_err(|_| corrupt("it is not valid gzip"))?;
        ensure!(
            inflated.len() <= max_bytes,
            MessageSizeExceeded / MessageTooLarge,
            "the batch inflates to more than {max_bytes} bytes"
        );
        Ok(Cow::Owned(inflated))
    }

    fn read_records(&mut self, mut input: &[u8], header: &BatchHeader) -> Result<Vec<Record>> {
        let malformed = || corrupt("its records are malformed, or not as many as it says");
        let mut records = Vec::new();
        for _ in 0..header.record_count {
            let Some(record) = self.get_record(&mut input, header.base_millis) else {
                ensure!(
                    self.items_left > 0,
                    MessageSizeExceeded / MessageTooLarge,
                    "a request may have {MAX_ITEMS} records and headers"
                );
                return Err(malformed());
            };
            records.push(record);
        }
        if !input.is_empty() {
            return Err(malformed());
        }
        Ok(records)
    }

    /// `None` if the record is malformed, or the request has too many items.
    fn get_record(&mut self, input: &mut &[u8], base_millis: i64) -> Option<Record> {
        let input = &mut get_slice(input)?;
        let _attributes = input.try_get_u8().ok()?;
        let millis_delta = get_signed(input)?;
        let _offset_delta = get_signed(input)?;
        let key = get_nullable_bytes(input)?;
        let value = get_nullable_bytes(input)?;
        let header_count = usize::try_from(get_signed(input)?).ok()?;
        // No more headers than bytes can be there, so a corrupt count is not taken for a large one.
        if header_count > input.len() {
            return None;
        }
        self.spend_items(1 + header_count)?;
        let headers = (0..header_count).map(|_| get_header(input)).collect::<Option<_>>()?;
        // A negative time stands for none.
        let millis = base_millis.checked_add(millis_delta).filter(|millis| *millis >= 0);
        let timestamp = millis.and_then(from_unix_millis);
        input.is_empty().then(|| Record::from_parts(key, value, headers, timestamp))
    }

    /// `None` if fewer are left. That uses up those too.
    fn spend_items(&mut self, count: usize) -> Option<()> {
        let has_enough = count <= self.items_left;
        self.items_left = self.items_left.saturating_sub(count);
        has_enough.then_some(())
    }
}

/// Checks a batch's format, its length and its checksum.
fn check_framing(batch: &[u8]) -> Result<()> {
    ensure!(
        batch.get(MAGIC_AT).is_none_or(|magic| *magic == MAGIC),
        Argument / UnsupportedForMessageFormat,
        "only the record format of Kafka 0.11 and later is taken"
    );
    if batch.len() < HEADER_BYTES {
        return Err(corrupt("it has no whole header"));
    }
    let stated_size = LEADER_EPOCH_AT + (&batch[LENGTH_AT..]).get_u32() as usize;
    if !(HEADER_BYTES..=batch.len()).contains(&stated_size) {
        return Err(corrupt("its length is not that of the partition's data"));
    }
    // Clients retry a corrupt batch, so one that can never be taken has another code.
    ensure!(
        stated_size == batch.len(),
        Argument / InvalidRecord,
        "a partition's data must be one batch"
    );
    if (&batch[CHECKSUM_AT..]).get_u32() != checksum_of(batch) {
        return Err(corrupt("its checksum is wrong"));
    }
    Ok(())
}

/// The fields of a batch's header that a broker needs.
struct BatchHeader {
    attributes: u16,
    /// The time that the records' times are counted from.
    base_millis: i64,
    /// It is negative unless the producer is idempotent.
    producer_id: i64,
    producer_epoch: i16,
    base_sequence: i32,
    record_count: u32,
}

impl BatchHeader {
    /// The batch must have a whole header.
    fn read(batch: &[u8]) -> BatchHeader {
        let mut input = &batch[ATTRIBUTES_AT..HEADER_BYTES];
        let attributes = input.get_u16();
        let _last_offset_delta = input.get_i32();
        let base_millis = input.get_i64();
        let _max_millis = input.get_i64();
        BatchHeader {
            attributes,
            base_millis,
            producer_id: input.get_i64(),
            producer_epoch: input.get_i16(),
            base_sequence: input.get_i32(),
            record_count: input.get_u32(),
        }
    }

    fn validate(&self) -> Result<()> {
        ensure!(self.record_count > 0, Argument / InvalidRecord, "a batch must have a record");
        ensure!(
            self.attributes & CONTROL == 0,
            Argument / InvalidRecord,
            "only a broker writes control records"
        );
        if self.attributes & TRANSACTIONAL != 0 {
            return Err(no_transactions());
        }
        Ok(())
    }

    fn numbering(&self) -> Result<Option<BatchNumbering>> {
        if self.producer_id < 0 {
            return Ok(None);
        }
        ensure!(
            self.base_sequence >= 0,
            Argument / InvalidRecord,
            "an idempotent producer must number its records"
        );
        Ok(Some(BatchNumbering {
            producer_id: self.producer_id,
            epoch: self.producer_epoch,
            first: self.base_sequence as u32,
        }))
    }
}

fn get_header(input: &mut &[u8]) -> Option<RecordHeader> {
    let name = str::from_utf8(get_slice(input)?).ok()?;
    let value = get_nullable_bytes(input)?;
    Some((name.to_owned(), value))
}

/// A length and that many bytes, which may not be null.
fn get_slice<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = get_signed(input)?;
    input.split_off(..length.try_into().ok()?)
}

/// The outer `None` is malformed input, and the inner one is null.
fn get_nullable_bytes(input: &mut &[u8]) -> Option<Option<Bytes>> {
    let length = get_signed(input)?;
    if length == NULL_LENGTH {
        return Some(None);
    }
    let bytes = input.split_off(..length.try_into().ok()?)?;
    // They are copied, so that one stored record does not keep its whole request alive.
    Some(Some(Bytes::copy_from_slice(bytes)))
}

fn corrupt(why: &str) -> Error {
    error!(Argument / CorruptMessage, "the batch is corrupt: {why}")
}
