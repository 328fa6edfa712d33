//! Taking back a delivery that never reached its receiver, as if it had not happened.

use super::Fragment;
use super::context::Books;
use super::subqueue::Lane;
use super::subqueue::entry::{Entry, State, Trail};
use crate::bus::model::address::Source;
use crate::bus::model::received::{Hold, MessageState, ReceivedMessage};
use crate::message::Message;

impl Fragment {
    pub(crate) fn undo_delivery(&mut self, source: &Source, received: &ReceivedMessage) {
        let (kind, stamps) = (source.lane.kind, &received.stamps);
        let exists = self.find(source).is_ok();
        let Some((mailbox, books)) = self.slot_mut(source.lane.slot).filter(|_| exists) else {
            return;
        };
        if stamps.hold == Hold::Deleted {
            mailbox.lane(kind).put_back(received, books);
        } else if let Some(entry) = mailbox.lane(kind).entries.get(stamps.number)
            && entry.is_locked()
            && entry.generation == stamps.generation
        {
            mailbox.release(kind, stamps.number, false, books);
        }
    }
}

impl Lane {
    fn put_back(&mut self, received: &ReceivedMessage, books: &mut Books) {
        let stamps = &received.stamps;
        let trail = Trail {
            hops: stamps.hops,
            first_number: stamps.first_number,
            dead_letter_source: stamps.dead_letter_source.clone(),
        };
        let entry = Entry::new(Message::clone(received), &trail, stamps.enqueued, stamps.expires);
        self.put(stamps.number, || Entry { deliveries: stamps.deliveries - 1, ..entry }, books);
        let Some(entry) = self.entries.get_mut(stamps.number) else { return };
        // Otherwise its next lock could have the token of an earlier one.
        entry.generation = stamps.generation;
        if stamps.state == MessageState::Deferred {
            self.indexes.loosen(stamps.number, entry, books);
            entry.state = State::Deferred;
        }
    }
}
