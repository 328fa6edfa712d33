//! Instants as plain numbers, so that state machines never read a clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Nanoseconds since the Unix epoch. All arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    /// Whole seconds since 1970.
    pub(crate) fn second(self) -> u64 {
        self.0 / 1_000_000_000
    }

    /// A deadline that no clock reaches.
    pub(crate) const NEVER: Time = Time(u64::MAX);
    /// Where clocks stop: 2500-01-01. The room above it keeps later deadlines in the future.
    pub(crate) const LAST: Time = Time(16_725_225_600 * 1_000_000_000);

    #[inline]
    pub(crate) fn plus(self, span: Duration) -> Time {
        Time(self.0.saturating_add(nanos(span)))
    }

    /// Rounded down to a millisecond.
    pub(crate) fn in_millis(self) -> Time {
        Time(self.0 - self.0 % 1_000_000)
    }

    /// The last instant at which something that is now `age` old can have begun.
    pub(crate) fn back(self, age: Duration) -> Option<Time> {
        self.0.checked_sub(nanos(age)).map(Time)
    }

    pub(crate) fn since(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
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

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Time {
        Time(time.duration_since(UNIX_EPOCH).map_or(0, nanos))
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(time.0)
    }
}

#[inline]
pub(crate) fn nanos(span: Duration) -> u64 {
    let whole = span.as_secs().saturating_mul(1_000_000_000);
    whole.saturating_add(u64::from(span.subsec_nanos()))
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

/// Writes an instant as RFC 3339 in UTC, to the millisecond.
pub(crate) fn rfc3339(time: SystemTime) -> String {
    let millis = signed_nanos(time).div_euclid(1_000_000);
    let (day, of_day) = (millis.div_euclid(86_400_000), millis.rem_euclid(86_400_000));
    // Years that start in March put the leap day last; the calendar repeats every 400 of them.
    let since_year_zero = day + 719_468;
    let (cycle, day) = (since_year_zero.div_euclid(146_097), since_year_zero.rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    format!(
        "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z",
        cycle * 400 + year + i128::from(month >= 10),
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1,
        of_day / 3_600_000,
        of_day / 60_000 % 60,
        of_day / 1000 % 60,
        of_day % 1000,
    )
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
pub(crate) fn to_unix_millis(time: SystemTime) -> i64 {
    let millis = signed_nanos(time).div_euclid(1_000_000);
    millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The inverse of [`to_unix_millis`], if the system can hold the instant.
#[allow(dead_code, reason = "only the wire protocols read times in milliseconds")]
pub(crate) fn from_unix_millis(millis: i64) -> Option<SystemTime> {
    from_signed_nanos(i128::from(millis) * 1_000_000)
}

pub(crate) fn duration_from_nanos(nanos: i128) -> Option<Duration> {
    let seconds = u64::try_from(nanos.div_euclid(1_000_000_000)).ok()?;
    Some(Duration::new(seconds, nanos.rem_euclid(1_000_000_000) as u32))
}

fn digits(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// Reads .NET's `[days.]hours:minutes[:seconds[.fraction]]`.
pub(crate) fn parse_time_span(text: &str) -> Option<Duration> {
    let (first, rest) = text.trim().split_once(':')?;
    let (day, hour) = first.split_once('.').unwrap_or(("0", first));
    let (minute, rest) = rest.split_once(':').unwrap_or((rest, "0"));
    let (second, fraction) = rest.split_once('.').unwrap_or((rest, "0"));
    let below = |text, limit| digits(text).filter(|number| *number < limit).map(u64::from);
    let nanos = digits(fraction)? * 10_u32.pow(9_u32.checked_sub(fraction.len() as u32)?);
    let whole = days(digits(day)?.into()) + hours(below(hour, 24)?) + minutes(below(minute, 60)?);
    Some(whole + Duration::new(below(second, 60)?, nanos))
}

/// Reads `2030-01-31`, or that with a time of day in UTC.
pub(crate) fn parse_instant(text: &str) -> Option<SystemTime> {
    let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, "0:0"));
    let mut parts = date.splitn(3, '-').map(|part| digits(part).map(i128::from));
    let (year, month, day) = (parts.next()??, parts.next()??, parts.next()??);
    let year = year - i128::from(month < 3);
    let of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    let day = year * 365 + year / 4 - year / 100 + year / 400 + of_year - 719_468;
    let of_day = parse_time_span(time.strip_suffix('Z').unwrap_or(time))?;
    let instant = from_signed_nanos(day * 86_400_000_000_000 + of_day.as_nanos() as i128)?;
    // A day that the calendar lacks prints as another.
    rfc3339(instant).starts_with(date).then_some(instant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instants_print_as_calendar_dates() {
        let at = |seconds| rfc3339(UNIX_EPOCH + Duration::from_secs(seconds));
        assert_eq!(at(0), "1970-01-01T00:00:00.000Z");
        assert_eq!(at(1_709_251_199), "2024-02-29T23:59:59.000Z");
        assert_eq!(rfc3339(Time::LAST.into()), "2500-01-01T00:00:00.000Z");
        assert_eq!(rfc3339(UNIX_EPOCH - Duration::from_millis(1)), "1969-12-31T23:59:59.999Z");
    }

    #[test]
    fn dates_and_spans_are_read_strictly() {
        let leap_day = parse_instant("2024-02-29T23:59:59Z");
        assert_eq!(leap_day, Some(UNIX_EPOCH + Duration::from_secs(1_709_251_199)));
        assert_eq!(parse_instant("2023-02-29"), None);
        assert_eq!(parse_time_span("1.02:03:04.5"), Some(Duration::from_millis(93_784_500)));
        assert_eq!(parse_time_span("00:60:00"), None);
        assert_eq!(parse_time_span("00:00:00.9999999999"), None);
    }
}
