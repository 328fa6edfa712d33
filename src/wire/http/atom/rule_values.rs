//! The typed values of a rule's parameters and properties in XML.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::xml::Element;
use crate::duration;
use crate::error::{Result, error, excerpt};
use crate::message::PropertyValue;
use crate::time::{parse_instant, parse_time_span, rfc3339, signed_nanos};

const NANOS_PER_MILLISECOND: i128 = 1_000_000;
/// .NET counts time in ticks.
const NANOS_PER_TICK: i128 = 100;

/// How a rule's times are written. A client reads them back as it gave them.
#[derive(Clone, Copy)]
pub(super) enum TimeStyle {
    Utc,
    Zoneless,
}

pub(super) fn read_value(element: &Element) -> Result<PropertyValue> {
    use PropertyValue as P;
    Ok(match element.xsi_type() {
        "string" | "" => element.text.as_str().into(),
        "boolean" => P::Bool(element.flag()?),
        "byte" => P::I8(element.value()?),
        "short" => P::I16(element.value()?),
        // A client may call any whole number an int.
        "int" => element.value().map(P::I32).or_else(|_| element.value().map(P::I64))?,
        "long" => P::I64(element.value()?),
        "unsignedByte" => P::U8(element.value()?),
        "unsignedShort" => P::U16(element.value()?),
        "unsignedInt" => P::U32(element.value()?),
        "unsignedLong" => P::U64(element.value()?),
        "float" => P::F32(element.value()?),
        "double" => P::F64(element.value()?),
        "guid" => P::Uuid(element.value()?),
        "duration" => P::Duration(element.duration()?),
        "dateTime" => read_time(element.text.trim()).ok_or_else(|| element.invalid())?.into(),
        "base64Binary" => {
            STANDARD.decode(element.text.trim()).map_err(|_| element.invalid())?.into()
        }
        unknown => {
            return Err(error!(
                Argument,
                "a rule cannot have a value of the type '{}'",
                excerpt(unknown)
            ));
        }
    })
}

pub(super) fn is_zoneless_time(value: &Element) -> bool {
    value.xsi_type() == "dateTime" && zone_start(&value.text).is_none()
}

/// Where the zone starts in a date and time, if it has one. A `-` before the `T` is the date's.
fn zone_start(text: &str) -> Option<usize> {
    text.rfind(['Z', '+', '-']).filter(|start| text[..*start].contains('T'))
}

/// A time without a zone is taken to be in UTC.
fn read_time(text: &str) -> Option<SystemTime> {
    let (local, zone) = text.split_at(zone_start(text).unwrap_or(text.len()));
    // The zone is empty, or `Z`, or a sign and an offset.
    let offset = if zone.len() > 1 { parse_time_span(&zone[1..])? } else { Duration::ZERO };
    let local = parse_instant(local)?;
    if zone.starts_with('-') { local.checked_add(offset) } else { local.checked_sub(offset) }
}

/// Keeps .NET's ticks of 100 nanoseconds, so that a client reads back the time that it gave.
fn write_time(time: SystemTime, style: TimeStyle) -> String {
    let to_the_millisecond = rfc3339(time).replace('Z', "");
    let ticks = signed_nanos(time).rem_euclid(NANOS_PER_MILLISECOND) / NANOS_PER_TICK;
    let more_digits = format!("{ticks:04}");
    let local = to_the_millisecond + more_digits.trim_end_matches('0');
    match style {
        TimeStyle::Utc => local + "Z",
        TimeStyle::Zoneless => local.trim_end_matches(".000").to_owned(),
    }
}

pub(super) fn value_element(value: &PropertyValue, style: TimeStyle) -> Element {
    use PropertyValue::*;
    let xsi_type = match value {
        Null => return Element::new("Value").with("i:nil", true),
        Bool(_) => "boolean",
        I8(_) => "byte",
        I16(_) => "short",
        I32(_) => "int",
        I64(_) => "long",
        U8(_) => "unsignedByte",
        U16(_) => "unsignedShort",
        U32(_) => "unsignedInt",
        U64(_) => "unsignedLong",
        F32(_) => "float",
        F64(_) => "double",
        Uuid(_) => "guid",
        Duration(_) => "duration",
        Timestamp(_) => "dateTime",
        Binary(_) => "base64Binary",
        Decimal(_) | Char(_) | String(_) | Amqp(_) => "string",
    };
    let text = match value {
        Duration(span) => duration::format(*span),
        Timestamp(time) => write_time(*time, style),
        Binary(bytes) => STANDARD.encode(bytes),
        _ => value.to_string(),
    };
    // JavaScript takes the prefix to have four letters.
    Element::of("Value", text)
        .with("i:type", format!("d6p1:{xsi_type}"))
        .with("xmlns:d6p1", "http://www.w3.org/2001/XMLSchema")
}
