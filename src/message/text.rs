//! Short strings kept inside a message or a decision, because an id on the heap costs an allocation
//! to build and another to deliver.

use std::fmt;
use std::sync::Arc;

/// A string of up to `N` bytes in place, and a shared one beyond that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Text<const N: usize> {
    /// The bytes after the first `len` are zero, so that equal strings compare as equal.
    Inline {
        len: u8,
        bytes: [u8; N],
    },
    Shared(Arc<str>),
}

impl<const N: usize> Text<N> {
    /// Writes in place, because building the bytes elsewhere and moving them stalls the processor.
    #[inline]
    pub(super) fn set(&mut self, text: &str) {
        let is_blank = matches!(self, Text::Inline { len: 0, .. });
        if !is_blank {
            *self = Text::default();
        }
        match self {
            Text::Inline { len, bytes } if text.len() <= N => {
                bytes[..text.len()].copy_from_slice(text.as_bytes());
                *len = text.len() as u8;
            }
            _ => *self = Text::Shared(text.into()),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Text::Inline { len, .. } => usize::from(*len),
            Text::Shared(text) => text.len(),
        }
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        match self {
            Text::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Text::Shared(text) => text.as_bytes(),
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            Text::Inline { .. } => {
                str::from_utf8(self.as_bytes()).expect("the bytes were copied from a whole str")
            }
            Text::Shared(text) => text,
        }
    }
}

impl<const N: usize> From<&str> for Text<N> {
    #[inline]
    fn from(text: &str) -> Self {
        let mut new = Text::default();
        new.set(text);
        new
    }
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Text::Inline { len: 0, bytes: [0; N] }
    }
}

impl<const N: usize> fmt::Debug for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
