//! Instants as plain numbers, so that state machines never read a clock.

mod text;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use text::{parse_instant, parse_time_span, rfc3339};

const NANOS_PER_MILLI: u64 = 1_000_000;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// Nanoseconds since the Unix epoch. All arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    /// A deadline that no clock reaches.
    pub(crate) const NEVER: Time = Time(u64::MAX);
    /// Where clocks stop: 2500-01-01. The room above it keeps later deadlines in the future.
    pub(crate) const LAST: Time = Time::from_unix_seconds(16_725_225_600);

    pub(crate) const fn from_unix_seconds(seconds: u64) -> Time {
        Time(seconds.saturating_mul(NANOS_PER_SECOND))
    }

    /// Whole seconds since the Unix epoch.
    pub(crate) fn unix_seconds(self) -> u64 {
        self.0 / NANOS_PER_SECOND
    }

    pub(crate) fn plus(self, span: Duration) -> Time {
        Time(self.0.saturating_add(nanos(span)))
    }

    /// This instant, rounded down to a millisecond.
    pub(crate) fn floor_to_millis(self) -> Time {
        Time(self.0 - self.0 % NANOS_PER_MILLI)
    }

    /// The last instant at which something that is now `age` old can have begun. It is `None` if
    /// that would be before the epoch, so that nothing is as old.
    pub(crate) fn checked_minus(self, age: Duration) -> Option<Time> {
        self.0.checked_sub(nanos(age)).map(Time)
    }

    /// The span from `earlier` to this instant, or zero if `earlier` is in fact later.
    pub(crate) fn since(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Time {
    /// An instant before the epoch becomes the epoch.
    fn from(time: SystemTime) -> Time {
        Time(time.duration_since(UNIX_EPOCH).map_or(0, nanos))
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(time.0)
    }
}

/// When an entity was created, and when its settings last changed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dates {
    pub(crate) created: Time,
    pub(crate) updated: Time,
}

impl Dates {
    pub(crate) fn new(now: Time) -> Dates {
        Dates { created: now, updated: now }
    }
}

/// A span in nanoseconds. It saturates at about 584 years.
pub(crate) fn nanos(span: Duration) -> u64 {
    let of_whole_seconds = span.as_secs().saturating_mul(NANOS_PER_SECOND);
    of_whole_seconds.saturating_add(u64::from(span.subsec_nanos()))
}

pub(crate) const fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

pub(crate) const fn hours(count: u64) -> Duration {
    minutes(count * 60)
}

pub(crate) const fn days(count: u64) -> Duration {
    hours(count * 24)
}

/// Nanoseconds since the Unix epoch, negative before it.
pub(crate) fn signed_nanos(time: SystemTime) -> i128 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    }
}

/// The inverse of [`signed_nanos`], if the system can hold the instant.
pub(crate) fn from_signed_nanos(nanos: i128) -> Option<SystemTime> {
    let span = duration_from_nanos(nanos.checked_abs()?)?;
    if nanos < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
}

/// Milliseconds since the Unix epoch, negative before it. Rounds down, and saturates.
#[cfg_attr(not(feature = "kafka"), allow(dead_code, reason = "only `wire` writes these"))]
pub(crate) fn to_unix_millis(time: SystemTime) -> i64 {
    let millis = signed_nanos(time).div_euclid(NANOS_PER_MILLI.into());
    millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The inverse of [`to_unix_millis`], if the system can hold the instant.
#[cfg_attr(not(feature = "_wire"), allow(dead_code, reason = "only endpoints read milliseconds"))]
pub(crate) fn from_unix_millis(millis: i64) -> Option<SystemTime> {
    from_signed_nanos(i128::from(millis) * i128::from(NANOS_PER_MILLI))
}

/// Returns `None` if the span is negative, or too long for a `Duration`.
pub(crate) fn duration_from_nanos(nanos: i128) -> Option<Duration> {
    let seconds = u64::try_from(nanos.div_euclid(NANOS_PER_SECOND.into())).ok()?;
    let subsecond_nanos = nanos.rem_euclid(NANOS_PER_SECOND.into()) as u32;
    Some(Duration::new(seconds, subsecond_nanos))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milliseconds_round_down_on_both_sides_of_the_epoch() {
        let span = Duration::from_micros(1500);
        assert_eq!(to_unix_millis(UNIX_EPOCH + span), 1);
        assert_eq!(to_unix_millis(UNIX_EPOCH - span), -2);
    }

    #[test]
    fn negative_milliseconds_are_before_the_epoch() {
        assert_eq!(from_unix_millis(-2), Some(UNIX_EPOCH - Duration::from_millis(2)));
    }
}
