//! Short texts side by side in one buffer, so that each costs its bytes and not an allocation.
//!
//! ```text
//! ┌───────┬────────┬───────────┬───────┬────────┬───────────┐
//! │ label │ length │ text ...  │ label │ length │ text ...  │
//! └───────┴────────┴───────────┴───────┴────────┴───────────┘
//! ```

use std::ops::Range;

use smallvec::SmallVec;

/// A few short texts fit in place.
const INLINE_BYTES: usize = 32;
/// A length of this byte says that the real one follows, as a `usize`.
const LONG: u8 = u8::MAX;

#[derive(Clone, Default)]
pub(super) struct PackedTexts(SmallVec<[u8; INLINE_BYTES]>);

/// One text of a buffer.
pub(super) struct Packed<'a> {
    /// What the text is for. Only the buffer's owner gives it a meaning.
    pub(super) label: u8,
    pub(super) bytes: &'a [u8],
    /// Where it lies, with its label and length.
    pub(super) span: Range<usize>,
}

impl<'a> Packed<'a> {
    pub(super) fn text(&self) -> &'a str {
        str::from_utf8(self.bytes).expect("the bytes were copied from a whole str")
    }
}

impl PackedTexts {
    pub(super) fn iter(&self) -> impl Iterator<Item = Packed<'_>> + Clone {
        let buffer = self.0.as_slice();
        let mut rest = buffer;
        std::iter::from_fn(move || {
            let start = buffer.len() - rest.len();
            let (&[label, short_length], mut after) = rest.split_first_chunk()?;
            let mut length = usize::from(short_length);
            if short_length == LONG {
                let long_length;
                (long_length, after) = after.split_first_chunk()?;
                length = usize::from_ne_bytes(*long_length);
            }
            let bytes;
            (bytes, rest) = after.split_at_checked(length)?;
            Some(Packed { label, bytes, span: start..buffer.len() - rest.len() })
        })
    }

    pub(super) fn push(&mut self, label: u8, text: &str) {
        let short_length = u8::try_from(text.len()).unwrap_or(LONG);
        self.0.push(label);
        self.0.push(short_length);
        if short_length == LONG {
            self.0.extend_from_slice(&text.len().to_ne_bytes());
        }
        self.0.extend_from_slice(text.as_bytes());
    }

    /// `offset` is where a text starts.
    pub(super) fn insert(&mut self, offset: usize, label: u8, text: &str) {
        let old_end = self.0.len();
        self.push(label, text);
        self.0[offset..].rotate_left(old_end - offset);
    }

    pub(super) fn remove(&mut self, span: Range<usize>) {
        self.0.drain(span);
    }
}
