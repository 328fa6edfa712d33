//! Durations as .NET writes them.

use std::time::Duration;

use crate::time::{days, parse_time_span};

/// .NET's longest duration has this many days, and stands for never.
const NEVER: Duration = days(10_675_199);

/// Reads `PT5M` or `00:05:00`.
pub(super) fn parse(text: &str) -> Option<Duration> {
    // .NET takes "05:00" for five hours, where a person may mean five minutes.
    let clock = parse_time_span(text).filter(|_| text.matches(':').count() == 2);
    let span = clock.or_else(|| parse_iso(&text.trim().to_ascii_uppercase()))?;
    Some(if span >= NEVER { Duration::MAX } else { span })
}

/// As in .NET, a year has 365 days and a month 30.
fn parse_iso(text: &str) -> Option<Duration> {
    const DAY: u64 = 86_400;
    let text = text.strip_prefix('P').filter(|rest| !rest.is_empty() && !rest.ends_with('T'))?;
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let date = sum(date, &[('Y', 365 * DAY), ('M', 30 * DAY), ('W', 7 * DAY), ('D', DAY)])?;
    Some(date.saturating_add(sum(time, &[('H', 3600), ('M', 60), ('S', 1)])?))
}

/// `units` are the letters that may appear, in their order, each with its seconds.
fn sum(mut text: &str, units: &[(char, u64)]) -> Option<Duration> {
    let mut total = Duration::ZERO;
    for &(letter, seconds) in units {
        let Some((number, rest)) = text.split_once(letter) else { continue };
        let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let whole = Duration::from_secs(whole.parse().unwrap_or(u64::MAX).saturating_mul(seconds));
        let billionths: u64 = format!("{fraction:0<9.9}").parse().ok()?;
        total =
            total.saturating_add(whole).saturating_add(Duration::from_nanos(billionths * seconds));
        text = rest;
    }
    text.is_empty().then_some(total)
}
