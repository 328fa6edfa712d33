//! Where a reader starts.

use std::time::{Duration, SystemTime};

use super::stamp::Stamp;
use crate::error::{Result, ensure};
use crate::time::Time;

/// The first event that a reader gets.
///
/// The SDKs disagree on whether a position includes its own event, so each says which. One that
/// has expired becomes the oldest event. A number or offset past the last event is refused, even
/// the very next. Times are compared in milliseconds, and may be in the future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StartPosition {
    /// The oldest event.
    Earliest,
    /// The first event that arrives after the reader is opened.
    Latest,
    /// The event with this number.
    AtSequenceNumber(i64),
    /// The event after this number, which may be -1.
    AfterSequenceNumber(i64),
    /// The first event at or after this offset.
    AtOffset(i64),
    /// The first event after this offset, which may be -1.
    AfterOffset(i64),
    /// The first event that was enqueued at or after this time.
    AtTime(SystemTime),
    /// The first event that was enqueued after this time.
    AfterTime(SystemTime),
}

impl StartPosition {
    /// The cursor at this position, in a partition whose newest event has the stamp `last`.
    pub(crate) fn resolve(self, last: Option<Stamp>) -> Result<Stamp> {
        let last_sequence = last.map_or(-1, |stamp| stamp.sequence as i64);
        let last_offset = last.map_or(-1, |stamp| stamp.offset as i64);
        let mut cursor = Stamp::default();
        match self {
            Self::Earliest => {}
            Self::Latest => cursor.sequence = (last_sequence + 1) as u64,
            Self::AtSequenceNumber(sequence) => {
                check_not_past_last("sequence number", sequence, last_sequence)?;
                cursor.sequence = sequence.max(0) as u64;
            }
            Self::AfterSequenceNumber(sequence) => {
                check_not_past_last("sequence number", sequence, last_sequence)?;
                cursor.sequence = (sequence + 1) as u64;
            }
            Self::AtOffset(offset) => {
                check_not_past_last("offset", offset, last_offset)?;
                cursor.offset = offset.max(0) as u64;
            }
            Self::AfterOffset(offset) => {
                check_not_past_last("offset", offset, last_offset)?;
                cursor.offset = (offset + 1) as u64;
            }
            Self::AtTime(time) => cursor.time = Time::from(time).floor_to_millis(),
            Self::AfterTime(time) => {
                cursor.time = Time::from(time).floor_to_millis().plus(Duration::from_millis(1));
            }
        }
        Ok(cursor)
    }
}

/// Accepts a sequence number or offset from -1, which is before the first event, to the last's.
fn check_not_past_last(what: &str, given: i64, last: i64) -> Result<()> {
    ensure!(
        (-1..=last).contains(&given),
        Argument,
        "The supplied {what} '{given}' is invalid. The last {what} in the system is '{last}'. To \
         wait for the next event, start after that one or at Latest"
    );
    Ok(())
}
