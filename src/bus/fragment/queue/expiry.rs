//! The end of a message's time to live.
//!
//! Without sessions, the message goes at once. In a session, one expired message takes the whole
//! session with it, but only while someone listens: a receiver who holds the session, accepts it,
//! or asks for the next free one.

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::dead_letter::Cause;
use crate::explain::DecisionKind;

impl QueueState {
    /// An available message's time to live is over.
    pub(crate) fn expire(&mut self, number: u64, context: &mut Context) {
        if self.config.settings.requires_session {
            self.expire_in_session(number, context);
        } else {
            self.discard_expired(number, context);
        }
    }

    /// Drops an expired message, or dead-letters it if the queue's settings say so.
    pub(super) fn discard_expired(&mut self, number: u64, context: &mut Context) {
        let entry = self.subqueue_mut(SubQueueKind::Main).take(number, context);
        context.explain(
            DecisionKind::Expired,
            self.subject(number, &entry.message),
            || "its time to live ended",
        );
        self.totals_mut().expired += 1;
        if self.config.settings.dead_letters_expired {
            self.store_dead_letter(SubQueueKind::Dead, number, entry, Cause::expired(), context);
        }
    }

    fn expire_in_session(&mut self, number: u64, context: &mut Context) {
        let subqueue = self.subqueue_mut(SubQueueKind::Main);
        subqueue.cancel_expiry(number);
        let id = subqueue.entry(number).session_id().to_owned();
        let is_held = subqueue.edit_session(&id, context, |session| {
            session.has_expired = true;
            session.lock.is_some()
        });
        if is_held {
            self.discard_expired_session(&id, context);
        }
    }

    pub(super) fn has_session_expired(&self, id: &str) -> bool {
        self.session(id).is_some_and(|session| session.has_expired)
    }

    /// Discards the session's messages, except for the locked ones, which can still be completed.
    pub(super) fn discard_expired_session(&mut self, id: &str, context: &mut Context) {
        let subqueue = self.subqueue_mut(SubQueueKind::Main);
        let unlocked: Vec<u64> = subqueue.edit_session(id, context, |session| {
            session.has_expired = false;
            session.members.without(&session.locked).collect()
        });
        for number in unlocked {
            self.discard_expired(number, context);
        }
    }
}
