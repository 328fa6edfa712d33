//! Playing what happens by itself: locks end, messages expire, scheduled messages activate.
//!
//! A fragment has no timer. Before an operation, the shell asks whether the fragment is behind, and
//! lets it catch up. So timers only make things prompt, and never change a result.

use super::Fragment;
use super::queue::LockEnd;
use super::subqueue::TimedAction;
use crate::bus::model::address::SubQueueId;
use crate::time::Time;

/// The deadlines that are played in one hold of the fragment's lock.
const DEADLINES_PER_SLICE: usize = 256;

/// Which overdue deadlines could change the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CatchUp {
    All,
    /// A send waits for earlier scheduled messages, and for expiries that would make room.
    ForSend,
    /// A settlement checks the end of a message's lock by itself, and waits only for sessions.
    ForSettlement,
}

impl Fragment {
    /// No later than the next thing that happens by itself.
    pub(crate) fn due(&self) -> Time {
        self.context.due
    }

    /// Whether an operation must wait for [`Fragment::catch_up`].
    #[inline]
    pub(crate) fn is_behind(&self, catch_up: CatchUp) -> bool {
        self.context.due <= self.latest && self.depends_on_backlog(catch_up)
    }

    fn depends_on_backlog(&self, catch_up: CatchUp) -> bool {
        // Only its deadline ends a session's lock, and one message's expiry affects the others.
        if self.queues.count_with_sessions() > 0 {
            return true;
        }
        match catch_up {
            CatchUp::All => true,
            CatchUp::ForSend => self.is_full() || self.has_overdue_activation(),
            CatchUp::ForSettlement => false,
        }
    }

    fn has_overdue_activation(&self) -> bool {
        self.queues.top_level.next_activation().is_some_and(|at| at <= self.latest)
    }

    /// Plays a slice of the overdue deadlines, in order, each at its own instant.
    pub(crate) fn catch_up(&mut self) {
        for _ in 0..DEADLINES_PER_SLICE {
            match self.context.deadlines.first() {
                Some(&deadline) if deadline.at <= self.latest => {
                    self.context.now = deadline.at;
                    self.play_first_deadline(deadline.subqueue);
                }
                _ => break,
            }
        }
        self.context.now = self.latest;
        if self.trim_ids_at <= self.latest {
            let duplicates = self.duplicates.as_mut().expect("only a duplicate index sets a trim");
            self.trim_ids_at = duplicates.trim(self.latest);
        }
        let first_deadline = self.context.deadlines.first().map_or(Time::NEVER, |first| first.at);
        self.context.due = first_deadline.min(self.trim_ids_at);
    }

    fn play_first_deadline(&mut self, id: SubQueueId) {
        let context = &mut self.context;
        let queue = self.queues.get_mut(id.slot).expect("a deleted queue withdraws its deadlines");
        match queue.subqueue_mut(id.kind).due_action(context) {
            None => {}
            Some(TimedAction::EndMessageLock { number }) => {
                queue.lose_message_lock(
                    id.kind,
                    number,
                    LockEnd::Expired { at: context.now },
                    context,
                );
            }
            Some(TimedAction::EndSessionLock { session_id }) => {
                queue.unlock_session(&session_id, LockEnd::Expired { at: context.now }, context);
            }
            Some(TimedAction::Expire { number }) => queue.expire(number, context),
            Some(TimedAction::Activate { number }) => self.activate(number),
        }
    }

    /// Plans the duplicate index's first trim, once the index has grown enough to need one.
    pub(super) fn plan_first_trim(&mut self) {
        if self.trim_ids_at == Time::NEVER
            && let Some(duplicates) = &self.duplicates
            && duplicates.first_trim() != Time::NEVER
        {
            self.trim_ids_by(duplicates.first_trim());
        }
    }

    pub(super) fn trim_ids_by(&mut self, at: Time) {
        self.trim_ids_at = self.trim_ids_at.min(at);
        self.context.wake_by(self.trim_ids_at);
    }
}
