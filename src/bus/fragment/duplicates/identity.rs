//! What makes two messages the same one. A message's *identity* is the bytes that decide it.
//!
//! Identities are saved, so their spelling is part of the format on disk.

use crate::bus::model::config::Config;
use crate::message::Message;
use crate::routing::{Key, KeySource, key_of};

/// No UTF-8 text has this byte, so no other key and id join to the same identity.
const SEPARATOR: u8 = 0xFF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdentityRule {
    IdAlone,
    /// Two keys that share a fragment still keep both copies, so the result never depends on the
    /// hash. Keys are exact, but where they are sessions' ids they have no case.
    KeyAndId,
}

impl IdentityRule {
    pub(crate) fn of(config: &Config) -> IdentityRule {
        let is_partitioned = config.fragments.is_some();
        if is_partitioned && !config.settings.has_entity_wide_duplicates {
            IdentityRule::KeyAndId
        } else {
            IdentityRule::IdAlone
        }
    }

    /// `None` for a message without an id, which is never a duplicate. An identity that may be more
    /// than the id is built in `scratch`.
    #[inline]
    pub(crate) fn identify<'a>(
        self,
        message: &'a Message,
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let id = message.id_bytes();
        if id.is_empty() {
            return None;
        }
        if self == IdentityRule::IdAlone || !message.has_key() {
            return Some(id);
        }
        scratch.clear();
        self.append_identity(message, scratch);
        Some(scratch)
    }

    /// Appends the message's identity, or nothing if it has no id.
    pub(super) fn append_identity(self, message: &Message, out: &mut Vec<u8>) {
        let id = message.id_bytes();
        if id.is_empty() {
            return;
        }
        if let Some(key) = self.key_before_id(message) {
            append_key(key, out);
        }
        out.extend_from_slice(id);
    }

    /// `None` if the id alone identifies the message. Without a key the id is the key, so a key
    /// that only repeats the id adds nothing.
    fn key_before_id(self, message: &Message) -> Option<Key<'_>> {
        if self == IdentityRule::IdAlone {
            return None;
        }
        // The id does not count as a key here.
        let detects_duplicates = false;
        let key = key_of(message, detects_duplicates)?;
        let repeats_id = match key.source() {
            KeySource::MessageId => true,
            KeySource::PartitionKey => key.as_bytes() == message.id_bytes(),
            KeySource::SessionId => key.as_bytes().eq_ignore_ascii_case(message.id_bytes()),
        };
        if repeats_id { None } else { Some(key) }
    }
}

fn append_key(key: Key<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(key.as_bytes());
    if key.source() == KeySource::SessionId {
        out[start..].make_ascii_lowercase();
    }
    out.push(SEPARATOR);
}
