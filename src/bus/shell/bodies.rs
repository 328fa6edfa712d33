//! Giving the messages of a durable namespace their bodies, after they have been copied out of
//! their fragment and before a caller sees them.

use std::sync::Arc;

use bytes::Bytes;

use super::link::ReceiverLink;
use crate::blob::Content;
use crate::bus::fragment::read_cost;
use crate::bus::model::dead_letter::Cause;
use crate::bus::model::received::ReceivedMessage;
use crate::call::Addressee;
use crate::error::Result;
use crate::message::{BodyContent, Message, StoredBody};
use crate::store::{Item, Load, Store};

/// A receiver reads ahead this many times while it takes what was read ahead once.
const READS_AHEAD_PER_WINDOW: usize = 4;

/// Gives each message its body, and tells the numbers of those whose bodies are damaged. Those get
/// an empty body, and a dead letter's reason that says why.
pub(super) async fn attach_bodies(
    store: &Store,
    messages: &mut [ReceivedMessage],
) -> Result<Vec<u64>> {
    let mut damaged = Vec::new();
    if !store.is_durable() {
        return Ok(damaged);
    }
    let mut loads = Vec::new();
    for received in &mut *messages {
        let Some(stored) = received.stored_body() else { continue };
        match stored.content() {
            Some(content) => attach(received, content, &mut damaged),
            None => loads.push(load_of(stored)),
        }
    }
    if !loads.is_empty() {
        let contents = store.load(loads).await?;
        let cold = messages.iter_mut().filter(|received| received.stored_body().is_some());
        for (received, content) in cold.zip(contents) {
            attach(received, BodyContent::of(&content), &mut damaged);
        }
    }
    Ok(damaged)
}

fn attach(received: &mut ReceivedMessage, content: BodyContent, damaged: &mut Vec<u64>) {
    match content {
        BodyContent::Intact(body) => received.message_mut().set_body(body),
        BodyContent::Damaged => {
            damaged.push(received.stamps.number);
            let mut message = Message::clone(received).with_body(Bytes::new());
            Cause::damaged_body().write_on(&mut message);
            *received.message_mut() = message;
        }
    }
}

fn load_of(body: &StoredBody) -> Load {
    Load { blob: body.blob.clone(), decode: Box::new(decode) }
}

fn decode(items: Vec<Option<Item>>) -> Content {
    Arc::new(match items.into_iter().next().flatten() {
        Some(item) => BodyContent::Intact(item.body),
        None => BodyContent::Damaged,
    })
}

impl ReceiverLink {
    /// Has the bodies read that come after those which were just delivered. It looks only now and
    /// then, or when a delivered body was cold.
    pub(super) fn read_ahead_of(&self, delivered: &[ReceivedMessage]) {
        let store = &self.services().store;
        let window = store.read_ahead_bytes();
        let is_a_cue = |received: &&ReceivedMessage| {
            let stride = window / READS_AHEAD_PER_WINDOW / read_cost(received.body_len());
            received.stamps.number.is_multiple_of(stride.max(1) as u64)
                || received.stored_body().is_some_and(|body| body.blob.is_cold())
        };
        // A batch may have used up one fragment and gone on to the next, so the last cue counts.
        let Some(cue) = delivered.iter().rev().find(is_a_cue) else { return };
        let Ok(index) = self.entity.fragment_of_number(cue.stamps.number) else { return };
        let next = self
            .fragments()
            .untimed(index, |fragment| fragment.next_cold_bodies(&self.requester, window));
        if let Some(bodies) = next.filter(|bodies| !bodies.is_empty()) {
            store.read_ahead(bodies.iter().map(load_of).collect());
        }
    }
}
