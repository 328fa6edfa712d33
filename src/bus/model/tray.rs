//! Where a receive puts its messages.

use std::ops::ControlFlow;

use super::received::ReceivedMessage;
use crate::error::{Result, ensure};

/// A list starts with room for at most this many, however many were asked for.
const MAX_RESERVED: usize = 256;

#[inline]
pub(crate) fn check_asks_for_any(max: usize) -> Result<()> {
    ensure!(max > 0, Argument, "ask for at least one message");
    Ok(())
}

/// Takes the messages of one receive, and knows when there are enough.
pub(crate) struct Tray<'a> {
    received: &'a mut dyn Received,
    max: usize,
    len: usize,
}

impl<'a> Tray<'a> {
    /// A tray for at most `max` messages, which go into an empty `received`.
    pub(crate) fn new(received: &'a mut dyn Received, max: usize) -> Tray<'a> {
        Tray { received, max, len: 0 }
    }

    pub(crate) fn put(&mut self, message: ReceivedMessage) {
        debug_assert!(!self.is_full(), "a full tray was given a message");
        self.len += 1;
        if self.received.add(message, self.max).is_break() {
            self.max = self.len;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_full(&self) -> bool {
        self.len == self.max
    }
}

/// What a receive returns. That of one message is an `Option`, and so allocates nothing.
pub(crate) trait Received {
    fn messages(&self) -> &[ReceivedMessage];

    fn messages_mut(&mut self) -> &mut [ReceivedMessage];

    /// Adds one of at most `max` messages. It breaks if it wants no more, even below `max`.
    fn add(&mut self, message: ReceivedMessage, max: usize) -> ControlFlow<()>;
}

impl Received for Option<ReceivedMessage> {
    fn messages(&self) -> &[ReceivedMessage] {
        self.as_slice()
    }

    fn messages_mut(&mut self) -> &mut [ReceivedMessage] {
        self.as_mut_slice()
    }

    fn add(&mut self, message: ReceivedMessage, _max: usize) -> ControlFlow<()> {
        *self = Some(message);
        ControlFlow::Break(())
    }
}

impl Received for Vec<ReceivedMessage> {
    fn messages(&self) -> &[ReceivedMessage] {
        self
    }

    fn messages_mut(&mut self) -> &mut [ReceivedMessage] {
        self
    }

    fn add(&mut self, message: ReceivedMessage, max: usize) -> ControlFlow<()> {
        if self.is_empty() {
            self.reserve(max.min(MAX_RESERVED));
        }
        self.push(message);
        ControlFlow::Continue(())
    }
}
