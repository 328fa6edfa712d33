//! What a fragment has touched since it was last saved. In memory it notes nothing.

use crate::bus::model::address::SubQueueId;
use crate::error::rarely;
use crate::message::Message;

/// Names a thing, not a change: what is saved is the thing as it is then, or its absence.
#[derive(PartialEq)]
pub(crate) enum Dirty {
    /// An entry's message and stamps.
    Entry(SubQueueId, u64),
    /// An entry's state and delivery count.
    State(SubQueueId, u64),
    /// A session's state, by slot and id.
    Session(u32, String),
    Cancelled(u64),
    /// The duplicate index has taken this message's id.
    Id(Message),
}

pub(crate) struct Journal {
    is_on: bool,
    pub(crate) dirty: Vec<Dirty>,
}

impl Journal {
    pub(crate) fn new(is_on: bool) -> Journal {
        Journal { is_on, dirty: Vec::new() }
    }

    pub(crate) fn is_on(&self) -> bool {
        cfg!(feature = "durable") && self.is_on
    }

    pub(crate) fn note(&mut self, touch: impl FnOnce() -> Dirty) {
        if self.is_on() {
            rarely(move || {
                self.dirty.push(touch());
            });
        }
    }
}
