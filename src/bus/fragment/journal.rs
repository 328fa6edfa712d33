//! What a fragment has changed since it was last saved.

use std::sync::Arc;

use crate::blob::{Blob, Content};
use crate::bus::model::address::SubQueueId;
use crate::message::Message;

/// Names a thing, not a change: what is saved is the thing as it is then, or its absence.
#[derive(PartialEq)]
pub(super) enum Dirty {
    /// The whole of an entry, with its message.
    Entry { subqueue: SubQueueId, number: u64 },
    /// An entry's state and delivery count.
    Standing { subqueue: SubQueueId, number: u64 },
    /// The state of the session with this id.
    SessionState { slot: u32, id: String },
    /// Whether a scheduled message is remembered as cancelled.
    Cancellation { number: u64 },
    /// The duplicate index has taken this message's id.
    Id(Message),
    /// Every queue of the fragment has been emptied.
    Cleared,
}

pub(super) struct Journal {
    is_on: bool,
    dirty: Vec<Dirty>,
    /// The bodies that have no place in the store yet.
    new_bodies: Vec<(Arc<Blob>, Content)>,
}

impl Journal {
    /// For a fragment that is kept on disk.
    pub(super) fn on() -> Journal {
        Journal { is_on: true, dirty: Vec::new(), new_bodies: Vec::new() }
    }

    /// For a fragment that lives only in memory. It notes nothing.
    pub(super) fn off() -> Journal {
        Journal { is_on: false, dirty: Vec::new(), new_bodies: Vec::new() }
    }

    /// The default build has no disk. Saying so lets the compiler drop all code that takes notes.
    pub(super) fn is_on(&self) -> bool {
        cfg!(feature = "durable") && self.is_on
    }

    /// Empties the journal, and returns its notes in order, without immediate repeats.
    pub(super) fn take(&mut self) -> Vec<Dirty> {
        let mut dirty = std::mem::take(&mut self.dirty);
        dirty.dedup();
        dirty
    }

    pub(super) fn take_new_bodies(&mut self) -> Vec<(Arc<Blob>, Content)> {
        std::mem::take(&mut self.new_bodies)
    }

    /// Call it before a message is stored or copied, so that all of its copies share one body.
    #[inline]
    pub(super) fn adopt_body(&mut self, message: &mut Message) {
        if self.is_on() {
            self.new_bodies.extend(message.move_body_to_blob());
        }
    }

    pub(super) fn note_entry(&mut self, subqueue: SubQueueId, number: u64) {
        if self.is_on() {
            self.dirty.push(Dirty::Entry { subqueue, number });
        }
    }

    #[inline]
    pub(super) fn note_standing(&mut self, subqueue: SubQueueId, number: u64) {
        if self.is_on() {
            self.dirty.push(Dirty::Standing { subqueue, number });
        }
    }

    pub(super) fn note_session_state(&mut self, slot: u32, id: &str) {
        if self.is_on() {
            self.dirty.push(Dirty::SessionState { slot, id: id.to_owned() });
        }
    }

    pub(super) fn note_cancellation(&mut self, number: u64) {
        if self.is_on() {
            self.dirty.push(Dirty::Cancellation { number });
        }
    }

    pub(super) fn note_cleared(&mut self) {
        if self.is_on() {
            self.dirty.push(Dirty::Cleared);
        }
    }

    pub(super) fn note_id(&mut self, message: &Message) {
        if self.is_on() {
            self.dirty.push(Dirty::Id(message.clone()));
        }
    }
}
