//! Taking back a delivery that never reached its receiver, as if it had not happened.

use super::Fragment;
use super::context::Context;
use super::subqueue::SubQueue;
use super::subqueue::entry::{Entry, Provenance, State};
use crate::bus::model::address::Requester;
use crate::bus::model::received::{DeliveryKind, MessageState, ReceivedMessage};
use crate::message::Message;

impl Fragment {
    pub(crate) fn undo_delivery(&mut self, requester: &Requester, received: &ReceivedMessage) {
        let (kind, stamps) = (requester.subqueue.kind, &received.stamps);
        let exists = self.find(requester).is_ok();
        let Some((queue, context)) = self.slot_mut(requester.subqueue.slot).filter(|_| exists)
        else {
            return;
        };
        if stamps.delivery_kind == DeliveryKind::Deleted {
            queue.subqueue(kind).put_back(received, context);
        } else if let Some(entry) = queue.subqueue(kind).entries.get(stamps.number)
            && entry.is_locked()
            && entry.generation == stamps.generation
        {
            queue.release(kind, stamps.number, false, context);
        }
    }
}

impl SubQueue {
    fn put_back(&mut self, received: &ReceivedMessage, context: &mut Context) {
        let stamps = &received.stamps;
        let provenance = Provenance {
            hops: stamps.hops,
            first_number: stamps.first_number,
            dead_letter_source: stamps.dead_letter_source.clone(),
        };
        let entry =
            Entry::new(Message::clone(received), &provenance, stamps.enqueued, stamps.expires);
        self.put(stamps.number, || Entry { deliveries: stamps.deliveries - 1, ..entry }, context);
        let Some(entry) = self.entries.get_mut(stamps.number) else { return };
        // Otherwise its next lock could have the token of an earlier one.
        entry.generation = stamps.generation;
        if stamps.state == MessageState::Deferred {
            self.indexes.unindex(stamps.number, entry, context);
            entry.state = State::Deferred;
        }
    }
}
