//! The size of a message, and the limits that hold on every entity.

use std::fmt::Display;

use super::layout::{Extras, Rare};
use super::text::Text;
use super::{Field, Message, PropertyValue};
use crate::error::{Result, ensure, excerpt};
use crate::tier::KIB;

const MAX_ID_CHARACTERS: usize = 128;
const MAX_PROPERTY_BYTES: usize = 32 * KIB;
const MAX_HEADER_BYTES: usize = 64 * KIB;
/// What a time to live or a scheduled enqueue time counts for in a message's size.
const TIME_BYTES: usize = 8;

/// The text fields whose length is limited as an id's is, with the names that errors give them.
const ID_FIELDS: [(Field, &str); 3] = [
    (Field::SessionId, "SessionId"),
    (Field::ReplyToSessionId, "ReplyToSessionId"),
    (Field::TransactionPartitionKey, "TransactionPartitionKey"),
];

impl Message {
    /// The bytes that count against size limits: the body, and the names and values of all
    /// properties. Azure also counts a few bytes of encoding for each, so leave a margin.
    #[inline]
    pub fn size(&self) -> usize {
        self.body_len() + self.header_size()
    }

    /// The size of everything but the body.
    #[inline]
    fn header_size(&self) -> usize {
        let parts = self.parts();
        let key_size = parts.partition_key.as_ref().map_or(0, Text::len);
        let extras_size = self.extras().map_or(0, Extras::size);
        parts.id.len() + key_size + extras_size
    }

    pub(crate) fn has_oversized_header(&self) -> bool {
        self.header_size() > MAX_HEADER_BYTES
    }

    /// Refuses a message that no queue or topic would take.
    #[inline]
    pub(crate) fn validate(&self) -> Result<()> {
        check_text_length("MessageId", &self.parts().id)?;
        self.check_partition_key_length()?;
        if let Some(extras) = self.extras() {
            self.validate_extras(extras)?;
        }
        Ok(())
    }

    pub(super) fn check_partition_key_length(&self) -> Result<()> {
        match &self.parts().partition_key {
            Some(key) => check_text_length("PartitionKey", key),
            None => Ok(()),
        }
    }

    fn validate_extras(&self, extras: &Extras) -> Result<()> {
        // No text can be too long if all of them together are short.
        if extras.entries.size() > MAX_ID_CHARACTERS {
            self.check_entry_sizes()?;
        }
        if let Some(key) = &self.parts().partition_key
            && let Some(session) = self.session_id()
        {
            ensure!(
                session == key.as_str(),
                InvalidOperation,
                "The fields 'partitionKey' and 'sessionId' cannot have different values: {key:?} \
                 and {session:?}. Set only the session id"
            );
        }
        ensure!(
            self.time_to_live().is_none_or(|span| !span.is_zero()),
            Argument,
            "a time to live must be above zero; leave it unset for the entity's default"
        );
        // Without extras a header is an id and a key, which cannot reach the limit.
        check_header_size(self.header_size())
    }

    fn check_entry_sizes(&self) -> Result<()> {
        for (field, name) in ID_FIELDS {
            if let Some(text) = self.field(field) {
                check_id_length(name, text)?;
            }
        }
        if self.header_size() > MAX_PROPERTY_BYTES {
            self.properties().try_for_each(|(name, value)| check_property_size(name, value))?;
        }
        Ok(())
    }
}

impl Extras {
    fn size(&self) -> usize {
        self.entries.size() + self.rare.as_deref().map_or(0, Rare::size)
    }
}

impl Rare {
    #[cold]
    pub(super) fn size(&self) -> usize {
        let mut size = self.carried.iter().map(|(_, value)| value.size()).sum();
        if self.time_to_live.is_some() {
            size += TIME_BYTES;
        }
        if self.scheduled_enqueue_time.is_some() {
            size += TIME_BYTES;
        }
        size
    }
}

/// Refuses a message, batch or other `what` that is larger than an entity takes.
#[inline]
pub(crate) fn check_size(what: &str, size: usize, max_size: usize) -> Result<()> {
    ensure!(
        size <= max_size,
        MessageSizeExceeded / MessageTooLarge,
        "the {what} of {size} bytes exceeds the limit ({max_size} bytes) currently allowed on the \
         link; split it, or use a tier with a higher limit"
    );
    Ok(())
}

/// Refuses an id or key that is too long. Characters are UTF-16 units, as .NET counts them.
pub(crate) fn check_id_length(what: impl Display, id: &str) -> Result<()> {
    // A text has no more UTF-16 units than bytes, so a short one needs no counting.
    ensure!(
        id.len() <= MAX_ID_CHARACTERS || id.encode_utf16().nth(MAX_ID_CHARACTERS).is_none(),
        Argument,
        "{what} cannot be longer than {MAX_ID_CHARACTERS} characters; shorten or hash '{}'",
        excerpt(id)
    );
    Ok(())
}

fn check_text_length<const N: usize>(what: &str, text: &Text<N>) -> Result<()> {
    const { assert!(N <= MAX_ID_CHARACTERS, "a text that fits in place is never too long") };
    match text {
        Text::Inline { .. } => Ok(()),
        Text::Shared(text) => check_id_length(what, text),
    }
}

fn check_property_size(name: &str, value: &PropertyValue) -> Result<()> {
    ensure!(
        name.len() + value.size() <= MAX_PROPERTY_BYTES,
        MessageSizeExceeded,
        "the property '{}' exceeds the limit ({MAX_PROPERTY_BYTES} bytes) of one property; move it to \
         the body",
        excerpt(name)
    );
    Ok(())
}

fn check_header_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_HEADER_BYTES,
        MessageSizeExceeded,
        "the properties take {bytes} bytes, which exceeds the limit ({MAX_HEADER_BYTES} bytes) \
         for all of them together; move some to the body"
    );
    Ok(())
}

/// How much memory an entity's messages may take, as a multiple of its size: one and a half.
///
/// A size counts bodies and texts. Many tiny messages, or many tiny properties, take far more than
/// that, and so can fill an entity sooner.
pub(crate) fn memory_allowed_for(size_limit: u64) -> u64 {
    size_limit + size_limit / 2
}
