//! Durations as .NET writes them.

use std::time::Duration;

use crate::time::{days, parse_time_span};

/// .NET's longest duration has this many days, and stands for never.
const NEVER: Duration = days(10_675_199);
const NEVER_TEXT: &str = "P10675199DT2H48M5.4775807S";
const NANOS_PER_TICK: u32 = 100;

// These lengths are in seconds.
const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// The letters before the `T` of an ISO 8601 duration, in their order, each with its seconds. As
/// in .NET, a year has 365 days and a month 30.
const DATE_UNITS: [(char, u64); 4] =
    [('Y', 365 * DAY), ('M', 30 * DAY), ('W', 7 * DAY), ('D', DAY)];
/// The letters after the `T`.
const TIME_UNITS: [(char, u64); 3] = [('H', HOUR), ('M', MINUTE), ('S', 1)];

/// Reads `PT5M` or `00:05:00`.
pub(crate) fn parse(text: &str) -> Option<Duration> {
    // .NET takes "05:00" for five hours, where a person may mean five minutes.
    let has_three_parts = text.matches(':').count() == 2;
    let span = if has_three_parts {
        parse_time_span(text)?
    } else {
        parse_iso(&text.trim().to_ascii_uppercase())?
    };
    Some(if span >= NEVER { Duration::MAX } else { span })
}

/// Writes `PT5M`, to .NET's tick of 100 nanoseconds.
pub(crate) fn format(span: Duration) -> String {
    if span >= NEVER {
        return NEVER_TEXT.to_owned();
    }
    let whole = span.as_secs();
    let ticks = span.subsec_nanos() / NANOS_PER_TICK;
    let date = format_part(whole / DAY, 'D');
    let mut time = format_part(whole % DAY / HOUR, 'H') + &format_part(whole % HOUR / MINUTE, 'M');
    if ticks == 0 {
        time += &format_part(whole % MINUTE, 'S');
    } else {
        let fraction = format!("{ticks:07}");
        time += &format!("{}.{}S", whole % MINUTE, fraction.trim_end_matches('0'));
    }

    if !time.is_empty() {
        format!("P{date}T{time}")
    } else if !date.is_empty() {
        format!("P{date}")
    } else {
        "PT0S".to_owned()
    }
}

/// A part that is zero is left out.
fn format_part(count: u64, letter: char) -> String {
    if count > 0 { format!("{count}{letter}") } else { String::new() }
}

fn parse_iso(text: &str) -> Option<Duration> {
    let parts = text.strip_prefix('P')?;
    if parts.is_empty() || parts.ends_with('T') {
        return None;
    }
    let (date, time) = parts.split_once('T').unwrap_or((parts, ""));
    Some(sum_parts(date, &DATE_UNITS)?.saturating_add(sum_parts(time, &TIME_UNITS)?))
}

/// Adds up a text such as `2H30M`, which may have each of `units` once.
fn sum_parts(mut text: &str, units: &[(char, u64)]) -> Option<Duration> {
    let mut total = Duration::ZERO;
    for &(letter, unit_seconds) in units {
        if let Some((number, later_parts)) = text.split_once(letter) {
            total = total.saturating_add(parse_part(number, unit_seconds)?);
            text = later_parts;
        }
    }
    text.is_empty().then_some(total)
}

/// Reads a number of units, which may have a fraction. One that is too large saturates.
fn parse_part(number: &str, unit_seconds: u64) -> Option<Duration> {
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    if !is_digits(whole) || !is_digits(fraction) {
        return None;
    }
    let whole: u64 = whole.parse().unwrap_or(u64::MAX);
    // The fraction is cut or padded to nine digits.
    let billionths: u64 = format!("{fraction:0<9.9}").parse().ok()?;
    let span = Duration::from_secs(whole.saturating_mul(unit_seconds));
    Some(span.saturating_add(Duration::from_nanos(billionths * unit_seconds)))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
