//! The messages that a request carries: those that it sends, or whose locks it uses.
//!
//! Faults that match a message look at them, and a failure goes into the history of each.

use std::sync::OnceLock;

use super::Addressee;
use super::services::Services;
use crate::error::{Error, Reason, Result};
use crate::explain::{Decision, DecisionKind};
use crate::faults::Operation;
use crate::message::Message;
use crate::store::Room;

/// What a request to an `A` may carry.
pub(crate) trait Cargo<A> {
    /// It may take locks, so the caller must hold none.
    fn items(&self, addressee: &A) -> Vec<CargoItem>;

    /// About how much it adds to the store, if each message is copied this often. A full disk refuses
    /// only a request that adds something.
    fn new_bytes(&self, _copies: u64) -> u64 {
        0
    }
}

/// About what a message, an event or a state takes in the store beyond its size.
pub(crate) const RECORD_BYTES: u64 = 512;
/// Filters seldom let every copy through, so no more room than this is asked for a request's copies.
const MOST_BYTES_FOR_COPIES: u64 = 64 << 20;

/// About what the copies of a message take in the store. They share its body.
pub(crate) fn bytes_to_store(message: &Message, copies: u64) -> u64 {
    let body = message.body_len() as u64;
    let record = (message.size() as u64).saturating_sub(body) + RECORD_BYTES;
    body + copies * record
}

pub(crate) struct CargoItem {
    /// Where the message is sent, or was received.
    pub(crate) path: String,
    pub(crate) message: Message,
    /// The sequence number of a message that was received.
    pub(crate) number: Option<u64>,
}

impl CargoItem {
    pub(crate) fn sent(path: &str, message: &Message) -> CargoItem {
        CargoItem { path: path.to_owned(), message: message.clone(), number: None }
    }
}

impl<A> Cargo<A> for () {
    fn items(&self, _: &A) -> Vec<CargoItem> {
        Vec::new()
    }
}

impl<A: Addressee> Cargo<A> for Message {
    fn items(&self, addressee: &A) -> Vec<CargoItem> {
        vec![CargoItem::sent(addressee.path(), self)]
    }

    fn new_bytes(&self, copies: u64) -> u64 {
        bytes_to_store(self, copies)
    }
}

impl<A: Addressee> Cargo<A> for &[Message] {
    fn items(&self, addressee: &A) -> Vec<CargoItem> {
        self.iter().map(|message| CargoItem::sent(addressee.path(), message)).collect()
    }

    fn new_bytes(&self, copies: u64) -> u64 {
        self.iter().map(|message| bytes_to_store(message, copies)).sum()
    }
}

impl<A: Addressee, const N: usize> Cargo<A> for [Message; N] {
    fn items(&self, addressee: &A) -> Vec<CargoItem> {
        self.as_slice().items(addressee)
    }

    fn new_bytes(&self, copies: u64) -> u64 {
        Cargo::<A>::new_bytes(&self.as_slice(), copies)
    }
}

impl<A: Addressee> Cargo<A> for Vec<Message> {
    fn items(&self, addressee: &A) -> Vec<CargoItem> {
        self.as_slice().items(addressee)
    }

    fn new_bytes(&self, copies: u64) -> u64 {
        Cargo::<A>::new_bytes(&self.as_slice(), copies)
    }
}

/// A list of a request's cargo, which is still there once the work has used up the cargo itself.
pub(crate) struct Manifest<'a> {
    services: &'a Services,
    pub(super) operation: Operation,
    /// It is empty if neither a fault nor the log could want it.
    items: Vec<CargoItem>,
    new_bytes: u64,
    /// The room on the disk that is set aside for the cargo, until the request is over.
    room: OnceLock<Room>,
}

impl<'a> Manifest<'a> {
    pub(crate) fn of<A: Addressee>(
        addressee: &'a A,
        operation: Operation,
        cargo: &impl Cargo<A>,
    ) -> Manifest<'a> {
        let services = addressee.services();
        let is_wanted = services.log.keeps_decisions() || !services.faults.is_empty();
        let items = if is_wanted { cargo.items(addressee) } else { Vec::new() };
        let new_bytes =
            if services.store.is_durable() { new_bytes_of(addressee, cargo) } else { 0 };
        Manifest { services, operation, items, new_bytes, room: OnceLock::new() }
    }

    /// Waits until the store can take the request. It fails if the disk has no room for the cargo.
    pub(super) async fn reserve_room(&self) -> Result<()> {
        if let Some(room) = self.services.store.reserve(self.new_bytes).await? {
            // A retry has the room of its first attempt already.
            let _ = self.room.set(room);
        }
        Ok(())
    }

    pub(super) fn messages(&self) -> Vec<&Message> {
        self.items.iter().map(|item| &item.message).collect()
    }

    /// Puts the request's failure in the history of each message that it concerns.
    pub(crate) fn explain(&self, error: &Error) {
        if !self.services.log.keeps_decisions() {
            return;
        }
        for (position, failure) in error.failures() {
            self.explain_item(&self.items[*position], failure);
        }
        if error.failures().is_empty() {
            self.items.iter().for_each(|item| self.explain_item(item, error));
        }
    }

    fn explain_item(&self, item: &CargoItem, error: &Error) {
        let kind = match error.reason() {
            Some(Reason::ReplyLost) => DecisionKind::ReplyLost,
            _ => DecisionKind::Refused,
        };
        let log = &self.services.log;
        let detail = format!("{:?} got {:?}: {}", self.operation, error.kind(), error.text());
        let mut step = Decision::new(kind, self.services.clock.time(), &item.path, detail)
            .about(&item.message)
            .at(None, item.number);
        // A client of an endpoint gives only a lock token, and its message may be gone by now.
        if let (None, Some(number)) = (step.message_id(), item.number) {
            step = step.with_message_id(log.id_of(&item.path, number).as_deref());
        }
        log.record_routine(step);
    }
}

fn new_bytes_of<A: Addressee>(addressee: &A, cargo: &impl Cargo<A>) -> u64 {
    let without_copies = cargo.new_bytes(1);
    if without_copies == 0 {
        return 0;
    }
    match addressee.most_copies() {
        1 => without_copies,
        copies => cargo.new_bytes(copies).min(without_copies + MOST_BYTES_FOR_COPIES),
    }
}
