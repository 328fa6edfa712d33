//! What happens by itself in a subqueue, and when the fragment must come and look.

use std::sync::Arc;

use super::indexes::Indexes;
use super::{Entry, PRESENT, SubQueue};
use crate::bus::fragment::context::Context;
use crate::time::Time;

/// What a deadline asks for. Within one instant, actions are played in the order of the variants,
/// and then of the messages' numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TimedAction {
    EndMessageLock { number: u64 },
    EndSessionLock { session_id: Arc<str> },
    Expire { number: u64 },
    Activate { number: u64 },
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Upcoming {
    at: Time,
    action: TimedAction,
}

impl SubQueue {
    /// The first action that is due by now. The caller must carry it out, which removes its
    /// deadline.
    ///
    /// With `None`, the subqueue has either moved its instant in the fragment's deadlines to the
    /// next action, or has left it there because it must be asked again.
    pub(crate) fn due_action(&mut self, context: &mut Context) -> Option<TimedAction> {
        let has_found_first_lock = self.indexes.locks.seek_first(&self.entries);
        if !has_found_first_lock {
            return None;
        }
        match self.first_upcoming() {
            Some(upcoming) if upcoming.at <= context.now => return Some(upcoming.action),
            Some(upcoming) => self.indexes.set_due(upcoming.at, context),
            None => self.indexes.set_due(Time::NEVER, context),
        }
        None
    }

    fn first_upcoming(&self) -> Option<Upcoming> {
        let message_lock = self.indexes.locks.first(&self.entries).map(|end| Upcoming {
            at: end.at,
            action: TimedAction::EndMessageLock { number: end.number },
        });
        let first_session_lock = self.sessions().and_then(|sessions| sessions.first_lock_to_end());
        let session_lock = first_session_lock.map(|(lock, id)| Upcoming {
            at: lock.until,
            action: TimedAction::EndSessionLock { session_id: id.clone() },
        });
        let expiry = self.indexes.expiries.first().map(|expiry| Upcoming {
            at: expiry.at,
            action: TimedAction::Expire { number: expiry.number },
        });
        let activation = self.indexes.schedule.next_activation().map(|activation| Upcoming {
            at: activation.at,
            action: TimedAction::Activate { number: activation.number },
        });
        [message_lock, session_lock, expiry, activation].into_iter().flatten().min()
    }

    /// This subqueue's instant in the fragment's deadlines.
    pub(crate) fn due(&self) -> Time {
        self.indexes.due
    }

    /// See [`Indexes::wake_by`].
    pub(crate) fn wake_by(&mut self, at: Time, context: &mut Context) {
        self.indexes.wake_by(at, context);
    }

    /// Whether the time to live of one of this subqueue's messages is over.
    pub(crate) fn is_past_expiry(&self, entry: &Entry, now: Time) -> bool {
        self.indexes.can_expire(entry) && entry.expires <= now
    }

    /// Drops the deadline of an available message that has expired but stays for now.
    pub(crate) fn cancel_expiry(&mut self, number: u64) {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        self.indexes.cancel_expiry(entry);
    }

    pub(crate) fn pause_schedule(&mut self) {
        self.indexes.schedule.pause();
    }

    /// The messages that came due during the pause activate now.
    pub(crate) fn resume_schedule(&mut self, context: &mut Context) {
        self.indexes.schedule.resume(context.now);
        self.wake_by(context.now, context);
    }
}

impl Indexes {
    /// Makes sure that the fragment comes to this subqueue by `at`. It may come early and find
    /// nothing, which is cheaper than moving the instant whenever a deadline is cancelled.
    pub(super) fn wake_by(&mut self, at: Time, context: &mut Context) {
        if at < self.due {
            self.set_due(at, context);
        }
    }

    pub(super) fn set_due(&mut self, at: Time, context: &mut Context) {
        if at != self.due {
            context.move_deadline(self.id, self.due, at);
            self.due = at;
        }
    }
}
