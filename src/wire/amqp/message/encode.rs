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
use crate::wire::amqp::values::{
    Items, Value, encode, put_descriptor, put_list, put_map, raw, symbol,
};

/// Room for the sections before the body, in a message that has few properties.
const USUAL_HEAD_BYTES: usize = 384;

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
        self.put_section(HEADER, &mut head, |out| put_list(out, |list| self.header(list)));
        self.put_section(DELIVERY_ANNOTATIONS, &mut head, |out| {
            put_map(out, |map| self.delivery_annotations(map));
        });
        self.put_section(MESSAGE_ANNOTATIONS, &mut head, |out| {
            put_map(out, |map| self.message_annotations(map));
        });
        self.put_section(PROPERTIES, &mut head, |out| put_list(out, |list| self.properties(list)));
        if self.message.properties().next().is_some() {
            put_descriptor(APPLICATION_PROPERTIES, &mut head);
            put_map(&mut head, |map| self.application_properties(map, dialect));
        }
        let body = put_body(self.message, &mut head);
        Bytes::from(head).chain(body).chain(self.footer_section())
    }

    fn put_section(
        &self,
        descriptor: u64,
        out: &mut Vec<u8>,
        put_value: impl FnOnce(&mut Vec<u8>),
    ) {
        let section_start = out.len();
        put_descriptor(descriptor, out);
        let value_start = out.len();
        put_value(out);
        // Some clients fail on a delivery that lacks a section. A sender has no need to write one.
        let is_from_sender = self.earlier_deliveries.is_none();
        if is_from_sender && is_blank(&out[value_start..]) {
            out.truncate(section_start);
        }
    }

    fn header(&self, list: &mut Items<'_>) {
        let millis = |span: Duration| u32::try_from(span.as_millis().max(1)).unwrap_or(u32::MAX);
        list.push(self.carried(Carried::Durable));
        list.push(self.carried(Carried::Priority));
        list.push(&self.time_to_live.map(millis).into());
        list.push(self.carried(Carried::FirstAcquirer));
        list.push(&self.earlier_deliveries.into());
    }

    fn delivery_annotations(&self, map: &mut Items<'_>) {
        push_annotations(self.delivery_annotations, map);
        self.push_carried_entries(Carried::DeliveryAnnotations, map);
    }

    fn message_annotations(&self, map: &mut Items<'_>) {
        let message = self.message;
        let fields = [
            Annotation::optional(VIA_PARTITION_KEY, message.transaction_partition_key()),
            Annotation::optional(SCHEDULED_TIME, message.scheduled_enqueue_time()),
        ];
        push_annotations(self.annotations, map);
        push_annotations(&fields, map);
        for (name, value) in message.annotations() {
            if !is_stamp(name) && !is_message_field(name) {
                map.push_symbol(Some(name));
                map.push(&well_formed(value));
            }
        }
        self.push_carried_entries(Carried::NumberedAnnotations, map);
    }

    fn properties(&self, list: &mut Items<'_>) {
        let message = self.message;
        list.push(&message_id_of(message));
        list.push(self.carried(Carried::UserId));
        list.push_string(message.to());
        list.push_string(message.subject());
        list.push_string(message.reply_to());
        let correlation_id =
            message.correlation_id().map(|id| typed_id(id, message.correlation_id_kind()));
        list.push(&correlation_id.into());
        list.push_symbol(message.content_type());
        list.push_symbol(self.carried(Carried::ContentEncoding).as_str());
        match self.lifespan {
            Some(lifespan) => {
                list.push(&lifespan.expires.min(last_instant()).into());
                list.push(&lifespan.created.into());
            }
            None => {
                list.push(self.carried(Carried::AbsoluteExpiryTime));
                list.push(self.carried(Carried::CreationTime));
            }
        }
        list.push_string(message.session_id());
        list.push(self.carried(Carried::GroupSequence));
        list.push_string(message.reply_to_session_id());
    }

    fn application_properties(&self, map: &mut Items<'_>, dialect: Dialect) {
        for (name, value) in self.message.properties() {
            // A map cannot repeat a name, and of Kafka's headers with one name the first counts.
            if self.message.property(name).is_some_and(|first| std::ptr::eq(first, value)) {
                map.push_string(Some(name));
                map.push(&dialect.adapt(well_formed(value)));
            }
        }
    }

    /// It is empty if the sender gave no footer.
    fn footer_section(&self) -> Bytes {
        let mut footer = Vec::new();
        if self.message.carried(Carried::Footer).is_some() {
            put_descriptor(FOOTER, &mut footer);
            put_map(&mut footer, |map| self.push_carried_entries(Carried::Footer, map));
        }
        footer.into()
    }

    /// A value that the sender gave and the broker does not read, or null.
    fn carried(&self, part: Carried) -> &Value {
        self.message.carried(part).unwrap_or(&Value::Null)
    }

    /// Pushes the keys and values of a carried map.
    fn push_carried_entries(&self, part: Carried, map: &mut Items<'_>) {
        let Some(carried) = self.message.carried(part) else { return };
        let bytes = encode(carried);
        // The map was checked when it arrived, but it may have been on disk since.
        let Ok(carried) = Encoded::take(&mut &bytes[..]) else { return };
        for (key, value) in carried.entries() {
            // Java writes such keys as strings, and can only read them as symbols.
            map.push(&key.text().map_or_else(|| raw(key.whole()), symbol));
            map.push(&raw(value.whole()));
        }
    }
}

/// Whether a list or map has nothing in it but nulls.
fn is_blank(mut encoded: &[u8]) -> bool {
    Encoded::take(&mut encoded).is_ok_and(|section| section.items().all(Encoded::is_null))
}

/// Pushes the keys and values of the annotations that have a value.
fn push_annotations(annotations: &[Annotation], map: &mut Items<'_>) {
    for annotation in annotations {
        if let Some(value) = &annotation.value {
            map.push_symbol(Some(annotation.name));
            map.push(value);
        }
    }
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
