//! Short strings kept inside the message, because an id on the heap costs an allocation to
//! build and another to deliver.

use std::fmt;
use std::sync::Arc;

/// A string of up to `N` bytes in place, and a shared one beyond that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Text<const N: usize> {
    Inline(u8, [u8; N]),
    Shared(Arc<str>),
}

impl<const N: usize> Text<N> {
    /// Writes in place: building the bytes elsewhere and moving them stalls the processor.
    pub(crate) fn set(&mut self, text: &str) {
        if !matches!(self, Text::Inline(0, _)) {
            *self = Text::default();
        }
        match self {
            Text::Inline(len, bytes) if text.len() <= N => {
                bytes[..text.len()].copy_from_slice(text.as_bytes());
                *len = text.len() as u8;
            }
            _ => *self = Text::Shared(text.into()),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Text::Inline(len, _) => usize::from(*len),
            Text::Shared(text) => text.len(),
        }
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Text::Inline(len, bytes) => bytes.get(..usize::from(*len)).unwrap_or(bytes),
            Text::Shared(text) => text.as_bytes(),
        }
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        match self {
            // The bytes were copied from a whole `str`, so the default is never used.
            Text::Inline(..) => str::from_utf8(self.as_bytes()).unwrap_or_default(),
            Text::Shared(text) => text,
        }
    }
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Text::Inline(0, [0; N])
    }
}

impl<const N: usize> fmt::Debug for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
