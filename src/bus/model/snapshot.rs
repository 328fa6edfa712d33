//! All that an entity holds, copied out without touching it.

use std::fmt;
use std::time::SystemTime;

use bytes::Bytes;

use super::counts::Counts;
use super::received::ReceivedMessage;
use crate::brief;

/// A queue, topic or subscription, from [`Namespace::inspect`](crate::Namespace::inspect). Its
/// messages are as if peeked, in order of their sequence numbers.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) available: Vec<ReceivedMessage>,
    pub(crate) locked: Vec<ReceivedMessage>,
    pub(crate) deferred: Vec<ReceivedMessage>,
    pub(crate) scheduled: Vec<ReceivedMessage>,
    pub(crate) in_transfer: Vec<ReceivedMessage>,
    pub(crate) dead_letters: Vec<ReceivedMessage>,
    pub(crate) transfer_dead_letters: Vec<ReceivedMessage>,
    pub(crate) sessions: Vec<SessionSnapshot>,
    pub(crate) fragments: Vec<PartitionSnapshot>,
}

impl Snapshot {
    pub(crate) fn empty() -> Snapshot {
        Snapshot {
            available: Vec::new(),
            locked: Vec::new(),
            deferred: Vec::new(),
            scheduled: Vec::new(),
            in_transfer: Vec::new(),
            dead_letters: Vec::new(),
            transfer_dead_letters: Vec::new(),
            sessions: Vec::new(),
            fragments: Vec::new(),
        }
    }

    pub(crate) fn lists_mut(&mut self) -> [&mut Vec<ReceivedMessage>; 7] {
        [
            &mut self.available,
            &mut self.locked,
            &mut self.deferred,
            &mut self.scheduled,
            &mut self.in_transfer,
            &mut self.dead_letters,
            &mut self.transfer_dead_letters,
        ]
    }

    /// The messages that wait for a receiver.
    pub fn available(&self) -> &[ReceivedMessage] {
        &self.available
    }

    /// Those that a receiver holds.
    pub fn locked(&self) -> &[ReceivedMessage] {
        &self.locked
    }

    /// Those that were set aside.
    pub fn deferred(&self) -> &[ReceivedMessage] {
        &self.deferred
    }

    /// Those that are scheduled for later.
    pub fn scheduled(&self) -> &[ReceivedMessage] {
        &self.scheduled
    }

    /// Those that wait to move to another entity.
    pub fn in_transfer(&self) -> &[ReceivedMessage] {
        &self.in_transfer
    }

    /// The dead-letter queue.
    pub fn dead_letters(&self) -> &[ReceivedMessage] {
        &self.dead_letters
    }

    /// The transfer dead-letter queue.
    pub fn transfer_dead_letters(&self) -> &[ReceivedMessage] {
        &self.transfer_dead_letters
    }

    /// The sessions that have messages, state or a lock, by id.
    pub fn sessions(&self) -> &[SessionSnapshot] {
        &self.sessions
    }

    /// The partitions in order. An entity that is not partitioned has one.
    pub fn partitions(&self) -> &[PartitionSnapshot] {
        &self.fragments
    }
}

/// One session of a [`Snapshot`].
#[derive(Clone, PartialEq, Eq)]
pub struct SessionSnapshot {
    pub(crate) id: String,
    pub(crate) messages: usize,
    pub(crate) locked_until: Option<SystemTime>,
    pub(crate) state: Option<Bytes>,
}

impl SessionSnapshot {
    /// The id, as it was first written.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its available, locked and deferred messages, and those that wait to be forwarded.
    pub fn message_count(&self) -> usize {
        self.messages
    }

    /// When its lock ends, if a receiver holds it.
    pub fn locked_until(&self) -> Option<SystemTime> {
        self.locked_until
    }

    /// Its state.
    pub fn state(&self) -> Option<&Bytes> {
        self.state.as_ref()
    }
}

/// One partition of a [`Snapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionSnapshot {
    pub(crate) counts: Counts,
    pub(crate) index: IndexSize,
    pub(crate) is_available: bool,
}

/// What a duplicate index holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IndexSize {
    pub(crate) live_ids: usize,
    pub(crate) heap_bytes: usize,
}

impl PartitionSnapshot {
    /// Its share of the messages.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The live ids of its duplicate index, which for a subscription is its topic's. With
    /// entity-wide detection, ids are spread over the indexes by id and not by key.
    pub fn duplicate_ids(&self) -> usize {
        self.index.live_ids
    }

    /// The heap that this index holds.
    pub fn duplicate_index_bytes(&self) -> usize {
        self.index.heap_bytes
    }

    /// Whether it is up.
    pub fn is_available(&self) -> bool {
        self.is_available
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("available", &ids_of(&self.available))
            .field("locked", &ids_of(&self.locked))
            .field("deferred", &ids_of(&self.deferred))
            .field("scheduled", &ids_of(&self.scheduled))
            .field("in_transfer", &ids_of(&self.in_transfer))
            .field("dead_letters", &ids_of(&self.dead_letters))
            .field("transfer_dead_letters", &ids_of(&self.transfer_dead_letters))
            .field("sessions", &brief::list(self.sessions.iter().map(SessionSnapshot::id)))
            .field("partitions", &self.fragments.len())
            .finish()
    }
}

fn ids_of(messages: &[ReceivedMessage]) -> impl fmt::Debug {
    brief::list(messages.iter().map(|message| brief::text(message.message_id())))
}

impl fmt::Debug for SessionSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionSnapshot")
            .field("id", &self.id)
            .field("message_count", &self.messages)
            .field("locked_until", &brief::one_line(self.locked_until))
            .field("state", &self.state.as_deref().map(brief::bytes))
            .finish()
    }
}
