//! How `SET` converts a value to the type of the property that it replaces.

use std::mem::discriminant;

use super::operand::Operand;
use crate::error::{Result, error, excerpt};
use crate::message::{Decimal, PropertyValue};
use crate::time::{parse_instant, parse_time_span};

/// Converts `value` to the type of `example`. Null has no type, so if either is null the value
/// stays as it is.
pub(super) fn convert(value: PropertyValue, example: &PropertyValue) -> Result<PropertyValue> {
    let has_the_type = discriminant(&value) == discriminant(example);
    if has_the_type || value == PropertyValue::Null || *example == PropertyValue::Null {
        return Ok(value);
    }
    let operand = Operand::from(&value);
    try_convert(&operand, example).ok_or_else(|| {
        error!(
            InvalidOperation,
            "the {} '{}' cannot be converted to the property's type, '{}'",
            operand.type_name(),
            excerpt(&operand.to_text()),
            Operand::from(example).type_name()
        )
    })
}

fn try_convert(operand: &Operand<'_>, example: &PropertyValue) -> Option<PropertyValue> {
    use PropertyValue as P;
    Some(match example {
        P::String(_) => P::String(operand.to_text().into_owned()),
        P::Bool(_) => P::Bool(to_bool(operand)?),
        P::I8(_) => P::I8(to_integer(operand)?),
        P::I16(_) => P::I16(to_integer(operand)?),
        P::I32(_) => P::I32(to_integer(operand)?),
        P::I64(_) => P::I64(to_integer(operand)?),
        P::U8(_) => P::U8(to_integer(operand)?),
        P::U16(_) => P::U16(to_integer(operand)?),
        P::U32(_) => P::U32(to_integer(operand)?),
        P::U64(_) => P::U64(to_integer(operand)?),
        P::F32(_) => P::F32(to_float(operand)? as f32),
        P::F64(_) => P::F64(to_float(operand)?),
        P::Decimal(_) => P::Decimal(parse_decimal(operand.to_text().trim())?),
        P::Char(_) => P::Char(operand.to_text().parse().ok()?),
        P::Uuid(_) => P::Uuid(trimmed_string(operand)?.parse().ok()?),
        P::Timestamp(_) => P::Timestamp(parse_instant(trimmed_string(operand)?)?),
        P::Duration(_) => P::Duration(parse_time_span(trimmed_string(operand)?)?),
        P::Null | P::Binary(_) | P::Amqp(_) => return None,
    })
}

/// The operand without the space around it, if it is a string.
fn trimmed_string<'a>(operand: &'a Operand<'_>) -> Option<&'a str> {
    match operand {
        Operand::Text(text) => Some(text.trim()),
        _ => None,
    }
}

fn to_bool(operand: &Operand<'_>) -> Option<bool> {
    match trimmed_string(operand) {
        Some(text) => text.to_ascii_lowercase().parse().ok(),
        None => Some(to_float(operand)? != 0.0),
    }
}

/// A fraction is rounded to the nearest integer, and a half to the even one.
fn to_integer<T: TryFrom<i128>>(operand: &Operand<'_>) -> Option<T> {
    let integer = match operand {
        Operand::Integer(number, _) => *number,
        Operand::Decimal(number) => number.rounded(),
        Operand::Text(text) => text.trim().parse().ok()?,
        _ => {
            let float = to_float(operand).filter(|float| float.is_finite())?;
            float.round_ties_even() as i128
        }
    };
    integer.try_into().ok()
}

fn to_float(operand: &Operand<'_>) -> Option<f64> {
    match operand {
        Operand::Bool(false) => Some(0.0),
        Operand::Bool(true) => Some(1.0),
        Operand::Text(_) | Operand::Decimal(_) => operand.to_text().trim().parse().ok(),
        _ => operand.to_double(),
    }
}

fn parse_decimal(text: &str) -> Option<Decimal> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mantissa = [whole, fraction].concat().parse().ok()?;
    let scale = fraction.len().try_into().ok()?;
    Decimal::new(mantissa, scale).ok()
}
