//! Format 1. Never edit a record: add a new one.

use super::Header;
use crate::codec::fields;
use crate::time::Time;

/// The version of `docs/format.md`.
pub(super) const FORMAT: u32 = 1;

pub(super) struct HeaderV1 {
    /// This comes first in every format, so that any release can recognise one that is newer.
    format: u32,
    name: String,
    openings: u64,
    time: Time,
    is_closed: bool,
    has_manual_clock: bool,
}

fields!(HeaderV1 { format, name, openings, time, is_closed, has_manual_clock });

impl From<&Header> for HeaderV1 {
    fn from(header: &Header) -> HeaderV1 {
        HeaderV1 {
            format: FORMAT,
            name: header.name.clone(),
            openings: header.openings,
            time: header.time,
            is_closed: header.is_closed,
            has_manual_clock: header.has_manual_clock,
        }
    }
}

impl From<HeaderV1> for Header {
    fn from(record: HeaderV1) -> Header {
        Header {
            name: record.name,
            openings: record.openings,
            time: record.time,
            is_closed: record.is_closed,
            has_manual_clock: record.has_manual_clock,
        }
    }
}
