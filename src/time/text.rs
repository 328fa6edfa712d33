//! Instants and spans as text, and the calendar that this takes.

use std::time::{Duration, SystemTime};

use super::{NANOS_PER_MILLI, days, from_signed_nanos, hours, minutes, signed_nanos};

const MILLIS_PER_DAY: i128 = 86_400_000;
const NANOS_PER_DAY: i128 = MILLIS_PER_DAY * NANOS_PER_MILLI as i128;
/// A nanosecond is the ninth decimal place of a second.
const NANO_DIGITS: u32 = 9;

/// The calendar repeats every era, which is 400 years.
const DAYS_PER_ERA: i128 = 146_097;
/// The days from 0000-03-01, on which an era starts, to 1970-01-01.
const DAYS_BEFORE_EPOCH: i128 = 719_468;

/// A day of the Gregorian calendar.
///
/// The conversions are Howard Hinnant's `civil_from_days` and `days_from_civil`. They count in years
/// that start in March, which puts the leap day last.
struct CalendarDate {
    year: i128,
    month: i128,
    day: i128,
}

impl CalendarDate {
    fn from_unix_day(unix_day: i128) -> CalendarDate {
        let since_year_zero = unix_day + DAYS_BEFORE_EPOCH;
        let era = since_year_zero.div_euclid(DAYS_PER_ERA);
        let day_of_era = since_year_zero.rem_euclid(DAYS_PER_ERA);
        // The divisors are the days in 4, 100 and 400 years, each without a closing leap day.
        let leap_days = day_of_era / 1460 - day_of_era / 36_524 + day_of_era / 146_096;
        let year_of_era = (day_of_era - leap_days) / 365;
        let day_of_year = day_of_era - days_in_years(year_of_era);
        // This is the inverse of `days_in_months`.
        let months_since_march = (5 * day_of_year + 2) / 153;
        let month = (months_since_march + 2) % 12 + 1;
        let year_from_march = era * 400 + year_of_era;
        CalendarDate {
            year: if month < 3 { year_from_march + 1 } else { year_from_march },
            month,
            day: day_of_year - days_in_months(months_since_march) + 1,
        }
    }

    /// A month or day that is out of range gives some other date, and no error.
    fn to_unix_day(&self) -> i128 {
        let year_from_march = if self.month < 3 { self.year - 1 } else { self.year };
        let months_since_march = (self.month + 9) % 12;
        let day_of_year = days_in_months(months_since_march) + self.day - 1;
        days_in_years(year_from_march) + day_of_year - DAYS_BEFORE_EPOCH
    }
}

/// The days in the first `years` years from the start of an era.
fn days_in_years(years: i128) -> i128 {
    365 * years + years / 4 - years / 100 + years / 400
}

/// The days in the first `months` months from March. Their lengths repeat every five months, which
/// have 153 days.
fn days_in_months(months: i128) -> i128 {
    (153 * months + 2) / 5
}

/// Writes an instant as RFC 3339 in UTC, to the millisecond.
pub(crate) fn rfc3339(time: SystemTime) -> String {
    let unix_millis = signed_nanos(time).div_euclid(NANOS_PER_MILLI.into());
    let CalendarDate { year, month, day } =
        CalendarDate::from_unix_day(unix_millis.div_euclid(MILLIS_PER_DAY));
    // Narrow numbers are much quicker to divide and to write, and every delivery in a log has a time.
    let (year, month, day) = (year as i64, month as u8, day as u8);
    let millis_of_day = unix_millis.rem_euclid(MILLIS_PER_DAY) as u32;
    let seconds_of_day = millis_of_day / 1000;
    let hour = seconds_of_day / 3600;
    let minute = seconds_of_day / 60 % 60;
    let second = seconds_of_day % 60;
    let millis = millis_of_day % 1000;
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{millis:03}Z")
}

