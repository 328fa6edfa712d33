//! Where values begin and end, and whether they are well formed. Nothing here allocates.
//!
//! `None` from a function of this file means that the bytes are malformed.

use super::{Described, Encoded};
use crate::wire::amqp::codes::type_code::*;
use crate::wire::amqp::error::AmqpError;

/// How deep values may be nested. It bounds the recursion here, and in whatever reads them later.
const MAX_DEPTH: u32 = 64;

impl<'a> Encoded<'a> {
    /// Checks the next value, and takes it off the input.
    pub(crate) fn take(input: &mut &'a [u8]) -> Result<Encoded<'a>, AmqpError> {
        match take_unchecked(input, MAX_DEPTH) {
            Some(value) if value.is_well_formed(MAX_DEPTH) => Ok(value),
            _ => Err(AmqpError::malformed(format!(
                "a value is malformed, or nested more than {MAX_DEPTH} deep"
            ))),
        }
    }

    /// It also answers `None` for a value that is not described.
    pub(crate) fn described(self) -> Option<Described<'a>> {
        if self.code != DESCRIBED {
            return None;
        }
        let mut input = self.content;
        let descriptor = take_unchecked(&mut input, MAX_DEPTH)?;
        let value = take_unchecked(&mut input, MAX_DEPTH)?;
        Some(Described { descriptor, value })
    }

    /// Finds the items of a list, map or array. It also answers `None` for a value that has no count.
    pub(super) fn open(self) -> Option<Items<'a>> {
        if !self.has_count() {
            return None;
        }
        let mut input = self.content;
        let remaining = take_length(self.code, &mut input)?;
        // Elements of no width would otherwise let a few bytes stand for billions.
        if remaining > input.len() {
            return None;
        }
        let mut items = Items { remaining, input, element_code: None };
        if self.is_array() {
            items.take_element_code()?;
        }
        Some(items)
    }

    /// Whether its content is a count of items, and then the items.
    fn has_count(self) -> bool {
        matches!(self.code, LIST_8 | LIST_32 | MAP_8 | MAP_32 | ARRAY_8 | ARRAY_32)
    }

    fn is_well_formed(self, depth_left: u32) -> bool {
        match self.code {
            DESCRIBED => depth_left > 0 && self.has_well_formed_parts(depth_left - 1),
            _ if self.has_count() => depth_left > 0 && self.has_well_formed_items(depth_left - 1),
            STRING_8 | STRING_32 | SYMBOL_8 | SYMBOL_32 => self.text().is_some(),
            CHAR => self.character().is_some(),
            _ => true,
        }
    }

    fn has_well_formed_parts(self, depth_left: u32) -> bool {
        self.described().is_some_and(|Described { descriptor, value }| {
            descriptor.is_well_formed(depth_left) && value.is_well_formed(depth_left)
        })
    }

    fn has_well_formed_items(self, depth_left: u32) -> bool {
        let Some(mut items) = self.open() else { return false };
        if self.is_map() && items.remaining % 2 == 1 {
            return false;
        }
        while items.remaining > 0 {
            if !items.next().is_some_and(|item| item.is_well_formed(depth_left)) {
                return false;
            }
        }
        items.input.is_empty()
    }
}

/// The values inside a list, map or array.
#[derive(Clone, Default)]
pub(in crate::wire::amqp) struct Items<'a> {
    remaining: usize,
    input: &'a [u8],
    /// The type code that all the elements of an array share.
    element_code: Option<u8>,
}

impl Items<'_> {
    pub(crate) fn len(&self) -> usize {
        self.remaining
    }

    /// Reads an array's type code, which an empty array may leave out. Descriptors before it are
    /// skipped, and each must be a simple value.
    fn take_element_code(&mut self) -> Option<()> {
        while let Some(&code) = self.input.split_off_first() {
            self.element_code = Some(code);
            if code != DESCRIBED {
                break;
            }
            let descriptor = take_unchecked(&mut self.input, 0)?;
            if !descriptor.is_well_formed(0) {
                return None;
            }
        }
        Some(())
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Encoded<'a>;

    fn next(&mut self) -> Option<Encoded<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        match self.element_code {
            Some(code) => {
                let content = take_content(code, &mut self.input)?;
                Some(Encoded { code, content, whole: &[] })
            }
            None => take_unchecked(&mut self.input, MAX_DEPTH),
        }
    }
}

/// Takes the next value, without looking inside a list, map or array.
fn take_unchecked<'a>(input: &mut &'a [u8], depth_left: u32) -> Option<Encoded<'a>> {
    let start = *input;
    let code = *input.split_off_first()?;
    let content = if code == DESCRIBED {
        let depth_left = depth_left.checked_sub(1)?;
        let after_code = *input;
        let _descriptor = take_unchecked(input, depth_left)?;
        let _value = take_unchecked(input, depth_left)?;
        &after_code[..after_code.len() - input.len()]
    } else {
        take_content(code, input)?
    };
    Some(Encoded { code, content, whole: &start[..start.len() - input.len()] })
}

/// Takes what follows a type code.
fn take_content<'a>(code: u8, input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let size = match code {
        NULL | TRUE | FALSE | ZERO_UINT | ZERO_ULONG | EMPTY_LIST => 0,
        UBYTE | BYTE | SMALL_UINT | SMALL_ULONG | SMALL_INT | SMALL_LONG | BOOLEAN => 1,
        USHORT | SHORT => 2,
        UINT | INT | FLOAT | CHAR | DECIMAL32 => 4,
        ULONG | LONG | DOUBLE | TIMESTAMP | DECIMAL64 => 8,
        DECIMAL128 | UUID => 16,
        _ => take_length(code, input)?,
    };
    input.split_off(..size)
}

/// Takes a size or a count, which has one byte or four as the type code says.
fn take_length(code: u8, input: &mut &[u8]) -> Option<usize> {
    let width = match code {
        BINARY_8 | STRING_8 | SYMBOL_8 | LIST_8 | MAP_8 | ARRAY_8 => 1,
        BINARY_32 | STRING_32 | SYMBOL_32 | LIST_32 | MAP_32 | ARRAY_32 => 4,
        _ => return None,
    };
    let bytes = input.split_off(..width)?;
    Some(bytes.iter().fold(0, |length, byte| (length << 8) | usize::from(*byte)))
}
