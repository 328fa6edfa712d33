//! Short texts side by side in one string, so that each costs its bytes and not an allocation.
//!
//! ```text
//! ┌───────┬────────┬───────────┬───────┬────────┬───────────┐
//! │ label │ length │ text ...  │ label │ length │ text ...  │
//! └───────┴────────┴───────────┴───────┴────────┴───────────┘
//! ```
//!
//! Labels and lengths are ASCII. So the whole is a `str`, and a text is read without a check for UTF-8.

use std::ops::Range;

use arrayvec::ArrayString;

/// With its tag and length, the string then takes 40 bytes.
const INLINE_BYTES: usize = 32;
/// A length is written in digits of this base, the lowest first. Each but the last has the base added.
const BASE: u8 = 64;

#[derive(Clone)]
pub(super) enum PackedTexts {
    Inline(ArrayString<INLINE_BYTES>),
    Heap(String),
}

/// One text of the string.
pub(super) struct Packed<'a> {
    /// What the text is for, below 128. Only the string's owner gives it a meaning.
    pub(super) label: u8,
    pub(super) text: &'a str,
    /// Where it lies, with its label and length.
    pub(super) span: Range<usize>,
}

impl Default for PackedTexts {
    fn default() -> PackedTexts {
        PackedTexts::Inline(ArrayString::new())
    }
}

impl PackedTexts {
    pub(super) fn is_empty(&self) -> bool {
        self.as_str().is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Packed<'_>> + Clone {
        let whole = self.as_str();
        let mut start = 0;
        std::iter::from_fn(move || {
            let (&label, digits) = whole.as_bytes()[start..].split_first()?;
            let (length, digit_count) = read_length(digits);
            let text_start = start + 1 + digit_count;
            let span = start..text_start + length;
            start = span.end;
            Some(Packed { label, text: &whole[text_start..span.end], span })
        })
    }

    pub(super) fn push(&mut self, label: u8, text: &str) {
        match self {
            // A text that fits in place has a length of one digit.
            PackedTexts::Inline(whole) if text.len() + 2 <= whole.remaining_capacity() => {
                whole.push(label.into());
                whole.push((text.len() as u8).into());
                whole.push_str(text);
            }
            _ => {
                let whole = self.on_heap(text.len());
                whole.push(label.into());
                write_length(text.len(), whole);
                whole.push_str(text);
            }
        }
    }

    /// Puts a text in the place of `span`, which may be empty.
    pub(super) fn replace(&mut self, span: Range<usize>, label: u8, text: &str) {
        let old = std::mem::take(self);
        let (before, after) = (&old.as_str()[..span.start], &old.as_str()[span.end..]);
        self.push_packed(before);
        self.push(label, text);
        self.push_packed(after);
    }

    fn push_packed(&mut self, packed: &str) {
        match self {
            PackedTexts::Inline(whole) if packed.len() <= whole.remaining_capacity() => {
                whole.push_str(packed);
            }
            _ => self.on_heap(packed.len()).push_str(packed),
        }
    }

    fn as_str(&self) -> &str {
        match self {
            PackedTexts::Inline(whole) => whole,
            PackedTexts::Heap(whole) => whole,
        }
    }

    /// Moves the string to the heap, with room for `more` bytes and a few further texts.
    fn on_heap(&mut self, more: usize) -> &mut String {
        if let PackedTexts::Inline(inline) = self {
            let mut whole = String::with_capacity(2 * INLINE_BYTES + more);
            whole.push_str(inline);
            *self = PackedTexts::Heap(whole);
        }
        let PackedTexts::Heap(whole) = self else { unreachable!("it was just moved there") };
        whole
    }
}

fn write_length(mut length: usize, out: &mut String) {
    let base = usize::from(BASE);
    while length >= base {
        out.push((BASE + (length % base) as u8).into());
        length /= base;
    }
    out.push((length as u8).into());
}

/// Gives the length that the bytes start with, and its number of digits.
fn read_length(bytes: &[u8]) -> (usize, usize) {
    let mut length = 0;
    let mut count = 0;
    loop {
        let digit = bytes[count];
        length |= usize::from(digit % BASE) << (count as u32 * BASE.ilog2());
        count += 1;
        if digit < BASE {
            return (length, count);
        }
    }
}
