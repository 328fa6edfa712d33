//! From the library's message to sections, with the stamps that the broker adds.

use std::time::{Duration, SystemTime};

use bytes::{Buf, Bytes};

use super::dialect::Dialect;
use super::encoded::Encoded;
use super::machine::Payload;
use super::message::*;
use super::values::{Value, described, encode, list, map, raw, symbol};
use crate::bus::{MessageState, ReceivedMessage};
use crate::hub::ReceivedEvent;
use crate::message::amqp::Carried;
use crate::message::{BodyKind, IdKind, Message};

const SEQUENCE_NUMBER: &str = "x-opt-sequence-number";
const ENQUEUED_TIME: &str = "x-opt-enqueued-time";
const LOCKED_UNTIL: &str = "x-opt-locked-until";
const FIRST_NUMBER: &str = "x-opt-enqueue-sequence-number";
const DEAD_LETTER_SOURCE: &str = "x-opt-deadletter-source";
const STATE: &str = "x-opt-message-state";
const OFFSET: &str = "x-opt-offset";
const LOCK_TOKEN: &str = "x-opt-lock-token";

type Annotations<'a> = Vec<(&'a str, Option<Value>)>;

/// A message that is sent on still has the stamps that it was received with. They are dropped.
pub(super) fn is_stamp(name: &str) -> bool {
    [
        SEQUENCE_NUMBER,
        ENQUEUED_TIME,
        LOCKED_UNTIL,
        FIRST_NUMBER,
        DEAD_LETTER_SOURCE,
        STATE,
        OFFSET,
        LOCK_TOKEN,
    ]
    .contains(&name)
}

/// A message, and what differs between a queue's view of it and a hub's.
struct Stamped<'a> {
    message: &'a Message,
    earlier_deliveries: u32,
    time_to_live: Option<Duration>,
    /// When its life began and ends, in place of the sender's own times.
    life: Option<(SystemTime, SystemTime)>,
    annotations: Annotations<'a>,
    delivery_annotations: Annotations<'a>,
}

pub(super) fn encode_message(received: &ReceivedMessage, dialect: Dialect) -> Payload {
    let (number, first_number) = (received.sequence_number(), received.enqueued_sequence_number());
    let state = match received.state() {
        MessageState::Active => None,
        MessageState::Deferred => Some(1),
        MessageState::Scheduled => Some(2),
    };
    let has_first_number = first_number != number || dialect.is_told_defaults();
    let has_life = received.time_to_live().is_some() || dialect.is_told_defaults();
    let annotations = vec![
        (ENQUEUED_TIME, Some(received.enqueued_time().into())),
        (SEQUENCE_NUMBER, Some(number.into())),
        (PARTITION_KEY, received.partition_key().map(Value::from)),
        (LOCKED_UNTIL, received.locked_until().map(Value::from)),
        (FIRST_NUMBER, has_first_number.then_some(first_number.into())),
        (DEAD_LETTER_SOURCE, received.dead_letter_source().map(Value::from)),
        (STATE, state.map(Value::I32)),
    ];
    let stamped = Stamped {
        message: received,
        earlier_deliveries: received.earlier_deliveries(),
        // Without one in the header, Go shows a message as expiring when it was enqueued.
        time_to_live: has_life.then(|| received.time_to_live().unwrap_or(Duration::MAX)),
        life: life_of(received).filter(|_| has_life),
        annotations,
        delivery_annotations: vec![(LOCK_TOKEN, received.lock_token().map(Value::from))],
    };
    stamped.encode(dialect)
}

/// The header holds 49 days at most, so the SDKs take a longer life from these two instants. A
/// message that never expires keeps those that its sender gave.
fn life_of(received: &ReceivedMessage) -> Option<(SystemTime, SystemTime)> {
    let began = received.enqueued_time();
    if let Some(span) = received.time_to_live() {
        return Some((began, began.checked_add(span).unwrap_or(last_instant())));
    }
    let created = match received.carried(Carried::CreationTime) {
        Some(Value::Timestamp(created)) => *created,
        _ => began,
    };
    received.carried(Carried::AbsoluteExpiryTime).is_none().then_some((created, last_instant()))
}

