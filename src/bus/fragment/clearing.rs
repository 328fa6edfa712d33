//! Forgetting all that a fragment holds, while its queues, rules and receivers stay.
//!
//! Numbering goes on from where it was, so no earlier lock or receipt can name a later message.

use super::Fragment;
use super::duplicates::Duplicates;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::time::Time;

impl Fragment {
    /// Returns what the fragment held, for the caller to free outside its lock.
    pub(crate) fn clear(&mut self) -> impl Sized + use<> {
        let context = &mut self.context;
        context.effects.journal.note_cleared();
        let messages: Vec<_> = self.queues.iter_mut().map(|queue| queue.clear(context)).collect();
        self.transfers_cleared_below = self.next_transfer;
        let ids = self.duplicates.take();
        if ids.is_some() {
            self.duplicates = Duplicates::new(self.config());
        }
        self.trim_ids_at = Time::NEVER;
        (messages, ids)
    }

    /// Whether a message of the requester's subqueue got its number before the last clearing.
    pub(super) fn was_cleared(&self, requester: &Requester, number: u64) -> bool {
        match requester.subqueue.kind {
            SubQueueKind::Main | SubQueueKind::Dead => {
                self.find_queue(requester).is_ok_and(|queue| number < queue.cleared_below)
            }
            SubQueueKind::Transfer | SubQueueKind::TransferDead => {
                number < self.transfers_cleared_below
            }
        }
    }

    /// How many sessions of the queue in `slot` have a state.
    pub(crate) fn count_session_states(&self, slot: u32) -> usize {
        let sessions = self.queues.get(slot).into_iter().flat_map(|queue| queue.sessions());
        sessions.filter(|session| session.state.is_some()).count()
    }
}
