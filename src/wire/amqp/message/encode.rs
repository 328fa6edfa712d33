//! From the library's message to its sections.

use std::time::{Duration, SystemTime};

use bytes::{Buf, Bytes};

use super::Payload;
use super::annotation::{
    Annotation, SCHEDULED_TIME, VIA_PARTITION_KEY, is_message_field, is_stamp,
};
use super::body::{is_one_value, put_body};
use crate::message::amqp::Carried;
use crate::message::{IdKind, Message};
use crate::wire::amqp::codes::descriptor::{
    APPLICATION_PROPERTIES, DELIVERY_ANNOTATIONS, FOOTER, HEADER, MESSAGE_ANNOTATIONS, PROPERTIES,
};
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::values::{Value, described, encode, list, map, raw, symbol};

/// Room for the sections before the body, in a message that has few properties.
const USUAL_HEAD_BYTES: usize = 256;

/// A message, and all that differs between a queue's view of it and a hub's.
pub(super) struct StampedMessage<'a> {
    pub(super) message: &'a Message,
    /// `None` for a message that is on its way to a broker.
    pub(super) earlier_deliveries: Option<u32>,
    pub(super) time_to_live: Option<Duration>,
    /// It takes the place of the creation and expiry times that the sender gave.
    pub(super) lifespan: Option<Lifespan>,
    pub(super) annotations: &'a [Annotation],
    pub(super) delivery_annotations: &'a [Annotation],
}

#[derive(Clone, Copy)]
pub(super) struct Lifespan {
    pub(super) created: SystemTime,
    pub(super) expires: SystemTime,
}

/// The end of the year 9999. .NET and Python cannot hold a later time.
pub(super) fn last_instant() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799)
}

impl StampedMessage<'_> {
    pub(super) fn encode(&self, dialect: Dialect) -> Payload {
        let mut head = Vec::with_capacity(USUAL_HEAD_BYTES);
        // Some clients fail on a delivery that lacks a section. A sender has no need to write one.
        let writes_blank_sections = self.earlier_deliveries.is_some();
        let mut put_section = |descriptor, value| {
            if writes_blank_sections || !is_blank(&value) {
                described(descriptor, value).put_amqp(&mut head);
            }
        };
        put_section(HEADER, self.header());
        put_section(DELIVERY_ANNOTATIONS, self.delivery_annotations());
        put_section(MESSAGE_ANNOTATIONS, self.message_annotations());
        put_section(PROPERTIES, self.properties());
        if self.message.properties().next().is_some() {
            put_section(APPLICATION_PROPERTIES, self.application_properties(dialect));
        }
        let body = put_body(self.message, &mut head);
        Bytes::from(head).chain(body).chain(self.footer_section())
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

    fn delivery_annotations(&self) -> Value {
        let from_sender = self.carried_entries(Carried::DeliveryAnnotations);
        map(entries_of(self.delivery_annotations).chain(from_sender))
    }

    fn message_annotations(&self) -> Value {
        let message = self.message;
        let fields = [
            Annotation::optional(VIA_PARTITION_KEY, message.transaction_partition_key()),
            Annotation::optional(SCHEDULED_TIME, message.scheduled_enqueue_time()),
        ];
        let named = message
            .annotations()
            .filter(|(name, _)| !is_stamp(name) && !is_message_field(name))
            .map(|(name, value)| (symbol(name), well_formed(value)));
        let numbered = self.carried_entries(Carried::NumberedAnnotations);
        map(entries_of(self.annotations).chain(entries_of(&fields)).chain(named).chain(numbered))
    }

    fn properties(&self) -> Value {
        let message = self.message;
        let expiry_time = match self.lifespan {
            Some(lifespan) => lifespan.expires.min(last_instant()).into(),
            None => self.carried(Carried::AbsoluteExpiryTime),
        };
        let creation_time = match self.lifespan {
            Some(lifespan) => lifespan.created.into(),
            None => self.carried(Carried::CreationTime),
        };
        list([
            message_id_of(message),
            self.carried(Carried::UserId),
            message.to().into(),
            message.subject().into(),
            message.reply_to().into(),
            message.correlation_id().map(|id| typed_id(id, message.correlation_id_kind())).into(),
            message.content_type().map(symbol).into(),
            self.carried(Carried::ContentEncoding).as_str().map(symbol).into(),
            expiry_time,
            creation_time,
            message.session_id().into(),
            self.carried(Carried::GroupSequence),
            message.reply_to_session_id().into(),
        ])
    }

    fn application_properties(&self, dialect: Dialect) -> Value {
        // A map cannot repeat a name, and of Kafka's headers with one name the first counts.
        let is_first = |name: &str, value: &Value| {
            self.message.property(name).is_some_and(|first| std::ptr::eq(first, value))
        };
        let properties = self.message.properties().filter(|(name, value)| is_first(name, value));
        map(properties.map(|(name, value)| (name, dialect.adapt(well_formed(value)))))
    }

    /// It is empty if the sender gave no footer.
    fn footer_section(&self) -> Bytes {
        if self.message.carried(Carried::Footer).is_none() {
            return Bytes::new();
        }
        encode(&described(FOOTER, map(self.carried_entries(Carried::Footer)))).into()
    }

    /// A value that the sender gave and the broker does not read, or null.
    fn carried(&self, part: Carried) -> Value {
        self.message.carried(part).cloned().into()
    }

    /// The keys and values of a carried map.
    fn carried_entries(&self, part: Carried) -> Vec<(Value, Value)> {
        let Some(carried) = self.message.carried(part) else { return Vec::new() };
        let bytes = encode(carried);
        // The map was checked when it arrived, but it may have been on disk since.
        let Ok(carried) = Encoded::take(&mut &bytes[..]) else { return Vec::new() };
        // Java writes such keys as strings, and can only read them as symbols.
        let as_key = |key: Encoded<'_>| key.text().map_or_else(|| raw(key.whole()), symbol);
        carried.entries().map(|(key, value)| (as_key(key), raw(value.whole()))).collect()
    }
}

