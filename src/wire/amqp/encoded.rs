//! AMQP values read where they lie, so that users' values pass through byte for byte.
//!
//! All that a client sends is checked here first, for its sizes, counts and depth.

use std::time::Duration;

use bytes::Bytes;

use super::refusal::Refusal;
use crate::message::amqp::{DECIMAL_BIAS, TIME_SPAN};
use crate::message::{Decimal, PropertyValue, Uuid};
use crate::time::{duration_from_nanos, from_signed_nanos};

const MAX_DEPTH: u32 = 64;
const DESCRIBED: u8 = 0x00;

/// A value that is known to be well formed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoded<'a> {
    code: u8,
    /// What follows the code and the size.
    content: &'a [u8],
    /// With the code and the size. An element of an array has neither, and so nothing here.
    pub(super) whole: &'a [u8],
}

/// The values inside a list, map or array.
#[derive(Clone, Default)]
pub(super) struct Items<'a> {
    left: usize,
    rest: &'a [u8],
    /// The one code of an array's elements.
    code: Option<u8>,
}

impl<'a> Encoded<'a> {
    pub(super) const NULL: Encoded<'static> = Encoded { code: 0x40, content: &[], whole: &[0x40] };

    /// Checks the next value, and takes it off the input.
    pub(super) fn take(input: &mut &'a [u8]) -> Result<Encoded<'a>, Refusal> {
        split(input, MAX_DEPTH).filter(|value| value.check(MAX_DEPTH).is_some()).ok_or_else(|| {
            Refusal::malformed(format!(
                "a value is malformed, or nested more than {MAX_DEPTH} deep"
            ))
        })
    }

    fn check(self, depth: u32) -> Option<()> {
        match self.code {
            DESCRIBED => {
                let ((descriptor, value), depth) = (self.described()?, depth.checked_sub(1)?);
                descriptor.check(depth).and(value.check(depth))
            }
            0xC0.. => {
                let (mut items, depth) = (self.open()?, depth.checked_sub(1)?);
                let is_odd_map = self.is_map() && items.left % 2 == 1;
                (0..items.left).try_for_each(|_| items.next()?.check(depth))?;
                (items.rest.is_empty() && !is_odd_map).then_some(())
            }
            0xA1 | 0xB1 | 0xA3 | 0xB3 => self.text().map(drop),
            0x73 => char::from_u32(self.unsigned() as u32).map(drop),
            _ => Some(()),
        }
    }

    fn open(self) -> Option<Items<'a>> {
        let mut rest = self.content;
        let (left, mut code) = (length(self.code, &mut rest)?, None);
        // Elements of no width would otherwise let a few bytes stand for billions.
        if left > rest.len() {
            return None;
        }
        while self.code >= 0xE0 && !rest.is_empty() && code.is_none_or(|own| own == DESCRIBED) {
            code = Some(*rest.split_off_first()?);
            if code == Some(DESCRIBED) {
                split(&mut rest, 0).filter(|descriptor| descriptor.code < 0xC0)?.check(0)?;
            }
        }
        Some(Items { left, rest, code })
    }

    pub(super) fn is_null(self) -> bool {
        self.code == 0x40
    }

