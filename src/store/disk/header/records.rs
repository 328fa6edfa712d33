//! Stored records. Never change one: `codec` says how a record gains a field.

use super::Header;
use crate::codec::{Added, fields};
use crate::time::Time;

/// The version of `docs/format.md`.
pub(super) const FORMAT: u32 = 2;

pub(super) struct HeaderV1 {
    /// This comes first in every format, so that any release can recognise one that is newer.
    format: u32,
    name: String,
    openings: u64,
    time: Time,
    is_closed: bool,
    has_manual_clock: bool,
    salt: Added<u64>,
    frame: Added<u64>,
}

fields!(HeaderV1 { format, name, openings, time, is_closed, has_manual_clock, salt, frame });

impl From<&Header> for HeaderV1 {
    fn from(header: &Header) -> HeaderV1 {
        HeaderV1 {
            format: header.format,
            name: header.name.clone(),
            openings: header.openings,
            time: header.time,
            is_closed: header.is_closed,
            has_manual_clock: header.has_manual_clock,
            salt: Added(header.salt),
            frame: Added(header.frame),
        }
    }
}

impl From<HeaderV1> for Header {
    fn from(record: HeaderV1) -> Header {
        Header {
            format: record.format,
            name: record.name,
            openings: record.openings,
            time: record.time,
            is_closed: record.is_closed,
            has_manual_clock: record.has_manual_clock,
            salt: record.salt.0,
            frame: record.frame.0,
        }
    }
}