pub(super) fn encode_event<'a>(
    event: &'a ReceivedEvent,
    delivery_annotations: Annotations<'a>,
    dialect: Dialect,
) -> Payload {
    let annotations = vec![
        (SEQUENCE_NUMBER, Some(event.sequence_number().into())),
        (OFFSET, Some(event.offset().to_string().into())),
        (ENQUEUED_TIME, Some(event.enqueued_time().into())),
        (PARTITION_KEY, event.event_key().and(event.partition_key()).map(Value::from)),
    ];
    let time_to_live = event.time_to_live();
    Stamped {
        message: event,
        earlier_deliveries: 0,
        time_to_live,
        life: None,
        annotations,
        delivery_annotations,
    }
    .encode(dialect)
}

impl Stamped<'_> {
    fn encode(self, dialect: Dialect) -> Payload {
        let message = self.message;
        let mut head = Vec::with_capacity(256);
        let mut put = |code, value| described(code, value).put_amqp(&mut head);
        put(HEADER, self.header());
        let carried = self.carried_entries(Carried::DeliveryAnnotations);
        put(DELIVERY_ANNOTATIONS, map(present(&self.delivery_annotations).chain(carried)));
        let fields = vec![
            (VIA_PARTITION_KEY, message.transaction_partition_key().map(Value::from)),
            (SCHEDULED_TIME, message.scheduled_enqueue_time().map(Value::from)),
        ];
        let is_own = |name| {
            !is_stamp(name) && ![PARTITION_KEY, VIA_PARTITION_KEY, SCHEDULED_TIME].contains(&name)
        };
        let own = message
            .annotations()
            .filter(|(name, _)| is_own(name))
            .map(|(name, own)| (symbol(name), checked(own)))
            .chain(self.carried_entries(Carried::NumberedAnnotations));
        put(ANNOTATIONS, map(present(&self.annotations).chain(present(&fields)).chain(own)));
        put(PROPERTIES, self.properties());
        if message.properties().next().is_some() {
            // A map cannot repeat a name, and of Kafka's headers the first counts.
            let is_first = |(name, value): &(&str, &Value)| {
                message.property(name).is_some_and(|own| std::ptr::eq(own, *value))
            };
            let properties = message.properties().filter(is_first);
            put(
                APPLICATION_PROPERTIES,
                map(properties.map(|(name, own)| (name, dialect.adapt(checked(own))))),
            );
        }
        let body = put_body(message, &mut head);
        let footer =
            message.carried(Carried::Footer).map(|_| self.carried_entries(Carried::Footer));
        let footer = footer.map(|entries| encode(&described(FOOTER, map(entries))));
        Bytes::from(head).chain(body).chain(footer.unwrap_or_default().into())
    }

    fn carried(&self, part: Carried) -> Value {
        self.message.carried(part).cloned().into()
    }

    /// The keys and values of a carried map.
    fn carried_entries(&self, part: Carried) -> Vec<(Value, Value)> {
        let encoded = self.message.carried(part).map(encode).unwrap_or_default();
        let entries = Encoded::take(&mut &encoded[..]).into_iter().flat_map(Encoded::entries);
        // Java writes such keys as strings, and can only read them as symbols.
        let as_key = |key: Encoded<'_>| key.text().map_or_else(|| raw(key.whole), symbol);
        entries.map(|(key, value)| (as_key(key), raw(value.whole))).collect()
    }

    fn header(&self) -> Value {
        let millis = |span: Duration| u32::try_from(span.as_millis().max(1)).unwrap_or(u32::MAX);
        list([
            self.carried(Carried::Durable),
            self.carried(Carried::Priority),
            self.time_to_live.map(millis).into(),
            self.carried(Carried::FirstAcquirer),
            self.earlier_deliveries.into(),
        ])
    }

    fn properties(&self) -> Value {
        let message = self.message;
        let id = Some(message.message_id()).filter(|id| !id.is_empty());
        let (creation, expiry) = match self.life {
            Some((began, ends)) => (began.into(), Value::from(ends.min(last_instant()))),
            None => {
                (self.carried(Carried::CreationTime), self.carried(Carried::AbsoluteExpiryTime))
            }
        };
        list([
            id.map(|id| id_value(id, message.message_id_kind())).into(),
            self.carried(Carried::UserId),
            message.to().into(),
            message.subject().into(),
            message.reply_to().into(),
            message.correlation_id().map(|id| id_value(id, message.correlation_id_kind())).into(),
            message.content_type().map(symbol).into(),
            self.carried(Carried::ContentEncoding).as_str().map(symbol).into(),
            expiry,
            creation,
            message.session_id().into(),
            self.carried(Carried::GroupSequence),
            message.reply_to_session_id().into(),
        ])
    }
}

