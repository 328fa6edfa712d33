//! Message ids and correlation ids, which AMQP lets be more than strings.

use std::fmt::Write;

use bytes::Bytes;

use super::text::Text;
use super::uuid::Uuid;

/// The type that an id was given as. Ids are compared by their canonical text alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IdKind {
    /// Text.
    #[default]
    String,
    /// An unsigned 64-bit number, whose text is decimal.
    Number,
    /// A UUID, whose text is lower-case with hyphens.
    Uuid,
    /// Bytes, whose text is lower-case hexadecimal.
    Binary,
}

/// A message id or correlation id: made from a string, a `u64`, a [`Uuid`] or [`Bytes`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MessageId {
    pub(super) text: Text<46>,
    pub(super) kind: IdKind,
}

impl MessageId {
    #[inline]
    fn new(text: &str, kind: IdKind) -> MessageId {
        MessageId { text: Text::new(text), kind }
    }

    /// An id as the SDKs generate them: 32 hexadecimal digits.
    pub(crate) fn generated(random: u128) -> MessageId {
        let mut digits = [0; 32];
        for (place, digit) in digits.iter_mut().rev().enumerate() {
            *digit = b"0123456789abcdef"[(random >> (4 * place)) as usize & 15];
        }
        MessageId::from(str::from_utf8(&digits).unwrap_or_default())
    }
}

impl From<&str> for MessageId {
    #[inline]
    fn from(text: &str) -> MessageId {
        MessageId::new(text, IdKind::String)
    }
}

impl From<&String> for MessageId {
    #[inline]
    fn from(text: &String) -> MessageId {
        text.as_str().into()
    }
}

impl From<String> for MessageId {
    #[inline]
    fn from(text: String) -> MessageId {
        text.as_str().into()
    }
}

impl From<u64> for MessageId {
    fn from(number: u64) -> MessageId {
        MessageId::new(&number.to_string(), IdKind::Number)
    }
}

impl From<Uuid> for MessageId {
    fn from(uuid: Uuid) -> MessageId {
        MessageId::new(&uuid.to_string(), IdKind::Uuid)
    }
}

impl From<Bytes> for MessageId {
    fn from(bytes: Bytes) -> MessageId {
        MessageId::new(&hex(&bytes), IdKind::Binary)
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
