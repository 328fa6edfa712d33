//! The batch rule: which messages may travel together, and the fragment that they go to.

use super::config::Config;
use crate::error::{Error, Reason, Result, ensure, error};
use crate::message::Message;
use crate::routing::{Key, fragment_of_bytes, key_of};

const MIXED_KEYS: &str = "Batching brokered messages with distinct SessionId or PartitionKey is \
                          not supported for an entity with partitioning enabled.";
const MIXED_IDS: &str = "Batching brokered messages with distinct SessionId, PartitionKey, or \
                         MessageId is not supported for an entity with partitioning and duplicate \
                         detection enabled.";

/// `check_alone` aside, these read only settings that are fixed at creation, so they need no lock.
impl Config {
    pub(crate) fn key_of<'a>(&self, message: &'a Message) -> Option<Key<'a>> {
        key_of(message, self.settings.duplicate_window.is_some())
    }

    pub(crate) fn fragment_of(&self, key: Key<'_>) -> usize {
        let Some(count) = self.fragments else { return 0 };
        fragment_of_bytes(key.as_bytes(), count)
    }

    /// The key that a batch of valid messages shares. `None` means that any fragment will do.
    ///
    /// A batch is stored in one fragment, so on a partitioned entity its messages must agree.
    #[inline(always)]
    pub(crate) fn batch_key<'a>(&self, messages: &'a [Message]) -> Result<Option<Key<'a>>> {
        self.check_session_ids(messages)?;
        let is_partitioned = self.fragments.is_some();
        let [first, others @ ..] = messages else { return Ok(None) };
        if !is_partitioned {
            return Ok(None);
        }
        let key = self.key_of(first);
        // Without a key, a retry could go to another fragment and pass its duplicate index.
        if key.is_none() && self.settings.duplicate_window.is_some() {
            return Err(self.refuse_keys(messages));
        }
        for other in others {
            if !Key::agree(key, self.key_of(other)) {
                return Err(self.refuse_keys(messages));
            }
        }
        Ok(key)
    }

    /// Checks that a message could be sent on its own, and gives its key.
    pub(crate) fn check_alone<'a>(&self, message: &'a Message) -> Result<Option<Key<'a>>> {
        message.validate()?;
        let batch = std::slice::from_ref(message);
        self.check_batch(batch)?;
        self.batch_key(batch)
    }

    fn check_session_ids(&self, messages: &[Message]) -> Result<()> {
        ensure!(
            !messages.iter().any(|message| self.lacks_session(message)),
            InvalidOperation,
            reason = Reason::MissingSessionId,
            "The SessionId was not set on a message, and it cannot be sent to the entity. Entities \
             that have session support enabled take only messages with a session id"
        );
        Ok(())
    }

    fn refuse_keys(&self, messages: &[Message]) -> Error {
        const REMEDY: &str = "Give the messages one partition key, or send each key's on their own";
        if self.settings.duplicate_window.is_none() {
            return error!(InvalidOperation, "{MIXED_KEYS} {REMEDY}");
        }
        if messages.iter().all(|message| self.key_of(message).is_some()) {
            return error!(InvalidOperation, "{MIXED_IDS} {REMEDY}");
        }
        error!(
            InvalidOperation,
            "Message to a partitioned entity with duplicate detection enabled must have either \
             PartitionKey or MessageId set. Give it a message id that stays the same on a retry. \
             Until 2019 Azure reported this as: {MIXED_IDS}"
        )
    }
}
