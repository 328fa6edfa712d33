//! An event's properties as Kafka headers.

use bytes::Bytes;

use crate::message::amqp::{Carried, STRING, put_sized};
use crate::message::{Message, PropertyValue};
use crate::time::rfc3339;

/// The subject, the correlation id and the session's fields have no header.
pub(super) fn headers_of(event: &Message) -> Vec<(String, Option<Bytes>)> {
    let text = |text: Option<&str>| text.map(|text| Bytes::copy_from_slice(text.as_bytes()));
    let carried = |part| {
        event.carried(part).map(|value| match value {
            PropertyValue::Binary(bytes) => bytes.clone(),
            // Azure writes .NET's seven decimal places, and AMQP has only the first three.
            PropertyValue::Timestamp(time) => rfc3339(*time).replace('Z', "0000Z").into(),
            other => other.to_string().into(),
        })
    };
    let key = event.event_key().map(|key| {
        let mut encoded = Vec::new();
        put_sized(STRING, key, &mut encoded);
        encoded.into()
    });
    let fields = [
        ("message-id", text(Some(event.message_id()).filter(|id| !id.is_empty()))),
        ("user-id", carried(Carried::UserId)),
        ("to", text(event.to())),
        ("reply-to", text(event.reply_to())),
        ("content-type", text(event.content_type())),
        ("content-encoding", carried(Carried::ContentEncoding)),
        ("creation-time", carried(Carried::CreationTime)),
        ("x-opt-partition-key", key),
    ];
    let fields = fields.into_iter().filter(|(_, value)| value.is_some());
    let properties = event.properties().map(|(name, value)| (name, encode(value)));
    fields.chain(properties).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Bytes and null are as a Kafka producer gave them. The rest are in AMQP's encoding.
fn encode(value: &PropertyValue) -> Option<Bytes> {
    match value {
        PropertyValue::Null => None,
        PropertyValue::Binary(bytes) => Some(bytes.clone()),
        typed => {
            let mut encoded = Vec::new();
            typed.put_amqp(&mut encoded);
            Some(encoded.into())
        }
    }
}
