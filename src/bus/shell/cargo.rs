//! The messages that a settlement, a renewal or a commit carries, and a session's new state.

use bytes::Bytes;

use super::link::ReceiverLink;
use super::transact::Steps;
use crate::bus::model::received::ReceivedMessage;
use crate::call::{Addressee, Cargo, CargoItem, RECORD_BYTES, bytes_to_store};
use crate::message::Message;

impl Cargo<ReceiverLink> for &ReceivedMessage {
    fn items(&self, link: &ReceiverLink) -> Vec<CargoItem> {
        vec![link.item_of(self)]
    }
}

impl Cargo<ReceiverLink> for &[ReceivedMessage] {
    fn items(&self, link: &ReceiverLink) -> Vec<CargoItem> {
        self.iter().map(|received| link.item_of(received)).collect()
    }
}

impl<A: Addressee> Cargo<A> for Steps {
    fn items(&self, entity: &A) -> Vec<CargoItem> {
        let settled = self.settlements.iter().map(|step| CargoItem {
            path: step.requester.address().into_owned(),
            message: step.message.clone(),
            number: Some(step.lock.number),
        });
        let sent = self.sends.iter().map(|step| CargoItem::sent(entity.path(), &step.message));
        settled.chain(sent).collect()
    }

    fn new_bytes(&self, copies: u64) -> u64 {
        let sent = self.sends.iter().map(|step| bytes_to_store(&step.message, copies));
        sent.chain(self.states.iter().map(|step| step.state.new_bytes(copies))).sum()
    }
}

/// A session's new state, or `None` to remove it.
impl Cargo<ReceiverLink> for Option<Bytes> {
    fn items(&self, _: &ReceiverLink) -> Vec<CargoItem> {
        Vec::new()
    }

    fn new_bytes(&self, _copies: u64) -> u64 {
        self.as_ref().map_or(0, |state| state.len() as u64 + RECORD_BYTES)
    }
}

impl ReceiverLink {
    fn item_of(&self, received: &ReceivedMessage) -> CargoItem {
        // An endpoint keeps only the lock of what it has delivered, with an empty message.
        let stored = if received.has_id() { None } else { self.stored_message(received) };
        CargoItem {
            path: self.path().to_owned(),
            message: stored.unwrap_or_else(|| Message::clone(received)),
            number: Some(received.stamps.number),
        }
    }

    fn stored_message(&self, received: &ReceivedMessage) -> Option<Message> {
        let index = self.fragment_of_lock(received).ok()?;
        let number = received.stamps.number;
        self.fragments()
            .untimed(index, |fragment| fragment.stored_message(&self.requester, number))?
    }
}
