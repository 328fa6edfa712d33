//! Messages and events as JSON. Sequence numbers are strings, since JavaScript would round them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::fields::Choice;
use crate::bus::{MessageState, ReceivedMessage};
use crate::hub::ReceivedEvent;
use crate::message::{Message, PropertyValue};
use crate::time::rfc3339;
use crate::wire::amqp::plain_body;

/// Where a message is in its life.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// It could be received now. An entity's active messages also include the locked and deferred.
    Waiting,
    Locked,
    Deferred,
    Scheduled,
    DeadLetter,
    TransferDeadLetter,
}

impl Choice for State {
    const NAMED: &[(&str, State)] = &[
        ("waiting", State::Waiting),
        ("locked", State::Locked),
        ("deferred", State::Deferred),
        ("scheduled", State::Scheduled),
        ("dead_letter", State::DeadLetter),
        ("transfer_dead_letter", State::TransferDeadLetter),
    ];
}

impl State {
    /// The state of a message that is not a dead letter.
    pub(super) fn of(message: &ReceivedMessage) -> State {
        match message.state() {
            _ if message.locked_until().is_some() => State::Locked,
            MessageState::Deferred => State::Deferred,
            MessageState::Scheduled => State::Scheduled,
            _ => State::Waiting,
        }
    }

    fn name(self) -> &'static str {
        let named = State::NAMED.iter().find(|(_, state)| *state == self);
        named.expect("every state has a name").0
    }
}

pub(super) fn describe_message(
    message: &ReceivedMessage,
    state: State,
    body_bytes: usize,
) -> Value {
    let mut described = describe_content(message, body_bytes);
    described["sequence_number"] = message.sequence_number().to_string().into();
    described["enqueued_time"] = rfc3339(message.enqueued_time()).into();
    described["state"] = state.name().into();
    described["delivery_count"] = message.delivery_count().into();
    described["locked_until"] = message.locked_until().map(rfc3339).into();
    described["expires_at"] = message.expires_at().map(rfc3339).into();
    described["scheduled_time"] = message.scheduled_enqueue_time().map(rfc3339).into();
    described["dead_letter_reason"] = message.dead_letter_reason().into();
    described["dead_letter_description"] = message.dead_letter_error_description().into();
    described
}

pub(super) fn describe_event(event: &ReceivedEvent, body_bytes: usize) -> Value {
    let mut described = describe_content(event, body_bytes);
    described["sequence_number"] = event.sequence_number().to_string().into();
    described["enqueued_time"] = rfc3339(event.enqueued_time()).into();
    described["partition_key"] = event.any_event_key().map(String::from_utf8_lossy).into();
    described
}

fn describe_content(message: &Message, body_bytes: usize) -> Value {
    let body = plain_body(message);
    let text = str::from_utf8(&body).ok().map(|text| start_of(text, body_bytes));
    let bytes = &body[..body_bytes.min(body.len())];
    let property = |(name, value): (&str, &PropertyValue)| json!({ "name": name, "type": type_of(value), "value": value.to_string() });
    json!({
        "message_id": message.has_id().then(|| message.message_id()),
        "session_id": message.session_id(),
        "partition_key": message.partition_key(),
        "correlation_id": message.correlation_id(),
        "subject": message.subject(),
        "content_type": message.content_type(),
        "to": message.to(),
        "reply_to": message.reply_to(),
        "properties": message.properties().map(property).collect::<Vec<Value>>(),
        "body": text,
        "body_base64": text.is_none().then(|| STANDARD.encode(bytes)),
        "body_size": body.len(),
        "body_truncated": bytes.len() < body.len(),
    })
}

/// At most this many bytes, without half a character at the end.
fn start_of(text: &str, max_bytes: usize) -> &str {
    (0..=max_bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

fn type_of(value: &PropertyValue) -> &'static str {
    use PropertyValue::*;
    match value {
        Null => "null",
        Bool(_) => "boolean",
        I8(_) | I16(_) | I32(_) | I64(_) | U8(_) | U16(_) | U32(_) | U64(_) => "integer",
        F32(_) | F64(_) => "float",
        Decimal(_) => "decimal",
        Char(_) | String(_) => "string",
        Binary(_) => "binary",
        Uuid(_) => "uuid",
        Timestamp(_) => "timestamp",
        Duration(_) => "duration",
        Amqp(_) => "amqp",
    }
}
