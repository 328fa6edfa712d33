//! A message as AMQP has it: its values' encoding, and the parts that the broker only carries.

use super::{Decimal, PropertyValue};
use crate::time::signed_nanos;

// The type codes of AMQP 1.0, part 1, section 1.6. An encoded value starts with one of them.
/// A descriptor follows, and then the value that it describes.
const DESCRIBED: u8 = 0x00;
const NULL: u8 = 0x40;
const TRUE: u8 = 0x41;
const FALSE: u8 = 0x42;
const UBYTE: u8 = 0x50;
const BYTE: u8 = 0x51;
/// A long that fits in one byte.
const SMALL_LONG: u8 = 0x55;
const USHORT: u8 = 0x60;
const SHORT: u8 = 0x61;
const UINT: u8 = 0x70;
const INT: u8 = 0x71;
const FLOAT: u8 = 0x72;
const CHAR: u8 = 0x73;
const ULONG: u8 = 0x80;
const LONG: u8 = 0x81;
const DOUBLE: u8 = 0x82;
const TIMESTAMP: u8 = 0x83;
const DECIMAL128: u8 = 0x94;
const UUID: u8 = 0x98;
// These three are the forms with a one-byte length.
pub(crate) const BINARY: u8 = 0xA0;
pub(crate) const STRING: u8 = 0xA1;
pub(crate) const SYMBOL: u8 = 0xA3;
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
            Self::Null => out.push(NULL),
            Self::Bool(true) => out.push(TRUE),
            Self::Bool(false) => out.push(FALSE),
            Self::U8(number) => put_fixed(UBYTE, &number.to_be_bytes(), out),
            Self::I8(number) => put_fixed(BYTE, &number.to_be_bytes(), out),
            Self::U16(number) => put_fixed(USHORT, &number.to_be_bytes(), out),
            Self::I16(number) => put_fixed(SHORT, &number.to_be_bytes(), out),
            Self::U32(number) => put_fixed(UINT, &number.to_be_bytes(), out),
            Self::I32(number) => put_fixed(INT, &number.to_be_bytes(), out),
            Self::U64(number) => put_fixed(ULONG, &number.to_be_bytes(), out),
            Self::I64(number) => put_fixed(LONG, &number.to_be_bytes(), out),
            Self::F32(number) => put_fixed(FLOAT, &number.to_be_bytes(), out),
            Self::F64(number) => put_fixed(DOUBLE, &number.to_be_bytes(), out),
            Self::Decimal(number) => put_fixed(DECIMAL128, &decimal128(*number).to_be_bytes(), out),
            Self::Char(character) => put_fixed(CHAR, &u32::from(*character).to_be_bytes(), out),
            Self::Uuid(uuid) => put_fixed(UUID, &uuid.as_u128().to_be_bytes(), out),
            Self::String(text) => put_sized(STRING, text.as_bytes(), out),
            Self::Binary(bytes) => put_sized(BINARY, bytes, out),
            Self::Amqp(encoded) => out.extend_from_slice(encoded),
            Self::Timestamp(time) => {
                let millis = whole_units(signed_nanos(*time), NANOS_PER_MILLISECOND);
                put_fixed(TIMESTAMP, &millis.to_be_bytes(), out);
            }
            Self::Duration(span) => {
                let ticks = whole_units(span.as_nanos() as i128, NANOS_PER_TICK);
                out.push(DESCRIBED);
                put_sized(SYMBOL, TIME_SPAN.as_bytes(), out);
                put_fixed(LONG, &ticks.to_be_bytes(), out);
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
        .strip_prefix(&[DESCRIBED, SYMBOL, DATE_TIME_OFFSET.len() as u8])?
        .strip_prefix(DATE_TIME_OFFSET.as_bytes())?;
    let ticks = match value {
        [SMALL_LONG, byte] => i64::from(*byte as i8),
        [LONG, bytes @ ..] => i64::from_be_bytes(bytes.try_into().ok()?),
        _ => return None,
    };
    Some((i128::from(ticks) - i128::from(EPOCH_TICKS)) * NANOS_PER_TICK)
}
