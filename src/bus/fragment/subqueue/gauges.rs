//! How many of a subqueue's messages are in each state, and which of them is the oldest.

use super::SubQueue;
use crate::time::Time;

impl SubQueue {
    /// How many messages are waiting, locked or deferred.
    pub(crate) fn count_active(&self) -> usize {
        self.len() - self.schedule().len() - self.outbox().len()
    }

    pub(crate) fn count_locked(&self) -> usize {
        self.indexes.locked
    }

    /// A deferred message that is locked counts as locked.
    pub(crate) fn count_deferred(&self) -> usize {
        self.indexes.deferred
    }

    /// When the oldest active message was enqueued. Enqueued times rise with the numbers.
    ///
    /// Each search goes on from where the last one ended, so it steps over a scheduled or outgoing
    /// message only once. An index of the active messages would cost every send instead.
    pub(crate) fn find_oldest_active(&mut self) -> Option<Time> {
        if self.count_active() == 0 {
            return None;
        }
        let mut entries = self.entries.iter_from(self.indexes.active_from);
        let (number, entry) = entries.find(|(_, entry)| entry.is_active())?;
        self.indexes.active_from = number;
        Some(entry.enqueued)
    }

    /// Call it when messages from this number on may become active, though they are not new.
    pub(crate) fn expect_active_from(&mut self, number: u64) {
        self.indexes.active_from = self.indexes.active_from.min(number);
    }
}
