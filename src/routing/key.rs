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
    /// The text is held as bytes, to spare each send a check for UTF-8.
    bytes: &'a [u8],
}

impl<'a> Key<'a> {
    /// The field that the key came from.
    pub fn source(self) -> KeySource {
        self.source
    }

    /// The key as the sender wrote it.
    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.bytes).expect("a key is made from a whole str")
    }

    pub(crate) fn as_bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Whether two keys are the same: exactly equal, or session ids that differ only in case.
    fn is_same_as(self, other: Key<'_>) -> bool {
        if self.bytes == other.bytes {
            return true;
        }
        let are_sessions =
            self.source == KeySource::SessionId && other.source == KeySource::SessionId;
        are_sessions && self.bytes.eq_ignore_ascii_case(other.bytes)
    }

    /// Whether two messages have the same key, or both have none.
    pub(crate) fn agree(left: Option<Key<'_>>, right: Option<Key<'_>>) -> bool {
        match (left, right) {
            (Some(left), Some(right)) => left.is_same_as(right),
            (None, None) => true,
            (Some(_), None) | (None, Some(_)) => false,
        }
    }

    pub(crate) fn new(source: KeySource, text: &'a str) -> Key<'a> {
        Key { source, bytes: text.as_bytes() }
    }
}

/// A message's key: its session id, else its partition key, else its message id if the entity
/// detects duplicates. A message without one goes to the fragments in turn.
#[inline(always)]
pub fn key_of(message: &Message, duplicate_detection: bool) -> Option<Key<'_>> {
    if let Some(session_id) = message.session_id() {
        return Some(Key::new(KeySource::SessionId, session_id));
    }
    if let Some(bytes) = message.partition_key_bytes() {
        return Some(Key { source: KeySource::PartitionKey, bytes });
    }
    let id = message.id_bytes();
    if duplicate_detection && !id.is_empty() {
        return Some(Key { source: KeySource::MessageId, bytes: id });
    }
    None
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
        for left_source in [SessionId, PartitionKey, MessageId] {
            for right_source in [SessionId, PartitionKey, MessageId] {
                let left = Some(Key::new(left_source, "eu"));
                let agrees_with = |text| Key::agree(left, Some(Key::new(right_source, text)));
                let are_sessions = left_source == SessionId && right_source == SessionId;
                assert!(agrees_with("eu"));
                assert_eq!(agrees_with("EU"), are_sessions);
                assert!(!agrees_with("us"));
            }
        }
    }

    #[test]
    fn no_key_agrees_only_with_no_key() {
        let key = Some(Key::new(PartitionKey, "eu"));
        assert!(Key::agree(None, None));
        assert!(!Key::agree(key, None));
        assert!(!Key::agree(None, key));
    }

    #[test]
    fn an_events_key_is_its_partition_key() {
        let event = Message::new("").with_partition_key("eu");
        assert_eq!(key_of_event(&event).map(Key::as_str), Some("eu"));
    }
}
