//! Filling a batch up to an entity's limits.

use std::fmt;

use super::{Message, MessageId, check_size};
use crate::brief;
use crate::error::{Result, ensure};

/// The kind of entity that a batch is for. It decides whether a message is valid, and how large
/// the message will be.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BoundFor {
    /// A queue or topic, whose sender may give an id to each message that has none.
    Bus {
        generates_ids: bool,
    },
    Hub,
    /// A remote entity, whose limit is on the encoded messages. The function is its `measure`.
    #[cfg_attr(not(feature = "azure"), expect(dead_code, reason = "nothing is remote"))]
    Remote(fn(&Message) -> Result<usize>),
}

impl BoundFor {
    /// Validates the message, and returns the size that it will have when it is sent.
    fn measure(self, message: &Message) -> Result<usize> {
        match self {
            BoundFor::Hub => {
                message.validate_event()?;
                Ok(message.event_size())
            }
            BoundFor::Bus { generates_ids } => {
                message.validate()?;
                let mut size = message.size();
                if generates_ids && !message.has_id() {
                    size += MessageId::GENERATED_BYTES;
                }
                Ok(size)
            }
            BoundFor::Remote(measure) => measure(message),
        }
    }
}

/// Messages that fit in one send. A sender or producer makes an empty batch, and sends a filled one
/// like any other iterator of messages.
#[derive(Clone)]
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

    /// The size that a valid message counts for, if it would fit an empty batch.
    pub(crate) fn measure(&self, message: &Message) -> Result<usize> {
        let size = self.bound_for.measure(message)?;
        check_size("message", size, self.max_size)?;
        Ok(size)
    }

    pub(crate) fn max_len(&self) -> usize {
        self.max_len
    }

    /// Lowers the size at which the batch is full.
    ///
    /// # Errors
    /// `Argument` for zero, or a size above the present limit or below what the batch holds.
    pub fn with_max_size(self, bytes: usize) -> Result<MessageBatch> {
        let least = self.size.max(1);
        let most = self.max_size;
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
        let size = self.measure(message)?;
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

impl fmt::Debug for MessageBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = self.messages.iter().map(|message| brief::text(message.message_id()));
        f.debug_struct("MessageBatch")
            .field("message_ids", &brief::list(ids))
            .field("size", &self.size)
            .field("max_size", &self.max_size)
            .finish_non_exhaustive()
    }
}
