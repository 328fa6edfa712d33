//! How many messages an entity holds.

/// The messages of a queue, topic or subscription, summed over its fragments.
///
/// A topic counts only its scheduled messages. The rest are its subscriptions'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub(crate) active: usize,
    pub(crate) dead_letter: usize,
    pub(crate) scheduled: usize,
    pub(crate) transfer: usize,
    pub(crate) transfer_dead_letter: usize,
    pub(crate) bytes: u64,
}

impl Counts {
    /// Messages that are waiting, locked or deferred.
    pub fn active(&self) -> usize {
        self.active
    }

    /// Messages in the dead-letter queue.
    pub fn dead_letter(&self) -> usize {
        self.dead_letter
    }

    /// Messages that are scheduled for later.
    pub fn scheduled(&self) -> usize {
        self.scheduled
    }

    /// Messages that wait to move to another entity.
    pub fn transfer(&self) -> usize {
        self.transfer
    }

    /// Messages of cross-entity transactions that their target refused.
    pub fn transfer_dead_letter(&self) -> usize {
        self.transfer_dead_letter
    }

    /// The sum of the five counts.
    pub fn total(&self) -> usize {
        self.active + self.dead_letter + self.scheduled + self.transfer + self.transfer_dead_letter
    }

    /// What counts against the entity's size: each message's size plus 64 bytes, and session
    /// state. A topic's includes its subscriptions'.
    pub fn size_in_bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn plus(self, other: Counts) -> Counts {
        Counts {
            active: self.active + other.active,
            dead_letter: self.dead_letter + other.dead_letter,
            scheduled: self.scheduled + other.scheduled,
            transfer: self.transfer + other.transfer,
            transfer_dead_letter: self.transfer_dead_letter + other.transfer_dead_letter,
            bytes: self.bytes + other.bytes,
        }
    }
}
