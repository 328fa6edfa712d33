//! Filling a batch up to an entity's limits.

use super::{Message, MessageId};
use crate::error::{Result, ensure};

/// What decides whether a message is valid, and how large it will be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BoundFor {
    Bus { generates_ids: bool },
    Hub,
}

/// Messages that fit in one send. A sender or producer makes an empty one, and takes it as an iterator.
#[derive(Clone, Debug)]
#[must_use]
pub struct MessageBatch {
    messages: Vec<Message>,
    size: usize,
    max_size: usize,
    max_len: usize,
    bound_for: BoundFor,
}

impl MessageBatch {
    pub(crate) fn new(max_size: usize, max_len: usize, bound_for: BoundFor) -> MessageBatch {
        MessageBatch { messages: Vec::new(), size: 0, max_size, max_len, bound_for }
    }

    /// Lowers the size at which the batch is full.
    ///
    /// # Errors
    /// `Argument` for zero, or a size above the present limit or below what the batch holds.
    pub fn with_max_size(self, bytes: usize) -> Result<MessageBatch> {
        let (least, most) = (self.size.max(1), self.max_size);
        ensure!(
            (least..=most).contains(&bytes),
            Argument,
            "a batch size must be {least} to {most} bytes, not {bytes}"
        );
        Ok(MessageBatch { max_size: bytes, ..self })
    }

    /// Adds the message, or returns `false` and changes nothing if the batch is too full for it.
    ///
    /// # Errors
    /// If the message is invalid, or would not fit even an empty batch.
    pub fn try_add_message(&mut self, message: &Message) -> Result<bool> {
        let size = match self.bound_for {
            BoundFor::Hub => message.validate_event().map(|()| message.event_size())?,
            BoundFor::Bus { generates_ids } => {
                message.validate()?;
                let gets_id = generates_ids && message.id_bytes().is_empty();
                message.size() + if gets_id { MessageId::GENERATED_BYTES } else { 0 }
            }
        };
        check_size("message", size, self.max_size)?;
        let fits = self.size + size <= self.max_size && self.len() < self.max_len;
        if fits {
            self.size += size;
            self.messages.push(message.clone());
        }
        Ok(fits)
    }

    /// The number of messages.
    pub fn len(&self) -> usize {
        self.messages.len()
    }

    /// Whether there are no messages.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// The sum of the messages' sizes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The size at which the batch is full.
    pub fn max_size(&self) -> usize {
        self.max_size
    }
}

impl IntoIterator for MessageBatch {
    type Item = Message;
    type IntoIter = std::vec::IntoIter<Message>;

    fn into_iter(self) -> Self::IntoIter {
        self.messages.into_iter()
    }
}

#[inline]
pub(crate) fn check_size(what: &str, size: usize, most: usize) -> Result<()> {
    ensure!(
        size <= most,
        MessageSizeExceeded / MessageTooLarge,
        "the {what} of {size} bytes exceeds the limit ({most} bytes) currently allowed on the \
         link; split it, or use a tier with a higher limit"
    );
    Ok(())
}
