//! The two layouts of a 128-bit decimal.
//!
//! The standard's layout has a sign bit, 14 bits of biased exponent, and the mantissa. Microsoft's
//! encoder puts the top seven bits of the exponent two places lower. By the standard such an exponent
//! would be far beyond any decimal's, so the layouts cannot be confused.

use super::values::{Value, encode};
use crate::message::Decimal;
use crate::message::amqp::DECIMAL_BIAS;

const SIGN_BIT: u128 = 1 << 127;
const MANTISSA_BITS: u32 = 113;
const MANTISSA_MASK: u128 = (1 << MANTISSA_BITS) - 1;
const EXPONENT_MASK: u32 = 0x3FFF;
/// The bits of the exponent that are the same in both layouts.
const LOW_EXPONENT_MASK: u32 = 0x7F;
/// The other bits of the exponent, which are these in every decimal that the library can hold.
const HIGH_EXPONENT: u32 = DECIMAL_BIAS & !LOW_EXPONENT_MASK;
const MICROSOFT_SHIFT: u32 = 2;

/// Reads either layout. It answers `None` for a number that the library cannot hold exactly.
pub(super) fn from_bits(bits: u128) -> Option<Decimal> {
    let mut exponent = (bits >> MANTISSA_BITS) as u32 & EXPONENT_MASK;
    let is_microsofts = exponent & !LOW_EXPONENT_MASK == HIGH_EXPONENT >> MICROSOFT_SHIFT;
    if is_microsofts {
        exponent = HIGH_EXPONENT | (exponent & LOW_EXPONENT_MASK);
    }
    let scale = DECIMAL_BIAS.checked_sub(exponent)?;
    let magnitude = (bits & MANTISSA_MASK) as i128;
    let is_negative = bits & SIGN_BIT != 0;
    // The library has no negative zero.
    if is_negative && magnitude == 0 {
        return None;
    }
    Decimal::new(if is_negative { -magnitude } else { magnitude }, scale).ok()
}

pub(super) fn in_microsofts_layout(number: Decimal) -> Value {
    const SIGN_MASK: u8 = 0x80;
    let mut bytes = encode(&Value::Decimal(number));
    // The byte after the type code holds the sign and the top of the exponent.
    let sign = bytes[1] & SIGN_MASK;
    let high_exponent = bytes[1] & !SIGN_MASK;
    bytes[1] = sign | (high_exponent >> MICROSOFT_SHIFT);
    Value::Amqp(bytes.into())
}
