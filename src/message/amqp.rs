//! A message as AMQP has it: its values' encoding, and the parts that the broker only carries.

use super::{Decimal, Message, PropertyValue};
use crate::time::signed_nanos;

pub(crate) const BINARY: u8 = 0xA0;
pub(crate) const STRING: u8 = 0xA1;
pub(crate) const SYMBOL: u8 = 0xA3;
/// Describes a count of 100-nanosecond ticks.
pub(crate) const TIME_SPAN: &str = "com.microsoft:timespan";
/// Describes a count of those ticks since the year 1, in UTC.
const DATE_TIME_OFFSET: &str = "com.microsoft:datetime-offset";
/// The ticks from the year 1 to 1970.
pub(crate) const EPOCH_TICKS: i64 = 621_355_968_000_000_000;
pub(crate) const DECIMAL_BIAS: u32 = 6176;

/// What an SDK can set and no rule of the broker reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(any(feature = "amqp", feature = "durable")), expect(dead_code))]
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

impl Message {
    pub(crate) fn carried(&self, part: Carried) -> Option<&PropertyValue> {
        let all = &self.0.extras.as_ref()?.carried;
        all.iter().find(|(own, _)| *own == part).map(|(_, value)| value)
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn carry(&mut self, part: Carried, value: PropertyValue) {
        let all = &mut self.extras_mut().carried;
        all.retain(|(own, _)| *own != part);
        all.push((part, value));
    }
}

impl PropertyValue {
    /// A time loses what is below a millisecond, and a duration what is below a tick.
    pub(crate) fn put_amqp(&self, out: &mut Vec<u8>) {
        use PropertyValue::*;
        let mut typed = |code: u8, bytes: &[u8]| out.extend([code].iter().chain(bytes));
        let long = |nanos: i128, unit: i128| {
            nanos.div_euclid(unit).clamp(i64::MIN.into(), i64::MAX.into()) as i64
        };
        match self {
            Null => typed(0x40, &[]),
            Bool(value) => typed(if *value { 0x41 } else { 0x42 }, &[]),
            U8(number) => typed(0x50, &number.to_be_bytes()),
            I8(number) => typed(0x51, &number.to_be_bytes()),
            U16(number) => typed(0x60, &number.to_be_bytes()),
            I16(number) => typed(0x61, &number.to_be_bytes()),
            U32(number) => typed(0x70, &number.to_be_bytes()),
            I32(number) => typed(0x71, &number.to_be_bytes()),
            F32(number) => typed(0x72, &number.to_be_bytes()),
            Char(character) => typed(0x73, &u32::from(*character).to_be_bytes()),
            U64(number) => typed(0x80, &number.to_be_bytes()),
            I64(number) => typed(0x81, &number.to_be_bytes()),
            F64(number) => typed(0x82, &number.to_be_bytes()),
            Timestamp(time) => typed(0x83, &long(signed_nanos(*time), 1_000_000).to_be_bytes()),
            Decimal(number) => typed(0x94, &decimal128(*number).to_be_bytes()),
            Uuid(uuid) => typed(0x98, &uuid.as_u128().to_be_bytes()),
            String(text) => put_sized(STRING, text.as_bytes(), out),
            Binary(bytes) => put_sized(BINARY, bytes, out),
            Amqp(encoded) => out.extend_from_slice(encoded),
            Duration(span) => {
                out.push(0);
                put_sized(SYMBOL, TIME_SPAN.as_bytes(), out);
                I64(long(span.as_nanos() as i128, 100)).put_amqp(out);
            }
        }
    }
}

/// Nanoseconds since 1970, if the encoded value is .NET's `DateTimeOffset`. It is stored encoded, so
/// that .NET gets back the type that it sent.
pub(crate) fn date_time_offset(encoded: &[u8]) -> Option<i128> {
    let described = encoded.strip_prefix(&[0, SYMBOL, DATE_TIME_OFFSET.len() as u8])?;
    let ticks = match described.strip_prefix(DATE_TIME_OFFSET.as_bytes())? {
        [0x55, small_long] => (*small_long as i8).into(),
        [0x81, long @ ..] => i64::from_be_bytes(long.try_into().ok()?),
        _ => return None,
    };
    Some((i128::from(ticks) - i128::from(EPOCH_TICKS)) * 100)
}

/// `code` is that of the form with a one-byte length.
pub(crate) fn put_sized(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    match u8::try_from(bytes.len()) {
        Ok(len) => out.extend([code, len]),
        Err(_) => out.extend([code + 0x10].into_iter().chain((bytes.len() as u32).to_be_bytes())),
    }
    out.extend_from_slice(bytes);
}

/// IEEE 754's binary form: a sign, a biased exponent and the mantissa.
fn decimal128(number: Decimal) -> u128 {
    u128::from(number.mantissa() < 0) << 127
        | u128::from(DECIMAL_BIAS - number.scale()) << 113
        | number.mantissa().unsigned_abs()
}
