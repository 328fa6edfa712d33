//! Sending one message or event.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::fields::{Fields, must_be};
use crate::error::{Result, ensure, error};
use crate::message::Message;
use crate::namespace::Namespace;
use crate::wait::Reply;
use crate::wire::http::rest::{open_sender, simple_value};

type Setter = fn(Message, String) -> Message;

const TEXT_FIELDS: [(&str, Setter); 8] = [
    ("message_id", |message, text| message.with_message_id(text.as_str())),
    ("session_id", Message::with_session_id),
    ("partition_key", Message::with_partition_key),
    ("correlation_id", |message, text| message.with_correlation_id(text.as_str())),
    ("subject", Message::with_subject),
    ("content_type", Message::with_content_type),
    ("to", Message::with_to),
    ("reply_to", Message::with_reply_to),
];

pub(super) fn send(namespace: &Namespace, mut fields: Fields) -> Reply<'_, Value> {
    Reply::new(async move {
        let entity: String = fields.required("entity")?;
        let partition: Option<usize> = fields.optional("partition")?;
        let message = read_message(&mut fields)?;
        fields.finish()?;
        if namespace.get_hub(&entity).is_ok() {
            return send_event(namespace, &entity, partition, message).await;
        }
        let sender = open_sender(&entity, namespace)?;
        ensure!(
            partition.is_none(),
            Argument,
            "'partition' is only for a hub; use 'partition_key'"
        );
        let receipt = sender.send_message(message).await?;
        Ok(describe(receipt.sequence_number(), receipt.partition(), receipt.is_duplicate()))
    })
}

async fn send_event(
    namespace: &Namespace,
    hub: &str,
    partition: Option<usize>,
    event: Message,
) -> Result<Value> {
    for (name, is_set) in [
        ("session_id", event.session_id().is_some()),
        ("time_to_live_seconds", event.time_to_live().is_some()),
        ("scheduled_time", event.scheduled_enqueue_time().is_some()),
    ] {
        ensure!(!is_set, Argument, "'{name}' is not for a hub");
    }
    let mut producer = namespace.create_producer(hub)?;
    if let Some(partition) = partition {
        producer = producer.to_partition(partition)?;
    }
    let receipt = producer.send_event(event).await?;
    Ok(describe(receipt.sequence_number(), Some(receipt.partition()), receipt.is_duplicate()))
}

fn describe(sequence_number: Option<i64>, partition: Option<usize>, is_duplicate: bool) -> Value {
    let sequence_number = sequence_number.map(|number| number.to_string());
    json!({ "sequence_number": sequence_number, "partition": partition, "duplicate": is_duplicate })
}

fn read_message(fields: &mut Fields) -> Result<Message> {
    let mut message = Message::new(read_body(fields)?);
    for (name, set) in TEXT_FIELDS {
        if let Some(text) = fields.optional(name)? {
            message = set(message, text);
        }
    }
    if let Some(span) = fields.optional("time_to_live_seconds")? {
        message = message.with_time_to_live(span);
    }
    if let Some(time) = fields.optional("scheduled_time")? {
        message = message.with_scheduled_enqueue_time(time);
    }
    let properties: Map<String, Value> = fields.optional("properties")?.unwrap_or_default();
    for (name, value) in properties {
        let compound = || must_be("properties", "an object of strings, numbers and booleans");
        message.push_property(&name, simple_value(&value).ok_or_else(compound)?);
    }
    Ok(message)
}

fn read_body(fields: &mut Fields) -> Result<Vec<u8>> {
    let text: Option<String> = fields.optional("body")?;
    let encoded: Option<String> = fields.optional("body_base64")?;
    match (text, encoded) {
        (text, None) => Ok(text.unwrap_or_default().into_bytes()),
        (None, Some(encoded)) => {
            STANDARD.decode(encoded).map_err(|_| must_be("body_base64", "base64"))
        }
        (Some(_), Some(_)) => Err(error!(Argument, "give 'body' or 'body_base64', and not both")),
    }
}
