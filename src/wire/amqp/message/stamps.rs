//! What the broker adds to a message or an event that it delivers.

use std::time::Duration;

use super::Payload;
use super::annotation::{
    Annotation, DEAD_LETTER_SOURCE, DEFERRED_STATE, ENQUEUED_SEQUENCE_NUMBER, ENQUEUED_TIME,
    LOCK_TOKEN, LOCKED_UNTIL, MESSAGE_STATE, OFFSET, PARTITION_KEY, SCHEDULED_STATE,
    SEQUENCE_NUMBER,
};
use super::encode::{Lifespan, StampedMessage, last_instant};
use crate::bus::{MessageState, ReceivedMessage};
use crate::hub::ReceivedEvent;
use crate::message::amqp::Carried;
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::values::Value;

pub(crate) fn encode_message(received: &ReceivedMessage, dialect: Dialect) -> Payload {
    let number = received.sequence_number();
    let enqueued_number = received.enqueued_sequence_number();
    let tells_enqueued_number = enqueued_number != number || dialect.is_told_defaults();
    let annotations = [
        Annotation::new(ENQUEUED_TIME, received.enqueued_time()),
        Annotation::new(SEQUENCE_NUMBER, number),
        Annotation::optional(PARTITION_KEY, received.partition_key()),
        Annotation::optional(LOCKED_UNTIL, received.locked_until()),
        Annotation::optional(
            ENQUEUED_SEQUENCE_NUMBER,
            tells_enqueued_number.then_some(enqueued_number),
        ),
        Annotation::optional(DEAD_LETTER_SOURCE, received.dead_letter_source()),
        Annotation::optional(MESSAGE_STATE, state_code(received.state())),
    ];
    let mut stamped = StampedMessage {
        message: received,
        earlier_deliveries: Some(received.earlier_deliveries()),
        time_to_live: None,
        lifespan: None,
        annotations: &annotations,
        delivery_annotations: &[Annotation::optional(LOCK_TOKEN, received.lock_token())],
    };
    if received.time_to_live().is_some() || dialect.is_told_defaults() {
        // Without a time to live in the header, Go shows a message as expiring when it was enqueued.
        stamped.time_to_live = Some(received.time_to_live().unwrap_or(Duration::MAX));
        stamped.lifespan = lifespan_of(received);
    }
    stamped.encode(dialect)
}

pub(crate) fn encode_event(
    event: &ReceivedEvent,
    delivery_annotations: &[Annotation],
    dialect: Dialect,
) -> Payload {
    let annotations = [
        Annotation::new(SEQUENCE_NUMBER, event.sequence_number()),
        Annotation::new(OFFSET, event.offset().to_string()),
        Annotation::new(ENQUEUED_TIME, event.enqueued_time()),
        Annotation::optional(PARTITION_KEY, event.event_key().and(event.partition_key())),
    ];
    let stamped = StampedMessage {
        message: event,
        earlier_deliveries: Some(0),
        time_to_live: event.time_to_live(),
        lifespan: None,
        annotations: &annotations,
        delivery_annotations,
    };
    stamped.encode(dialect)
}

/// An active message does not say what its state is.
fn state_code(state: MessageState) -> Option<i32> {
    match state {
        MessageState::Active => None,
        MessageState::Deferred => Some(DEFERRED_STATE),
        MessageState::Scheduled => Some(SCHEDULED_STATE),
    }
}

/// The header holds 49 days at most, so the SDKs take a longer life from these two instants. A
/// message that never expires keeps the instants that its sender gave.
fn lifespan_of(received: &ReceivedMessage) -> Option<Lifespan> {
    let enqueued = received.enqueued_time();
    if let Some(time_to_live) = received.time_to_live() {
        let expires = enqueued.checked_add(time_to_live).unwrap_or(last_instant());
        return Some(Lifespan { created: enqueued, expires });
    }
    if received.carried(Carried::AbsoluteExpiryTime).is_some() {
        return None;
    }
    let created = match received.carried(Carried::CreationTime) {
        Some(Value::Timestamp(created)) => *created,
        _ => enqueued,
    };
    Some(Lifespan { created, expires: last_instant() })
}
