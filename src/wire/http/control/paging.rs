//! Pages of messages and events. Looking disturbs nothing.
//!
//! One request does a bounded amount of work. So a search may give a short or empty page, and still
//! say where to go on.

use std::ops::Deref;

use serde_json::{Value, json};

use super::fields::Fields;
use super::messages::{State, describe_event, describe_message};
use crate::bus::ReceivedMessage;
use crate::error::Result;
use crate::hub::ReceivedEvent;
use crate::message::Message;
use crate::tier::{KIB, MIB};
use crate::wire::server::listener::EndpointState;

const DEFAULT_PAGE: usize = 50;
const LONGEST_PAGE: usize = 1000;
const DEFAULT_BODY_BYTES: usize = 64 * KIB;
/// A page ends with the message that takes it past this.
const MAX_PAGE_BYTES: usize = 4 * MIB;
const MAX_SEARCHED_MESSAGES: usize = 50_000;
const MAX_SEARCHED_BYTES: usize = 64 * MIB;
/// How many are copied at once. Their bodies may have to be read from disk.
const SLICE: usize = 32;

struct PageRequest {
    from: i64,
    max: usize,
    id: Option<String>,
    body_bytes: usize,
}

struct Page {
    items: Vec<Value>,
    /// Where the next page starts, unless this one has reached the end.
    next: Option<i64>,
}

impl PageRequest {
    fn read(mut fields: Fields) -> Result<PageRequest> {
        let from: u64 = fields.optional("from")?.unwrap_or(0);
        let request = PageRequest {
            from: from.try_into().unwrap_or(i64::MAX),
            max: fields.max(DEFAULT_PAGE, LONGEST_PAGE)?,
            id: fields.optional("id")?,
            body_bytes: fields.optional("body_bytes")?.unwrap_or(DEFAULT_BODY_BYTES),
        };
        fields.finish()?;
        Ok(request)
    }

    /// `describe` gives `None` for one that is not wanted.
    fn collect<T: Deref<Target = Message>>(
        &self,
        slice_from: impl Fn(i64) -> Result<Vec<T>>,
        number_of: impl Fn(&T) -> i64,
        describe: impl Fn(&T) -> Option<Value>,
    ) -> Result<Page> {
        let mut items = Vec::new();
        let mut from = self.from;
        let [mut page_bytes, mut searched_messages, mut searched_bytes] = [0; 3];
        loop {
            let slice = slice_from(from)?;
            let Some(last) = slice.last() else { return Ok(Page { items, next: None }) };
            from = number_of(last) + 1;
            for item in &slice {
                let is_full = items.len() == self.max || page_bytes > MAX_PAGE_BYTES;
                let has_searched_enough = searched_messages == MAX_SEARCHED_MESSAGES
                    || searched_bytes > MAX_SEARCHED_BYTES;
                if is_full || has_searched_enough {
                    return Ok(Page { items, next: Some(number_of(item)) });
                }
                searched_messages += 1;
                searched_bytes += item.size();
                if self.id.as_ref().is_none_or(|id| id == item.message_id())
                    && let Some(described) = describe(item)
                {
                    page_bytes += item.size() - item.body().len().saturating_sub(self.body_bytes);
                    items.push(described);
                }
            }
        }
    }
}

impl Page {
    fn into_json(self) -> Value {
        json!({ "messages": self.items, "next": self.next.map(|number| number.to_string()) })
    }
}

pub(super) fn messages(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let entity: String = fields.required("entity")?;
    let wanted: Option<State> = fields.optional("state")?;
    let request = PageRequest::read(fields)?;
    // This refuses a dead-letter queue's path, whose messages would be shown in the wrong state.
    endpoint.namespace.counts(&entity)?;
    let path = match wanted {
        Some(State::DeadLetter) => format!("{entity}/$DeadLetterQueue"),
        Some(State::TransferDeadLetter) => format!("{entity}/$Transfer/$DeadLetterQueue"),
        _ => entity,
    };
    let describe = |message: &ReceivedMessage| {
        let state = match wanted {
            Some(dead @ (State::DeadLetter | State::TransferDeadLetter)) => dead,
            _ => State::of(message),
        };
        let is_wanted = wanted.is_none_or(|wanted| wanted == state);
        is_wanted.then(|| describe_message(message, state, request.body_bytes))
    };
    let slice_from = |from| endpoint.namespace.inspect_messages(&path, from, SLICE);
    request.collect(slice_from, ReceivedMessage::sequence_number, describe).map(Page::into_json)
}

pub(super) fn events(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let hub: String = fields.required("entity")?;
    let partition = fields.required("partition")?;
    let request = PageRequest::read(fields)?;
    let describe = |event: &ReceivedEvent| Some(describe_event(event, request.body_bytes));
    let slice_from = |from| endpoint.namespace.inspect_events(&hub, partition, from, SLICE);
    request.collect(slice_from, ReceivedEvent::sequence_number, describe).map(Page::into_json)
}