/// Reads `2030-01-31`, or that with a time of day in UTC.
pub(crate) fn parse_instant(text: &str) -> Option<SystemTime> {
    let (date_text, time_text) = text.split_once(['T', ' ']).unwrap_or((text, "0:0"));
    let date = parse_date(date_text)?;
    let time_of_day = parse_time_span(time_text.strip_suffix('Z').unwrap_or(time_text))?;
    let nanos = date.to_unix_day() * NANOS_PER_DAY + time_of_day.as_nanos() as i128;
    let instant = from_signed_nanos(nanos)?;
    // A day that the calendar lacks, such as February 30, prints as another.
    rfc3339(instant).starts_with(date_text).then_some(instant)
}

fn parse_date(text: &str) -> Option<CalendarDate> {
    let (year, month_and_day) = text.split_once('-')?;
    let (month, day) = month_and_day.split_once('-')?;
    Some(CalendarDate {
        year: parse_digits(year)?.into(),
        month: parse_digits(month)?.into(),
        day: parse_digits(day)?.into(),
    })
}

/// Reads .NET's `[days.]hours:minutes[:seconds[.fraction]]`.
pub(crate) fn parse_time_span(text: &str) -> Option<Duration> {
    let (up_to_hours, after_hours) = text.trim().split_once(':')?;
    let (day, hour) = up_to_hours.split_once('.').unwrap_or(("0", up_to_hours));
    let (minute, after_minutes) = after_hours.split_once(':').unwrap_or((after_hours, "0"));
    let (second, fraction) = after_minutes.split_once('.').unwrap_or((after_minutes, "0"));
    Some(
        days(parse_digits(day)?.into())
            + hours(parse_below(hour, 24)?)
            + minutes(parse_below(minute, 60)?)
            + Duration::from_secs(parse_below(second, 60)?)
            + parse_fraction(fraction)?,
    )
}

/// Reads the digits after a second's decimal point, of which there may be nine at most.
fn parse_fraction(digits: &str) -> Option<Duration> {
    let missing_digits = NANO_DIGITS.checked_sub(digits.len() as u32)?;
    let nanos = parse_digits(digits)? * 10_u32.pow(missing_digits);
    Some(Duration::from_nanos(nanos.into()))
}

fn parse_below(text: &str, limit: u32) -> Option<u64> {
    let number = parse_digits(text)?;
    (number < limit).then_some(number.into())
}

/// Unlike `str::parse`, this refuses a sign.
fn parse_digits(text: &str) -> Option<u32> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::time::Time;

    /// The time from the epoch to the last second of 2024-02-29.
    const END_OF_LEAP_DAY: Duration = Duration::from_secs(1_709_251_199);

    #[test]
    fn instants_print_as_calendar_dates() {
        assert_eq!(rfc3339(UNIX_EPOCH), "1970-01-01T00:00:00.000Z");
        assert_eq!(rfc3339(UNIX_EPOCH + END_OF_LEAP_DAY), "2024-02-29T23:59:59.000Z");
        assert_eq!(rfc3339(Time::LAST.into()), "2500-01-01T00:00:00.000Z");
        assert_eq!(rfc3339(UNIX_EPOCH - Duration::from_millis(1)), "1969-12-31T23:59:59.999Z");
    }

    #[test]
    fn every_day_of_an_era_converts_back_to_itself() {
        for unix_day in 0..DAYS_PER_ERA {
            assert_eq!(CalendarDate::from_unix_day(unix_day).to_unix_day(), unix_day);
        }
    }

    #[test]
    fn dates_are_read_strictly() {
        assert_eq!(parse_instant("2024-02-29T23:59:59Z"), Some(UNIX_EPOCH + END_OF_LEAP_DAY));
        assert_eq!(parse_instant("2023-02-29"), None);
    }

    #[test]
    fn spans_are_read_strictly() {
        assert_eq!(parse_time_span("1.02:03:04.5"), Some(Duration::from_millis(93_784_500)));
        assert_eq!(parse_time_span("00:60:00"), None);
        assert_eq!(parse_time_span("00:00:00.9999999999"), None);
    }
}
