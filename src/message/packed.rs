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
    whole: &'a str,
    /// Where its label is.
    start: usize,
    text_span: Range<usize>,
}

impl<'a> Packed<'a> {
    pub(super) fn text(&self) -> &'a str {
        &self.whole[self.text_span.clone()]
    }

    /// Whether its text is this one. Unlike `text`, it need not check where characters begin.
    pub(super) fn is(&self, text: &str) -> bool {
        self.whole.as_bytes().get(self.text_span.clone()) == Some(text.as_bytes())
    }

    /// Where it lies, with its label and length.
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.text_span.end
    }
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

    #[inline]
    pub(super) fn first_label(&self) -> Option<u8> {
        self.as_str().bytes().next()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Packed<'_>> + Clone {
        let whole = self.as_str();
        let mut start = 0;
        std::iter::from_fn(move || {
            let label = *whole.as_bytes().get(start)?;
            let text_span = find_text(whole.as_bytes(), start + 1);
            let packed = Packed { label, whole, start, text_span };
            start = packed.text_span.end;
            Some(packed)
        })
    }

    #[inline(always)]
    pub(super) fn push(&mut self, label: u8, text: &str) {
        match self {
            // A text that fits in place has a length of one digit.
            PackedTexts::Inline(whole) if text.len() + 2 <= whole.remaining_capacity() => {
                whole.push(ascii(label));
                whole.push(ascii(text.len() as u8));
                whole.push_str(text);
            }
            _ => self.push_on_heap(label, text),
        }
    }

    fn push_on_heap(&mut self, label: u8, text: &str) {
        let whole = self.on_heap(text.len());
        whole.push(ascii(label));
        write_length(text.len(), whole);
        whole.push_str(text);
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

/// The mask changes no label or digit. It tells the compiler that the character takes one byte.
fn ascii(byte: u8) -> char {
    char::from(byte & 0x7F)
}

fn write_length(mut length: usize, out: &mut String) {
    let base = usize::from(BASE);
    while length >= base {
        out.push(ascii(BASE + (length % base) as u8));
        length /= base;
    }
    out.push(ascii(length as u8));
}

/// Reads the length whose first digit is at `position`, and tells where the text after it lies.
fn find_text(whole: &[u8], mut position: usize) -> Range<usize> {
    let mut length = 0;
    let mut weight = 1;
    while whole[position] >= BASE {
        length += usize::from(whole[position] - BASE) * weight;
        weight *= usize::from(BASE);
        position += 1;
    }
    length += usize::from(whole[position]) * weight;
    let start = position + 1;
    start..start + length
}
