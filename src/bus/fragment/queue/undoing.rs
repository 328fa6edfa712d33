//! Taking back a delivery that never reached its receiver, as if it had not happened.

use super::QueueState;
use super::delivery_limit::Delivery;
use super::ended_locks::LockEnd;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::received::{DeliveryKind, MessageState, ReceivedMessage};
use crate::explain::DecisionKind;
use crate::message::Message;

const TAKEN_BACK: &str = "its receiver did not get it, or gave it back";

impl QueueState {
    pub(crate) fn undo_delivery(
        &mut self,
        kind: SubQueueKind,
        received: &ReceivedMessage,
        context: &mut Context,
    ) {
        let stamps = &received.stamps;
        if stamps.delivery_kind == DeliveryKind::Deleted {
            self.put_back(kind, received, context);
            self.explain_step(DecisionKind::Released, kind, stamps.number, TAKEN_BACK, context);
            return;
        }
        // The lock may have ended meanwhile, and another receiver may even have the message.
        let is_still_locked = self
            .entry(kind, stamps.number)
            .is_some_and(|entry| entry.is_locked() && entry.generation == stamps.generation);
        if is_still_locked {
            self.note_lock_end(kind, stamps.number, LockEnd::Released);
            self.explain_step(DecisionKind::Released, kind, stamps.number, TAKEN_BACK, context);
            self.unlock(kind, stamps.number, Delivery::NotCounted, context);
        }
    }

    /// Stores a message again that was deleted when it was received.
    fn put_back(&mut self, kind: SubQueueKind, received: &ReceivedMessage, context: &mut Context) {
        let stamps = &received.stamps;
        let provenance = Provenance {
            hops: stamps.hops,
            first_number: stamps.first_number,
            dead_letter_source: stamps.dead_letter_source.clone(),
        };
        let mut message = Message::clone(received);
        context.effects.journal.adopt_body(&mut message);
        let mut entry = Entry::new(message, &provenance, stamps.enqueued, stamps.expires);
        entry.deliveries = stamps.deliveries - 1;
        // Otherwise its next lock could have the token of an earlier one.
        entry.generation = stamps.generation;

        let subqueue = self.subqueue_mut(kind);
        subqueue.put(stamps.number, entry, context);
        subqueue.expect_active_from(stamps.number);
        if stamps.state == MessageState::Deferred {
            subqueue.defer(stamps.number, context);
        }
    }
}