/// The end of the year 9999. .NET and Python cannot hold a later time.
fn last_instant() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799)
}

fn present<'a>(annotations: &'a Annotations<'_>) -> impl Iterator<Item = (Value, Value)> + 'a {
    annotations.iter().filter_map(|(name, value)| Some((symbol(name), value.clone()?)))
}

/// The values that make up `bytes`, if it is well formed.
fn values_in(mut bytes: &[u8]) -> Option<Vec<Encoded<'_>>> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| Encoded::take(&mut bytes).ok())).collect()
}

/// The library does not check what it is told is AMQP. What is not goes as bytes, since it would
/// otherwise break the connection of every receiver that met it.
fn checked(value: &Value) -> Value {
    match value {
        Value::Amqp(bytes) if values_in(bytes).is_none_or(|all| all.len() != 1) => {
            bytes.clone().into()
        }
        other => other.clone(),
    }
}

/// Writes the body, but for any bytes that can follow without being copied.
fn put_body(message: &Message, out: &mut Vec<u8>) -> Bytes {
    let mut body = message.body().clone();
    let values = || values_in(message.body()).filter(|all| !all.is_empty());
    match message.body_kind() {
        BodyKind::Null => described(VALUE, Value::Null).put_amqp(out),
        BodyKind::Value if values().is_some_and(|all| all.len() == 1) => {
            out.extend([0, 0x53, VALUE as u8])
        }
        BodyKind::Sequence if values().is_some_and(|all| all.iter().all(|own| own.is_list())) => {
            values()
                .iter()
                .flatten()
                .for_each(|own| described(SEQUENCE, raw(own.whole)).put_amqp(out));
            body.clear();
        }
        _ => {
            if let Some(Value::Binary(lengths)) = message.carried(Carried::DataSections) {
                for length in lengths.as_chunks().0.split_last().map_or(&[][..], |(_, rest)| rest) {
                    let section =
                        body.split_to(body.len().min(u32::from_be_bytes(*length) as usize));
                    described(DATA, section.into()).put_amqp(out);
                }
            }
            out.extend(
                [0, 0x53, DATA as u8, 0xB0].into_iter().chain((body.len() as u32).to_be_bytes()),
            );
        }
    }
    body
}

/// An id as the type that it was given as.
fn id_value(text: &str, kind: IdKind) -> Value {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    let typed = match kind {
        IdKind::String => None,
        IdKind::Number => text.parse().ok().map(Value::U64),
        IdKind::Uuid => text.parse().ok().map(Value::Uuid),
        IdKind::Binary => {
            (0..text.len()).step_by(2).map(byte).collect::<Option<Bytes>>().map(Value::Binary)
        }
    };
    typed.unwrap_or_else(|| text.into())
}
