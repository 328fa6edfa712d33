//! Format 2. A frame of the log, as bytes. `docs/format.md` describes them.

use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::blob::Blob;
use crate::codec::{Codec, fields, get_bytes, put_bytes};
use crate::store::change::{Change, Item, RecordKey};

/// A frame starts at a multiple of this, so that a block which the disk loses holds only one.
pub(super) const BLOCK_BYTES: usize = 4096;
/// A frame's head, with its checksum.
const HEAD_BYTES: usize = 40;

// The first byte of each change.
const PUT: u8 = 0;
const DELETE: u8 = 1;
const DELETE_RANGE: u8 = 2;
const APPEND: u8 = 3;

/// Where a frame is. Its head's checksum covers this, so a copy anywhere else is no frame.
#[derive(Clone, Copy)]
pub(super) struct FramePlace {
    pub(super) salt: u64,
    pub(super) offset: u64,
}

pub(super) struct FrameHeadV2 {
    pub(super) number: u64,
    /// How long the file was known to be, by which a file that was cut is recognised.
    pub(super) file_len: u64,
    payload_len: usize,
    payload_checksum: u64,
}

fields!(FrameHeadV2 { number, file_len, payload_len, payload_checksum });

impl FramePlace {
    fn checksum(self, bytes: &[u8]) -> u64 {
        xxh3_64_with_seed(bytes, self.salt ^ self.offset)
    }
}

impl FrameHeadV2 {
    /// `None` unless `bytes` start with the intact head of a frame.
    pub(super) fn read(place: FramePlace, bytes: &[u8]) -> Option<FrameHeadV2> {
        let (mut fields, checksum) = bytes.get(..HEAD_BYTES)?.split_last_chunk()?;
        if place.checksum(fields).to_be_bytes() != *checksum {
            return None;
        }
        FrameHeadV2::get(&mut fields)
    }

    /// The payload of the frame that starts `bytes`, unless it is torn or damaged.
    pub(super) fn payload<'a>(&self, place: FramePlace, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let payload = bytes[HEAD_BYTES..].get(..self.payload_len)?;
        (place.checksum(payload) == self.payload_checksum).then_some(payload)
    }
}

/// Makes `out` hold a frame whose head is still blank.
pub(super) fn put_payload<'a>(changes: impl Iterator<Item = &'a Change>, out: &mut Vec<u8>) {
    out.clear();
    out.resize(HEAD_BYTES, 0);
    changes.for_each(|change| put_change(change, out));
}

/// Fills in the head of what `put_payload` made.
pub(super) fn put_head(place: FramePlace, number: u64, file_len: u64, out: &mut [u8]) {
    let payload = &out[HEAD_BYTES..];
    let payload_checksum = place.checksum(payload);
    let head = FrameHeadV2 { number, file_len, payload_len: payload.len(), payload_checksum };
    let mut head_bytes = Vec::with_capacity(HEAD_BYTES);
    head.put(&mut head_bytes);
    place.checksum(&head_bytes).put(&mut head_bytes);
    out[..HEAD_BYTES].copy_from_slice(&head_bytes);
}

fn put_change(change: &Change, out: &mut Vec<u8>) {
    match change {
        Change::Put { key, value, link } => {
            PUT.put(out);
            put_bytes(key.as_bytes(), out);
            put_bytes(value, out);
            link.as_deref().map(Blob::id).put(out);
        }
        Change::Delete(key) => {
            DELETE.put(out);
            put_bytes(key.as_bytes(), out);
        }
        Change::DeleteRange(from, to) => {
            DELETE_RANGE.put(out);
            put_bytes(from.as_bytes(), out);
            put_bytes(to.as_bytes(), out);
        }
        Change::Append(blob, item) => {
            APPEND.put(out);
            blob.id().put(out);
            item.head.put(out);
            item.body.put(out);
        }
        // It concerns only memory.
        Change::Hold(_) => {}
    }
}

/// Takes one change off a payload. `blob` gives the handle that goes with an id.
pub(super) fn get_change(
    input: &mut &[u8],
    blob: &mut impl FnMut(u64) -> Arc<Blob>,
) -> Option<Change> {
    let get_key = |input: &mut &[u8]| get_bytes(input).map(RecordKey::from_bytes);
    Some(match u8::get(input)? {
        PUT => Change::Put {
            key: get_key(input)?,
            value: get_bytes(input)?.to_vec(),
            link: Option::<u64>::get(input)?.map(blob),
        },
        DELETE => Change::Delete(get_key(input)?),
        DELETE_RANGE => Change::DeleteRange(get_key(input)?, get_key(input)?),
        APPEND => Change::Append(
            blob(u64::get(input)?),
            Item { head: Bytes::get(input)?, body: Bytes::get(input)? },
        ),
        _ => return None,
    })
}
