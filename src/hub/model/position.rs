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
    /// The least stamp that an event must have, in a partition whose newest has `last`.
    pub(crate) fn resolve(self, last: Option<Stamp>) -> Result<Stamp> {
        let (sequence, offset) =
            last.map_or((-1, -1), |own| (own.sequence as i64, own.offset as i64));
        let least = |what: &str, given: i64, last: i64, skip: i64| {
            ensure!(
                (-1..=last).contains(&given),
                Argument,
                "The supplied {what} '{given}' is invalid. The last {what} in the system is \
                 '{last}'. To wait for the next event, start after that one or at Latest"
            );
            Ok((given + skip).max(0) as u64)
        };
        let mut from = Stamp::default();
        match self {
            Self::Earliest => {}
            Self::Latest => from.sequence = (sequence + 1) as u64,
            Self::AtSequenceNumber(own) => {
                from.sequence = least("sequence number", own, sequence, 0)?
            }
            Self::AfterSequenceNumber(own) => {
                from.sequence = least("sequence number", own, sequence, 1)?
            }
            Self::AtOffset(own) => from.offset = least("offset", own, offset, 0)?,
            Self::AfterOffset(own) => from.offset = least("offset", own, offset, 1)?,
            Self::AtTime(own) => from.time = Time::from(own).in_millis(),
            Self::AfterTime(own) => {
                from.time = Time::from(own).in_millis().plus(Duration::from_millis(1))
            }
        }
        Ok(from)
    }
}