    pub(super) fn or_none(self) -> Option<Encoded<'a>> {
        Some(self).filter(|own| !own.is_null())
    }

    pub(super) fn is_list(self) -> bool {
        matches!(self.code, 0x45 | 0xC0 | 0xD0)
    }

    /// Whether it is a list or an array.
    pub(super) fn has_items(self) -> bool {
        self.is_list() || self.code >= 0xE0
    }

    /// Whether it is a list, map or array, or describes one.
    pub(super) fn is_compound(self) -> bool {
        let described = self.described().map(|(_, value)| value);
        described.map_or(self.has_items() || self.is_map(), Encoded::is_compound)
    }

    pub(super) fn is_map(self) -> bool {
        matches!(self.code, 0xC1 | 0xD1)
    }

    /// A descriptor, and the value that it describes.
    pub(super) fn described(self) -> Option<(Encoded<'a>, Encoded<'a>)> {
        let mut rest = Some(self.content).filter(|_| self.code == DESCRIBED)?;
        Some((split(&mut rest, MAX_DEPTH)?, split(&mut rest, MAX_DEPTH)?))
    }

    /// For a descriptor: its code, which it may also give as one of `names`, counted from `first`.
    pub(super) fn code_among(self, first: u64, names: &[&str]) -> Option<u64> {
        let named = |text| names.iter().position(|name| *name == text);
        self.number().or_else(|| Some(first + named(self.text()?)? as u64))
    }

    /// None for any other kind of value.
    pub(super) fn items(self) -> Items<'a> {
        if self.code >= 0xC0 { self.open().unwrap_or_default() } else { Items::default() }
    }

    /// The first items of a list. Those that it leaves out are null.
    pub(super) fn fields<const N: usize>(self) -> [Encoded<'a>; N] {
        let mut items = self.items();
        std::array::from_fn(|_| items.next().unwrap_or(Encoded::NULL))
    }

    pub(super) fn entries(self) -> impl Iterator<Item = (Encoded<'a>, Encoded<'a>)> {
        let mut items = if self.is_map() { self.items() } else { Items::default() };
        std::iter::from_fn(move || items.next().zip(items.next()))
    }

    /// Null if the map has no such key.
    pub(super) fn get(self, name: &str) -> Encoded<'a> {
        let found = self.entries().find(|(key, _)| key.text() == Some(name));
        found.map_or(Encoded::NULL, |(_, value)| value)
    }

    /// Of a binary, a string or a symbol. Clients mix them up.
    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        (0xA0..0xC0).contains(&self.code).then_some(self.content)
    }

    pub(super) fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// An integer of any width, or a timestamp's milliseconds.
    pub(super) fn number<T: TryFrom<i128>>(self) -> Option<T> {
        let number =
            if self.code == 0x83 { self.signed().into() } else { self.typed()?.as_integer()? };
        number.try_into().ok()
    }

    pub(super) fn time(self) -> Option<std::time::SystemTime> {
        from_signed_nanos(self.number::<i128>()? * 1_000_000)
    }

    fn unsigned(self) -> u128 {
        self.content.iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte))
    }

    fn signed(self) -> i64 {
        if self.content.len() == 1 {
            (self.unsigned() as i8).into()
        } else {
            self.unsigned() as i64
        }
    }

    /// As the library's own type where that loses nothing, and otherwise as it is.
    pub(super) fn to_property(self) -> PropertyValue {
        self.typed().unwrap_or_else(|| PropertyValue::Amqp(Bytes::copy_from_slice(self.whole)))
    }

    fn typed(self) -> Option<PropertyValue> {
        use PropertyValue as P;
        Some(match self.code {
            0x40 => P::Null,
            0x41 | 0x42 => P::Bool(self.code == 0x41),
            0x56 => P::Bool(self.unsigned() != 0),
            0x50 => P::U8(self.unsigned() as u8),
            0x60 => P::U16(self.unsigned() as u16),
            0x43 | 0x52 | 0x70 => P::U32(self.unsigned() as u32),
            0x44 | 0x53 | 0x80 => P::U64(self.unsigned() as u64),
            0x51 => P::I8(self.signed() as i8),
            0x61 => P::I16(self.signed() as i16),
            0x54 | 0x71 => P::I32(self.signed() as i32),
            0x55 | 0x81 => P::I64(self.signed()),
            0x72 => P::F32(f32::from_bits(self.unsigned() as u32)),
            0x82 => P::F64(f64::from_bits(self.unsigned() as u64)),
            0x73 => P::Char(char::from_u32(self.unsigned() as u32)?),
            0x83 => P::Timestamp(self.time()?),
            0x94 => P::Decimal(decimal(self.unsigned())?),
            0x98 => P::Uuid(Uuid::from_u128(self.unsigned())),
            0xA0 | 0xB0 => P::Binary(Bytes::copy_from_slice(self.content)),
            0xA1 | 0xB1 => P::String(self.text()?.to_owned()),
            _ => P::Duration(self.time_span()?),
        })
    }

    fn time_span(self) -> Option<Duration> {
        let (_, ticks) = self.described().filter(|(name, _)| name.text() == Some(TIME_SPAN))?;
        duration_from_nanos(ticks.number::<i128>()? * 100)
    }
}

impl Items<'_> {
    pub(super) fn len(&self) -> usize {
        self.left
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Encoded<'a>;

    fn next(&mut self) -> Option<Encoded<'a>> {
        self.left = self.left.checked_sub(1)?;
        match self.code {
            Some(code) => {
                Some(Encoded { code, content: content(code, &mut self.rest)?, whole: &[] })
            }
            None => split(&mut self.rest, MAX_DEPTH),
        }
    }
}

/// Takes the next value, without looking inside a list, map or array.
fn split<'a>(input: &mut &'a [u8], depth: u32) -> Option<Encoded<'a>> {
    let start = *input;
    let code = *input.split_off_first()?;
    let content = if code == DESCRIBED {
        let depth = depth.checked_sub(1)?;
        split(input, depth).and_then(|_| split(input, depth))?;
        &start[1..start.len() - input.len()]
    } else {
        content(code, input)?
    };
    Some(Encoded { code, content, whole: &start[..start.len() - input.len()] })
}

fn content<'a>(code: u8, input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = match code {
        0x40..=0x45 => 0,
        0x50..=0x56 => 1,
        0x60 | 0x61 => 2,
        0x70..=0x74 => 4,
        0x80..=0x84 => 8,
        0x94 | 0x98 => 16,
        0xA0 | 0xA1 | 0xA3 | 0xC0 | 0xC1 | 0xE0 => length(code, input)?,
        0xB0 | 0xB1 | 0xB3 | 0xD0 | 0xD1 | 0xF0 => length(code, input)?,
        _ => return None,
    };
    input.split_off(..len)
}

/// A size or a count. One bit of the code says whether it has one byte or four.
fn length(code: u8, input: &mut &[u8]) -> Option<usize> {
    let bytes = input.split_off(..if code & 0x10 == 0 { 1 } else { 4 })?;
    Some(bytes.iter().fold(0, |length, byte| length << 8 | usize::from(*byte)))
}

/// Reads the standard's layout and Microsoft's, which has the exponent's top bits two places lower.
/// By the standard such an exponent would be far beyond any decimal's, so they cannot be confused.
fn decimal(bits: u128) -> Option<Decimal> {
    const TOP_BITS: u32 = DECIMAL_BIAS & !0x7F;
    let mut exponent = (bits >> 113) as u32 & 0x3FFF;
    if exponent & !0x7F == TOP_BITS >> 2 {
        exponent = TOP_BITS | exponent & 0x7F;
    }
    let scale = DECIMAL_BIAS.checked_sub(exponent)?;
    let (size, is_negative) = ((bits & ((1 << 113) - 1)) as i128, bits >> 127 == 1);
    let decimal = Decimal::new(if is_negative { -size } else { size }, scale).ok()?;
    // The library has no negative zero.
    (size != 0 || !is_negative).then_some(decimal)
}
