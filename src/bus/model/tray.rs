//! Where a receive puts its messages.

use super::received::ReceivedMessage;

/// A list starts with room for at most this many, however many were asked for.
const MAX_RESERVED: usize = 256;

/// A receive of one message uses an `Option`, and so allocates nothing.
pub(crate) trait Tray {
    fn messages(&self) -> &[ReceivedMessage];

    /// Adds one of at most `max` messages.
    fn put(&mut self, message: ReceivedMessage, max: usize);

    fn len(&self) -> usize {
        self.messages().len()
    }

    fn is_full(&self, max: usize) -> bool {
        self.len() >= max
    }
}

impl Tray for Option<ReceivedMessage> {
    fn messages(&self) -> &[ReceivedMessage] {
        self.as_slice()
    }

    fn put(&mut self, message: ReceivedMessage, _max: usize) {
        debug_assert!(self.is_none(), "a receive of one message was given two");
        *self = Some(message);
    }
}

impl Tray for Vec<ReceivedMessage> {
    fn messages(&self) -> &[ReceivedMessage] {
        self
    }

    fn put(&mut self, message: ReceivedMessage, max: usize) {
        if self.is_empty() {
            self.reserve(max.min(MAX_RESERVED));
        }
        self.push(message);
    }
}
