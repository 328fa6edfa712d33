//! Two of .NET's forms, in which Service Bus tells a lock's token and a session's end.

use std::time::SystemTime;

use bytes::Bytes;

use super::encoded::NANOS_PER_TICK;
use crate::message::Uuid;
use crate::message::amqp::EPOCH_TICKS;
use crate::time::{from_signed_nanos, signed_nanos};

const GUID_BYTES: usize = 16;

pub(super) fn tag_of(token: Uuid) -> Bytes {
    Bytes::copy_from_slice(&swap_guid_order(token.as_u128().to_be_bytes()))
}

/// Another kind of broker has shorter tags, which are filled up with zeros.
pub(super) fn token_of(tag: &[u8]) -> Uuid {
    let bytes = std::array::from_fn(|index| tag.get(index).copied().unwrap_or(0));
    Uuid::from_u128(u128::from_be_bytes(swap_guid_order(bytes)))
}

/// The first three fields of a `Guid` are little-endian.
fn swap_guid_order(mut bytes: [u8; GUID_BYTES]) -> [u8; GUID_BYTES] {
    for field in [0..4, 4..6, 6..8] {
        bytes[field].reverse();
    }
    bytes
}

/// The count of ticks since the year 1.
pub(super) fn ticks_of(time: SystemTime) -> i64 {
    (signed_nanos(time) / NANOS_PER_TICK) as i64 + EPOCH_TICKS
}

pub(super) fn time_of(ticks: i64) -> Option<SystemTime> {
    from_signed_nanos((i128::from(ticks) - i128::from(EPOCH_TICKS)) * NANOS_PER_TICK)
}
