//! Typed values of application properties.

use std::fmt;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::decimal::Decimal;
use super::id::hex;
use super::uuid::Uuid;
use crate::time::rfc3339;

/// The value of a property. Its type is kept from sender to receiver.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum PropertyValue {
    /// Present, but without a value. Filters tell it from a missing property.
    Null,
    /// A boolean.
    Bool(bool),
    /// A signed 8-bit integer.
    I8(i8),
    /// A signed 16-bit integer.
    I16(i16),
    /// A signed 32-bit integer.
    I32(i32),
    /// A signed 64-bit integer.
    I64(i64),
    /// An unsigned 8-bit integer.
    U8(u8),
    /// An unsigned 16-bit integer.
    U16(u16),
    /// An unsigned 32-bit integer.
    U32(u32),
    /// An unsigned 64-bit integer.
    U64(u64),
    /// A 32-bit float.
    F32(f32),
    /// A 64-bit float.
    F64(f64),
    /// An exact decimal number.
    Decimal(Decimal),
    /// One character.
    Char(char),
    /// Text.
    String(String),
    /// Bytes.
    Binary(Bytes),
    /// A UUID.
    Uuid(Uuid),
    /// An instant.
    Timestamp(SystemTime),
    /// A length of time.
    Duration(Duration),
    /// Any other AMQP value, such as a list or a symbol, in AMQP's encoding.
    Amqp(Bytes),
}

impl PropertyValue {
    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            PropertyValue::String(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if this is an integer of any width that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_integer()?.try_into().ok()
    }

    /// The number, if this is an integer. An `i128` holds those of every width and sign.
    pub(crate) fn as_integer(&self) -> Option<i128> {
        Some(match *self {
            PropertyValue::I8(number) => number.into(),
            PropertyValue::I16(number) => number.into(),
            PropertyValue::I32(number) => number.into(),
            PropertyValue::I64(number) => number.into(),
            PropertyValue::U8(number) => number.into(),
            PropertyValue::U16(number) => number.into(),
            PropertyValue::U32(number) => number.into(),
            PropertyValue::U64(number) => number.into(),
            _ => return None,
        })
    }

    /// The bytes that the value counts for in a message's size.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        use PropertyValue::*;
        match self {
            Null | Bool(_) | I8(_) | U8(_) => 1,
            I16(_) | U16(_) => 2,
            I32(_) | U32(_) | F32(_) | Char(_) => 4,
            I64(_) | U64(_) | F64(_) | Timestamp(_) | Duration(_) => 8,
            Decimal(_) | Uuid(_) => 16,
            String(text) => text.len(),
            Binary(bytes) | Amqp(bytes) => bytes.len(),
        }
    }
}

impl fmt::Display for PropertyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use PropertyValue::*;
        match self {
            Null => f.pad("null"),
            Bool(value) => value.fmt(f),
            I8(value) => value.fmt(f),
            I16(value) => value.fmt(f),
            I32(value) => value.fmt(f),
            I64(value) => value.fmt(f),
            U8(value) => value.fmt(f),
            U16(value) => value.fmt(f),
            U32(value) => value.fmt(f),
            U64(value) => value.fmt(f),
            F32(value) => value.fmt(f),
            F64(value) => value.fmt(f),
            Decimal(value) => value.fmt(f),
            Char(value) => value.fmt(f),
            String(value) => value.fmt(f),
            Binary(value) | Amqp(value) => f.pad(&hex(value)),
            Uuid(value) => value.fmt(f),
            Timestamp(value) => f.pad(&rfc3339(*value)),
            Duration(value) => write!(f, "{value:?}"),
        }
    }
}

/// Converts each source type to the variant named beside it.
macro_rules! impl_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for PropertyValue {
            #[inline]
            fn from(value: $source) -> PropertyValue {
                PropertyValue::$variant(value.into())
            }
        }
    )*};
}

impl_from! {
    bool => Bool,
    i8 => I8,
    i16 => I16,
    i32 => I32,
    i64 => I64,
    u8 => U8,
    u16 => U16,
    u32 => U32,
    u64 => U64,
    f32 => F32,
    f64 => F64,
    Decimal => Decimal,
    char => Char,
    String => String,
    &String => String,
    &str => String,
    Bytes => Binary,
    Vec<u8> => Binary,
    Uuid => Uuid,
    SystemTime => Timestamp,
    Duration => Duration,
}

impl From<usize> for PropertyValue {
    /// A `long` where it fits, since filters cannot compare a `ulong` with their literals.
    fn from(count: usize) -> PropertyValue {
        i64::try_from(count).map_or(PropertyValue::U64(count as u64), PropertyValue::I64)
    }
}

impl<T: Into<PropertyValue>> From<Option<T>> for PropertyValue {
    fn from(value: Option<T>) -> PropertyValue {
        value.map_or(PropertyValue::Null, Into::into)
    }
}
