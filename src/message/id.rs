//! Message ids and correlation ids, which AMQP lets be more than strings.

use std::borrow::Cow;

use bytes::Bytes;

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
pub struct MessageId<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) kind: IdKind,
}

impl MessageId<'_> {
    /// The length of an id that [`generated`](MessageId::generated) makes.
    pub(crate) const GENERATED_BYTES: usize = 32;

    /// An id as the SDKs generate them: 32 hexadecimal digits.
    pub(crate) fn generated(random: u128) -> Self {
        format!("{random:032x}").into()
    }
}

impl<'a> From<&'a str> for MessageId<'a> {
    fn from(text: &'a str) -> Self {
        MessageId { text: text.into(), kind: IdKind::String }
    }
}

impl<'a> From<&'a String> for MessageId<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for MessageId<'_> {
    fn from(text: String) -> Self {
        MessageId { text: text.into(), kind: IdKind::String }
    }
}

impl From<u64> for MessageId<'_> {
    fn from(number: u64) -> Self {
        MessageId { text: number.to_string().into(), kind: IdKind::Number }
    }
}

impl From<Uuid> for MessageId<'_> {
    fn from(uuid: Uuid) -> Self {
        MessageId { text: uuid.to_string().into(), kind: IdKind::Uuid }
    }
}

impl From<Bytes> for MessageId<'_> {
    fn from(bytes: Bytes) -> Self {
        MessageId { text: hex(&bytes).into(), kind: IdKind::Binary }
    }
}

/// Two lower-case hexadecimal digits for each byte.
pub(super) fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut text = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        text.push(DIGITS[usize::from(byte >> 4)].into());
        text.push(DIGITS[usize::from(byte & 0xF)].into());
    }
    text
}
