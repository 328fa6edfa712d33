//! Every check of a send. Once messages are admitted, `intake` stores them and cannot fail.

use super::Fragment;
use super::duplicates::{DuplicateMemory, EntityWideMemory};
use super::subqueue::Provenance;
use crate::error::{Result, ensure};
use crate::message::{Message, check_size, memory_allowed_for};

impl Fragment {
    /// Every check of a batch that is sent on its own.
    #[inline(always)]
    pub(crate) fn admit_batch(
        &mut self,
        messages: &[Message],
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Result<()> {
        if provenance.is_forwarded() {
            self.check_forwarded_sizes(messages)?;
        } else {
            self.check_exists()?;
            self.config().check_batch(messages)?;
        }
        self.admit(messages, entity_wide)
    }

    /// Whether the messages may be stored, all of them. Their sizes are checked separately,
    /// because a transaction admits several batches at once.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        messages: &[Message],
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Result<()> {
        self.check_exists()?;
        self.config().check_send()?;
        self.check_up()?;
        self.check_room()?;
        match (entity_wide, &mut self.duplicates) {
            (Some(entity_wide), _) => entity_wide.reserve(messages, self.context.now),
            (None, Some(duplicates)) => duplicates.reserve(messages, self.context.now),
            (None, None) => Ok(()),
        }
    }

    /// Whether the messages are a batch that this entity takes.
    pub(crate) fn check_batch(&self, messages: &[Message]) -> Result<()> {
        self.check_sizes(messages)?;
        self.config().check_send()
    }

    /// Like `check_batch`, whatever the entity's status.
    pub(crate) fn check_sizes(&self, messages: &[Message]) -> Result<()> {
        self.check_exists()?;
        self.config().check_batch(messages)
    }

    /// Only the bodies count, because an id or a cause that the broker added must not make a
    /// message too large to move.
    fn check_forwarded_sizes(&self, messages: &[Message]) -> Result<()> {
        for message in messages {
            check_size("message", message.body_len(), self.config().message_bytes)?;
        }
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        let (charge, limit) = (self.context.charge, self.config().fragment_bytes);
        charge.bytes >= limit || charge.memory >= memory_allowed_for(limit)
    }

    pub(super) fn check_room(&self) -> Result<()> {
        let config = self.config();
        ensure!(
            !self.is_full(),
            QuotaExceeded,
            "The maximum entity size has been reached or exceeded for {}: '{}'. Size of entity in \
             bytes:{}, Max entity size in bytes: {}. With their overhead its messages count as \
             {} bytes of memory, of {} that this size allows. Receive messages or dead letters, or \
             raise the size",
            if config.is_topic() { "Topic" } else { "Queue" },
            config.path,
            self.context.charge.bytes,
            config.fragment_bytes,
            self.context.charge.memory,
            memory_allowed_for(config.fragment_bytes)
        );
        Ok(())
    }
}
