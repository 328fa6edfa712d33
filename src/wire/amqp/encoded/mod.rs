//! AMQP values read where they lie, so that users' values pass through byte for byte.
//!
//! All that a client sends is checked here first, for its sizes, counts and depth. `layout` finds
//! where values begin and end and does the checking. This file tells what a checked value holds.

mod layout;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
pub(super) use layout::Items;

use super::codes::descriptor;
use super::codes::type_code::*;
use super::decimal;
use super::error::AmqpError;
use super::values::Value;
use crate::message::Uuid;
use crate::message::amqp::TIME_SPAN;
use crate::time::{duration_from_nanos, from_signed_nanos};

const NANOS_PER_MILLI: i128 = 1_000_000;
/// .NET counts time in ticks.
pub(super) const NANOS_PER_TICK: i128 = 100;

/// A value that is known to be well formed.
///
/// Asking it for a type that it does not have gives `None`, null or no items, and never an error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoded<'a> {
    code: u8,
    /// What follows the type code and the size.
    content: &'a [u8],
    whole: &'a [u8],
}

/// A value with the descriptor that tells what it stands for.
#[derive(Clone, Copy)]
pub(super) struct Described<'a> {
    descriptor: Encoded<'a>,
    pub(super) value: Encoded<'a>,
}

impl Described<'_> {
    /// The descriptor's code, whether the client gave that or its name.
    pub(super) fn code(self) -> Option<u64> {
        self.descriptor.number().or_else(|| descriptor::by_name(self.descriptor.text()?))
    }
}

impl<'a> Encoded<'a> {
    pub(super) const NULL: Encoded<'static> = Encoded { code: NULL, content: &[], whole: &[NULL] };

    /// The value's bytes, with its type code and its size. An element of an array has no code of its
    /// own, and answers no bytes.
    pub(super) fn whole(self) -> &'a [u8] {
        self.whole
    }

    pub(super) fn is_null(self) -> bool {
        self.code == NULL
    }

    pub(super) fn unless_null(self) -> Option<Encoded<'a>> {
        if self.is_null() { None } else { Some(self) }
    }

    pub(super) fn is_true(self) -> bool {
        self.code == TRUE || (self.code == BOOLEAN && self.unsigned() != 0)
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self.code, EMPTY_LIST | LIST_8 | LIST_32)
    }

    pub(super) fn is_map(self) -> bool {
        matches!(self.code, MAP_8 | MAP_32)
    }

    pub(super) fn is_array(self) -> bool {
        matches!(self.code, ARRAY_8 | ARRAY_32)
    }

    /// Whether it is a list, map or array, or describes one.
    pub(super) fn is_compound(self) -> bool {
        match self.described() {
            Some(described) => described.value.is_compound(),
            None => self.is_list() || self.is_map() || self.is_array(),
        }
    }

    /// The items of a list or array, or the keys and values of a map in turn.
    pub(super) fn items(self) -> Items<'a> {
        self.open().unwrap_or_default()
    }

    /// The first items of a list. Those that the list leaves out are null.
    pub(super) fn fields<const N: usize>(self) -> [Encoded<'a>; N] {
        let mut items = self.items();
        std::array::from_fn(|_| items.next().unwrap_or(Encoded::NULL))
    }

    /// The keys of a map, each with its value.
    pub(super) fn entries(self) -> impl Iterator<Item = (Encoded<'a>, Encoded<'a>)> {
        let mut items = if self.is_map() { self.items() } else { Items::default() };
        std::iter::from_fn(move || Some((items.next()?, items.next()?)))
    }

    /// The value that a map has under a name, or null.
    pub(super) fn get(self, name: &str) -> Encoded<'a> {
        let found = self.entries().find(|(key, _)| key.text() == Some(name));
        found.map_or(Encoded::NULL, |(_, value)| value)
    }

    /// The bytes of a binary, a string or a symbol. Clients mix those three up.
    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        match self.code {
            BINARY_8 | BINARY_32 | STRING_8 | STRING_32 | SYMBOL_8 | SYMBOL_32 => {
                Some(self.content)
            }
            _ => None,
        }
    }

    pub(super) fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// For a field that may be null, and must otherwise be text.
    pub(super) fn optional_text(self) -> Result<Option<&'a str>, AmqpError> {
        let text = self.text();
        if text.is_none() && !self.is_null() {
            return Err(AmqpError::malformed("a name, id, key or address is not text"));
        }
        Ok(text)
    }

    /// An integer of any width, or a timestamp's milliseconds.
    pub(super) fn number<T: TryFrom<i128>>(self) -> Option<T> {
        let number = match self.code {
            TIMESTAMP => self.signed().into(),
            _ => self.to_typed_value()?.as_integer()?,
        };
        number.try_into().ok()
    }

    /// A timestamp, or any integer as milliseconds since 1970.
    pub(super) fn time(self) -> Option<SystemTime> {
        from_signed_nanos(self.number::<i128>()? * NANOS_PER_MILLI)
    }

    /// Gives the library's own type where that loses nothing, and otherwise the bytes as they are.
    pub(super) fn to_value(self) -> Value {
        self.to_typed_value().unwrap_or_else(|| Value::Amqp(Bytes::copy_from_slice(self.whole)))
    }

    fn to_typed_value(self) -> Option<Value> {
        Some(match self.code {
            NULL => Value::Null,
            TRUE | FALSE | BOOLEAN => Value::Bool(self.is_true()),
            UBYTE => Value::U8(self.unsigned() as u8),
            USHORT => Value::U16(self.unsigned() as u16),
            ZERO_UINT | SMALL_UINT | UINT => Value::U32(self.unsigned() as u32),
            ZERO_ULONG | SMALL_ULONG | ULONG => Value::U64(self.unsigned() as u64),
            BYTE => Value::I8(self.signed() as i8),
            SHORT => Value::I16(self.signed() as i16),
            SMALL_INT | INT => Value::I32(self.signed() as i32),
            SMALL_LONG | LONG => Value::I64(self.signed()),
            FLOAT => Value::F32(f32::from_bits(self.unsigned() as u32)),
            DOUBLE => Value::F64(f64::from_bits(self.unsigned() as u64)),
            CHAR => Value::Char(self.character()?),
            TIMESTAMP => Value::Timestamp(self.time()?),
            DECIMAL128 => Value::Decimal(decimal::from_bits(self.unsigned())?),
            UUID => Value::Uuid(Uuid::from_u128(self.unsigned())),
            BINARY_8 | BINARY_32 => Value::Binary(Bytes::copy_from_slice(self.content)),
            STRING_8 | STRING_32 => Value::String(self.text()?.to_owned()),
            DESCRIBED => Value::Duration(self.time_span()?),
            _ => return None,
        })
    }

    /// The content as a big-endian number.
    fn unsigned(self) -> u128 {
        self.content.iter().fold(0, |bits, byte| (bits << 8) | u128::from(*byte))
    }

    /// Only a single byte has its sign extended. Wider content is cast to a type of its own width.
    fn signed(self) -> i64 {
        match self.content {
            [byte] => (*byte as i8).into(),
            _ => self.unsigned() as i64,
        }
    }

    fn character(self) -> Option<char> {
        char::from_u32(self.unsigned() as u32)
    }

    /// Reads .NET's `TimeSpan`.
    fn time_span(self) -> Option<Duration> {
        let Described { descriptor, value: ticks } = self.described()?;
        if descriptor.text() != Some(TIME_SPAN) {
            return None;
        }
        duration_from_nanos(ticks.number::<i128>()? * NANOS_PER_TICK)
    }
}
