//! An event's properties as Kafka headers.

use bytes::Bytes;

use super::record::RecordHeader;
use crate::message::amqp::{Carried, put_sized};
use crate::message::type_code;
use crate::message::{Message, PropertyValue};
use crate::time::rfc3339;

/// The system properties that are set, and then all of the application's properties.
pub(super) fn headers_of(event: &Message) -> Vec<RecordHeader> {
    let mut headers = Vec::new();
    for (name, value) in system_properties(event) {
        if value.is_some() {
            headers.push((name.to_owned(), value));
        }
    }
    for (name, value) in event.properties() {
        headers.push((name.to_owned(), encode_property(value)));
    }
    headers
}

/// Each header's name, with its value if the event has one. The subject, the correlation id and the
/// session's fields have no header.
fn system_properties(event: &Message) -> [(&'static str, Option<Bytes>); 8] {
    let message_id = Some(event.message_id()).filter(|id| !id.is_empty());
    [
        ("message-id", message_id.map(encode_text)),
        ("user-id", event.carried(Carried::UserId).map(encode_carried)),
        ("to", event.to().map(encode_text)),
        ("reply-to", event.reply_to().map(encode_text)),
        ("content-type", event.content_type().map(encode_text)),
        ("content-encoding", event.carried(Carried::ContentEncoding).map(encode_carried)),
        ("creation-time", event.carried(Carried::CreationTime).map(encode_carried)),
        ("x-opt-partition-key", event.event_key().map(encode_partition_key)),
    ]
}

fn encode_text(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

/// Bytes stay as they are, and any other value becomes text.
fn encode_carried(value: &PropertyValue) -> Bytes {
    match value {
        PropertyValue::Binary(bytes) => bytes.clone(),
        // Azure writes .NET's seven decimal places, and AMQP has only the first three.
        PropertyValue::Timestamp(time) => rfc3339(*time).replace('Z', "0000Z").into(),
        _ => value.to_string().into(),
    }
}

/// The key as an AMQP string.
fn encode_partition_key(key: &[u8]) -> Bytes {
    let mut encoded = Vec::new();
    put_sized(type_code::STRING_8, key, &mut encoded);
    encoded.into()
}

/// Bytes and null are as a Kafka producer gave them. Other values are in AMQP's encoding.
fn encode_property(value: &PropertyValue) -> Option<Bytes> {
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
