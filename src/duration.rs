//! Durations as .NET writes them.

use std::time::Duration;

use crate::time::{days, parse_time_span};

/// .NET's longest duration has this many days, and stands for never.
const NEVER: Duration = days(10_675_199);

/// Reads `PT5M` or `00:05:00`.
pub(crate) fn parse(text: &str) -> Option<Duration> {
    // .NET takes "05:00" for five hours, where a person may mean five minutes.
    let clock = parse_time_span(text).filter(|_| text.matches(':').count() == 2);
    let span = clock.or_else(|| parse_iso(&text.trim().to_ascii_uppercase()))?;
    Some(if span >= NEVER { Duration::MAX } else { span })
}

/// Writes `PT5M`, to .NET's 100 nanoseconds.
#[cfg(feature = "amqp")]
pub(crate) fn format(span: Duration) -> String {
    if span >= NEVER {
        return "P10675199DT2H48M5.4775807S".to_owned();
    }
    let part = |count: u64, unit| if count > 0 { format!("{count}{unit}") } else { String::new() };
    let whole = span.as_secs();
    let seconds = match span.subsec_nanos() / 100 {
        0 => part(whole % 60, 'S'),
        ticks => format!("{}.{}S", whole % 60, format!("{ticks:07}").trim_end_matches('0')),
    };
    let time = [part(whole / 3600 % 24, 'H'), part(whole / 60 % 60, 'M'), seconds].concat();
    match (part(whole / 86_400, 'D'), time) {
        (date, time) if !time.is_empty() => format!("P{date}T{time}"),
        (date, _) if !date.is_empty() => format!("P{date}"),
        _ => "PT0S".to_owned(),
    }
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
