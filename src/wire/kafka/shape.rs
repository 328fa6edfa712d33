//! The outline of a request. `kafka-protocol` reserves whatever room an array's length asks for, so
//! a request is walked first to see that its arrays are really there.

use std::ops::RangeInclusive;

use bytes::Buf;

/// Of all the arrays and tagged fields of one request.
pub(super) const MAX_ITEMS: usize = 100_000;

#[derive(Clone, Debug)]
pub(super) enum Part {
    Fixed(usize),
    Text,
    Blob,
    /// An array of single values.
    Many(&'static Part),
    /// An array of structs.
    Each(Shape),
    /// A part that only these versions have.
    In(RangeInclusive<i16>, &'static Part),
}

pub(super) type Shape = &'static [Part];

pub(super) const LAST: i16 = i16::MAX;

pub(super) struct Walk<'a> {
    rest: &'a [u8],
    version: i16,
    /// Lengths are varints, and every struct ends in tagged fields.
    is_flexible: bool,
    items_left: usize,
}

impl<'a> Walk<'a> {
    /// Whether the request, from its header on, has that shape and not too many items.
    pub(super) fn fits(request: &'a [u8], shape: Shape, version: i16, is_flexible: bool) -> bool {
        let mut walk = Walk { rest: request, version, is_flexible: false, items_left: MAX_ITEMS };
        let header = walk.fields(&[Part::Fixed(8), Part::Text]);
        walk.is_flexible = is_flexible;
        header.and_then(|()| walk.fields(&[])).and_then(|()| walk.fields(shape)).is_some()
    }

    fn fields(&mut self, shape: Shape) -> Option<()> {
        shape.iter().try_for_each(|part| self.part(part))?;
        let tags = if self.is_flexible { self.varint()? } else { 0 };
        self.repeat(tags, |walk| {
            walk.varint().and_then(|_| walk.varint()).and_then(|size| walk.skip(size))
        })
    }

    fn part(&mut self, part: &Part) -> Option<()> {
        match part {
            Part::Fixed(size) => self.skip(*size),
            Part::Text => self.length(2).and_then(|size| self.skip(size)),
            Part::Blob => self.length(4).and_then(|size| self.skip(size)),
            Part::Many(item) => {
                self.length(4).and_then(|count| self.repeat(count, |walk| walk.part(item)))
            }
            Part::Each(shape) => {
                self.length(4).and_then(|count| self.repeat(count, |walk| walk.fields(shape)))
            }
            Part::In(versions, part) if versions.contains(&self.version) => self.part(part),
            Part::In(..) => Some(()),
        }
    }

    fn repeat(&mut self, count: usize, item: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        self.items_left = self.items_left.checked_sub(count)?;
        (0..count).try_for_each(|_| item(self))
    }

    /// Null counts as empty.
    fn length(&mut self, width: usize) -> Option<usize> {
        match self.is_flexible {
            true => Some(self.varint()?.saturating_sub(1)),
            false if width == 2 => Some(self.rest.try_get_i16().ok()?.max(0) as usize),
            false => Some(self.rest.try_get_i32().ok()?.max(0) as usize),
        }
    }

    fn varint(&mut self) -> Option<usize> {
        let before = self.rest.len();
        let number = u32::try_from(super::batch::get_unsigned(&mut self.rest)?).ok()?;
        // The library stops reading after five bytes.
        (before - self.rest.len() <= 5).then_some(number as usize)
    }

    fn skip(&mut self, size: usize) -> Option<()> {
        self.rest.split_off(..size).map(drop)
    }
}

/// A request's body with that shape, whose arrays have two items, and whose numbers are zero.
#[cfg(test)]
pub(super) fn sample(shape: &[Part], version: i16, is_flexible: bool, out: &mut Vec<u8>) {
    fn put(part: &Part, version: i16, is_flexible: bool, out: &mut Vec<u8>) {
        let length = |count: u8, width: usize| match is_flexible {
            true => vec![count + 1],
            false => [&[0; 3][..width - 1], &[count]].concat(),
        };
        match part {
            Part::Fixed(size) => out.extend(vec![0; *size]),
            Part::Text => out.extend(length(1, 2).into_iter().chain(*b"h")),
            Part::Blob => out.extend(length(1, 4).into_iter().chain(*b"h")),
            Part::Many(item) => {
                out.extend(length(2, 4));
                (0..2).for_each(|_| put(item, version, is_flexible, out));
            }
            Part::Each(shape) => {
                out.extend(length(2, 4));
                (0..2).for_each(|_| sample(shape, version, is_flexible, out));
            }
            Part::In(versions, part) if versions.contains(&version) => {
                put(part, version, is_flexible, out)
            }
            Part::In(..) => {}
        }
    }
    shape.iter().for_each(|part| put(part, version, is_flexible, out));
    out.extend(is_flexible.then_some(0));
}
