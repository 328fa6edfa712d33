//! How `SET` converts a value to the type of the property that it replaces.

use super::operand::Operand;
use crate::error::{Result, error, excerpt};
use crate::message::{Decimal, PropertyValue};
use crate::time::{parse_instant, parse_time_span};

pub(super) fn convert(value: PropertyValue, like: &PropertyValue) -> Result<PropertyValue> {
    let same_type = std::mem::discriminant(&value) == std::mem::discriminant(like);
    if same_type || value == PropertyValue::Null || *like == PropertyValue::Null {
        return Ok(value);
    }
    let operand = Operand::from(&value);
    try_convert(&operand, like).ok_or_else(|| {
        error!(
            InvalidOperation,
            "the {} '{}' cannot be converted to the property's type, '{}'",
            operand.type_name(),
            excerpt(&operand.to_text()),
            Operand::from(like).type_name()
        )
    })
}

fn try_convert(value: &Operand<'_>, like: &PropertyValue) -> Option<PropertyValue> {
    use PropertyValue as P;
    let text = value.to_text();
    let string = matches!(value, Operand::Text(_)).then(|| text.trim());
    Some(match like {
        P::String(_) => text.as_ref().into(),
        P::Bool(_) => P::Bool(match string {
            Some(string) => string.to_ascii_lowercase().parse().ok()?,
            None => double(value)? != 0.0,
        }),
        P::I8(_) => P::I8(integer(value)?),
        P::I16(_) => P::I16(integer(value)?),
        P::I32(_) => P::I32(integer(value)?),
        P::I64(_) => P::I64(integer(value)?),
        P::U8(_) => P::U8(integer(value)?),
        P::U16(_) => P::U16(integer(value)?),
        P::U32(_) => P::U32(integer(value)?),
        P::U64(_) => P::U64(integer(value)?),
        P::F32(_) => P::F32(double(value)? as f32),
        P::F64(_) => P::F64(double(value)?),
        P::Decimal(_) => {
            let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
            let mantissa = [whole, fraction].concat().parse().ok()?;
            Decimal::new(mantissa, fraction.len().try_into().ok()?).ok()?.into()
        }
        P::Char(_) => P::Char(text.parse().ok()?),
        P::Uuid(_) => P::Uuid(string?.parse().ok()?),
        P::Timestamp(_) => parse_instant(string?)?.into(),
        P::Duration(_) => parse_time_span(string?)?.into(),
        P::Null | P::Binary(_) | P::Amqp(_) => return None,
    })
}

fn integer<T: TryFrom<i128>>(value: &Operand<'_>) -> Option<T> {
    let number = match value {
        Operand::Integer(number, _) => *number,
        Operand::Decimal(number) => number.rounded(),
        Operand::Text(text) => text.trim().parse().ok()?,
        _ => double(value).filter(|number| number.is_finite())?.round_ties_even() as i128,
    };
    number.try_into().ok()
}

fn double(value: &Operand<'_>) -> Option<f64> {
    match value {
        Operand::Bool(flag) => Some(u8::from(*flag).into()),
        Operand::Text(_) | Operand::Decimal(_) => value.to_text().trim().parse().ok(),
        _ => value.to_double(),
    }
}
