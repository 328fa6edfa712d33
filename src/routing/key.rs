//! Which field of a message is its key.

use crate::message::Message;

/// The field that a message's key came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeySource {
    /// The session id.
    SessionId,
    /// The partition key.
    PartitionKey,
    /// The message id, which counts only where duplicate detection is on.
    MessageId,
}

/// The text that picks a message's fragment.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    source: KeySource,
    bytes: &'a [u8],
}

impl<'a> Key<'a> {
    /// The field that the key came from.
    pub fn source(self) -> KeySource {
        self.source
    }

    /// The key as the sender wrote it.
    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.bytes).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn as_bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether two keys are one: exactly equal, or session ids that differ only in case.
    #[inline]
    pub(crate) fn is(self, other: Key<'_>) -> bool {
        let sessions = self.source == KeySource::SessionId && other.source == self.source;
        self.bytes == other.bytes || (sessions && self.bytes.eq_ignore_ascii_case(other.bytes))
    }

    /// Whether both are one key, or both are none.
    #[inline]
    pub(crate) fn agree(one: Option<Key<'_>>, other: Option<Key<'_>>) -> bool {
        match (one, other) {
            (Some(one), Some(other)) => one.is(other),
            _ => one.is_none() && other.is_none(),
        }
    }

    pub(crate) fn new(source: KeySource, text: &'a str) -> Key<'a> {
        Key { source, bytes: text.as_bytes() }
    }
}

/// A message's key: its session id, else its partition key, else its message id if the entity
/// detects duplicates. A message without one goes to the fragments in turn.
pub fn key_of(message: &Message, duplicate_detection: bool) -> Option<Key<'_>> {
    if let Some(session_id) = message.session_id() {
        return Some(Key::new(KeySource::SessionId, session_id));
    }
    if let Some(bytes) = message.partition_key_bytes() {
        return Some(Key { source: KeySource::PartitionKey, bytes });
    }
    let bytes = message.id_bytes();
    (duplicate_detection && !bytes.is_empty())
        .then_some(Key { source: KeySource::MessageId, bytes })
}

/// An event's key, which only its partition key can be.
pub(crate) fn key_of_event(event: &Message) -> Option<Key<'_>> {
    event.event_key().map(|bytes| Key { source: KeySource::PartitionKey, bytes })
}

#[cfg(test)]
mod tests {
    use super::KeySource::*;
    use super::*;

    #[test]
    fn only_two_session_ids_may_differ_in_case() {
        for one in [SessionId, PartitionKey, MessageId] {
            for other in [SessionId, PartitionKey, MessageId] {
                let agrees =
                    |text| Key::agree(Some(Key::new(one, "eu")), Some(Key::new(other, text)));
                let are_sessions = (one, other) == (SessionId, SessionId);
                assert_eq!(["eu", "EU", "us"].map(agrees), [true, are_sessions, false]);
            }
        }
    }

    #[test]
    fn no_key_agrees_only_with_no_key() {
        let event = Message::new("").with_partition_key("eu");
        let key = key_of_event(&event);
        assert_eq!(key.map(Key::as_bytes), Some(&b"eu"[..]));
        assert!(Key::agree(None, None) && !Key::agree(key, None) && !Key::agree(None, key));
    }
}