/// Whether a list or map has nothing in it but nulls.
fn is_blank(section: &Value) -> bool {
    let Value::Amqp(bytes) = section else { return false };
    Encoded::take(&mut &bytes[..]).is_ok_and(|section| section.items().all(Encoded::is_null))
}

/// The keys and values of the annotations that have a value.
fn entries_of(annotations: &[Annotation]) -> impl Iterator<Item = (Value, Value)> {
    annotations.iter().filter_map(|annotation| {
        let value = annotation.value.clone()?;
        Some((symbol(annotation.name), value))
    })
}

/// The library does not check a value that it is told is AMQP. One that is not goes as a binary, since
/// it would otherwise break the connection of every receiver that met it.
pub(super) fn well_formed(value: &Value) -> Value {
    match value {
        Value::Amqp(bytes) if !is_one_value(bytes) => Value::Binary(bytes.clone()),
        _ => value.clone(),
    }
}

pub(super) fn message_id_of(message: &Message) -> Value {
    match message.message_id() {
        "" => Value::Null,
        id => typed_id(id, message.message_id_kind()),
    }
}

/// The library holds every id as text. This gives it back the type that its sender gave it.
fn typed_id(text: &str, kind: IdKind) -> Value {
    let typed = match kind {
        IdKind::String => None,
        IdKind::Number => text.parse().ok().map(Value::U64),
        IdKind::Uuid => text.parse().ok().map(Value::Uuid),
        IdKind::Binary => from_hex(text).map(Value::Binary),
    };
    typed.unwrap_or_else(|| text.into())
}

fn from_hex(text: &str) -> Option<Bytes> {
    let byte_at = |index| u8::from_str_radix(text.get(index..index + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte_at).collect()
}
