//! A message as AMQP has it: its values' encoding, and the parts that the broker only carries.

use super::{Decimal, PropertyValue, type_code};
use crate::time::signed_nanos;

/// Added to the code of a form with a one-byte length, this gives the form with four.
const FOUR_BYTE_LENGTH: u8 = 0x10;

/// The descriptor of .NET's `TimeSpan`, which is a count of ticks.
pub(crate) const TIME_SPAN: &str = "com.microsoft:timespan";
/// The descriptor of .NET's `DateTimeOffset`, which is a count of ticks since the year 1, in UTC.
const DATE_TIME_OFFSET: &str = "com.microsoft:datetime-offset";
/// The ticks from the year 1 to 1970.
pub(crate) const EPOCH_TICKS: i64 = 621_355_968_000_000_000;
const NANOS_PER_TICK: i128 = 100;
const NANOS_PER_MILLISECOND: i128 = 1_000_000;

/// What a decimal128 adds to its exponent, so that the stored exponent is never negative.
pub(crate) const DECIMAL_BIAS: u32 = 6176;
const DECIMAL_SIGN_BIT: u128 = 1 << 127;
const DECIMAL_MANTISSA_BITS: u32 = 113;

/// A part of an AMQP message that an SDK can set and that no rule of the broker reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carried {
    Durable,
    Priority,
    FirstAcquirer,
    UserId,
    ContentEncoding,
    AbsoluteExpiryTime,
    CreationTime,
    GroupSequence,
    DeliveryAnnotations,
    Footer,
    /// The length of each section of a body that has several, in four bytes each.
    DataSections,
    /// The message annotations whose keys are numbers, as one map.
    NumberedAnnotations,
}

impl PropertyValue {
    /// Appends the value in AMQP's encoding. A time loses what is below a millisecond, and a
    /// duration what is below a tick.
    pub(crate) fn put_amqp(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(type_code::NULL),
            Self::Bool(true) => out.push(type_code::TRUE),
            Self::Bool(false) => out.push(type_code::FALSE),
            Self::U8(number) => put_fixed(type_code::UBYTE, &number.to_be_bytes(), out),
            Self::I8(number) => put_fixed(type_code::BYTE, &number.to_be_bytes(), out),
            Self::U16(number) => put_fixed(type_code::USHORT, &number.to_be_bytes(), out),
            Self::I16(number) => put_fixed(type_code::SHORT, &number.to_be_bytes(), out),
            Self::U32(number) => put_fixed(type_code::UINT, &number.to_be_bytes(), out),
            Self::I32(number) => put_fixed(type_code::INT, &number.to_be_bytes(), out),
            Self::U64(number) => put_fixed(type_code::ULONG, &number.to_be_bytes(), out),
            Self::I64(number) => put_fixed(type_code::LONG, &number.to_be_bytes(), out),
            Self::F32(number) => put_fixed(type_code::FLOAT, &number.to_be_bytes(), out),
            Self::F64(number) => put_fixed(type_code::DOUBLE, &number.to_be_bytes(), out),
            Self::Decimal(number) => {
                put_fixed(type_code::DECIMAL128, &decimal128(*number).to_be_bytes(), out)
            }
            Self::Char(character) => {
                put_fixed(type_code::CHAR, &u32::from(*character).to_be_bytes(), out)
            }
            Self::Uuid(uuid) => put_fixed(type_code::UUID, &uuid.as_u128().to_be_bytes(), out),
            Self::String(text) => put_sized(type_code::STRING_8, text.as_bytes(), out),
            Self::Binary(bytes) => put_sized(type_code::BINARY_8, bytes, out),
            Self::Amqp(encoded) => out.extend_from_slice(encoded),
            Self::Timestamp(time) => {
                let millis = whole_units(signed_nanos(*time), NANOS_PER_MILLISECOND);
                put_fixed(type_code::TIMESTAMP, &millis.to_be_bytes(), out);
            }
            Self::Duration(span) => {
                let ticks = whole_units(span.as_nanos() as i128, NANOS_PER_TICK);
                out.push(type_code::DESCRIBED);
                put_sized(type_code::SYMBOL_8, TIME_SPAN.as_bytes(), out);
                put_fixed(type_code::LONG, &ticks.to_be_bytes(), out);
            }
        }
    }
}

/// Appends a value whose type code implies its length.
fn put_fixed(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.reserve(1 + bytes.len());
    out.push(code);
    out.extend_from_slice(bytes);
}

/// Appends a binary, string or symbol. `code` is that of the form with a one-byte length, and the
/// longer form is chosen where that is too short.
pub(crate) fn put_sized(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    match u8::try_from(bytes.len()) {
        Ok(length) => out.extend([code, length]),
        Err(_) => put_fixed(code + FOUR_BYTE_LENGTH, &(bytes.len() as u32).to_be_bytes(), out),
    }
    out.extend_from_slice(bytes);
}

/// Rounds down to whole units, and saturates at the ends of a long.
fn whole_units(nanos: i128, nanos_per_unit: i128) -> i64 {
    nanos.div_euclid(nanos_per_unit).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The number in IEEE 754's binary form: a sign, a biased exponent and the mantissa.
fn decimal128(number: Decimal) -> u128 {
    let sign = if number.mantissa() < 0 { DECIMAL_SIGN_BIT } else { 0 };
    let exponent = u128::from(DECIMAL_BIAS - number.scale());
    sign | (exponent << DECIMAL_MANTISSA_BITS) | number.mantissa().unsigned_abs()
}

/// Nanoseconds since 1970, if the encoded value is .NET's `DateTimeOffset`. Such a value is stored
/// encoded, so that .NET gets back the type that it sent.
pub(crate) fn date_time_offset(encoded: &[u8]) -> Option<i128> {
    let value = encoded
        .strip_prefix(&[type_code::DESCRIBED, type_code::SYMBOL_8, DATE_TIME_OFFSET.len() as u8])?
        .strip_prefix(DATE_TIME_OFFSET.as_bytes())?;
    let ticks = match value {
        [type_code::SMALL_LONG, byte] => i64::from(*byte as i8),
        [type_code::LONG, bytes @ ..] => i64::from_be_bytes(bytes.try_into().ok()?),
        _ => return None,
    };
    Some((i128::from(ticks) - i128::from(EPOCH_TICKS)) * NANOS_PER_TICK)
}
