//! Sending a message or a batch to a queue, a topic or a hub.

use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use serde_json::Value;

use super::text::{header_text, parse_json};
use super::{broker_properties, custom_properties, empty_response, refusal};
use crate::bus::Sender;
use crate::error::{Error, ErrorKind, Result, error, excerpt};
use crate::hub::Producer;
use crate::message::{Message, check_size};
use crate::name;
use crate::namespace::Namespace;
use crate::wire::http::Response;
use crate::wire::http::failure::Failure;
use crate::wire::http::request::RequestHead;
use crate::wire::http::spelling::Spellings;

const BATCH_MEDIA_TYPE: &str = "application/vnd.microsoft.servicebus.json";
/// A batch's JSON may be this many times as large as the batch, for its quotes and escapes.
const JSON_GROWTH: usize = 2;

/// The hub that an address leads to. A queue may be named like a hub's partition, and then it is meant.
pub(super) fn hub_of<'a>(address: &'a str, namespace: &Namespace) -> Option<&'a str> {
    let name = address.split('/').next()?;
    (namespace.get_hub(name).is_ok() && namespace.entity_facts(address).is_err()).then_some(name)
}

pub(super) async fn to_bus(
    address: &str,
    head: &RequestHead,
    body: Incoming,
    spellings: &Spellings,
) -> Result<Response, Failure> {
    let namespace = &head.endpoint.namespace;
    let sender = open_sender(address, namespace).map_err(refusal)?;
    let entity = namespace.entity_facts(address).map_err(refusal)?;
    let max_bytes = if is_batch(head) {
        JSON_GROWTH * entity.max_batch_bytes
    } else {
        entity.max_message_bytes
    };
    let body = head.read_body(body, max_bytes).await.map_err(|failure| match failure.status {
        StatusCode::PAYLOAD_TOO_LARGE => Failure { status: StatusCode::FORBIDDEN, ..failure },
        _ => failure,
    })?;
    let messages = read_messages(head, body, spellings, entity.max_batch_bytes).map_err(refusal)?;
    // Over AMQP too many messages are a transient error, as on Azure. Here no client should retry.
    let too_many = |error: Error| Failure { status: StatusCode::FORBIDDEN, ..error.into() };
    sender.check_batch_totals(messages.len(), 0).map_err(too_many)?;
    sender.send_messages(messages).await.map_err(refusal)?;
    Ok(empty_response(StatusCode::CREATED))
}

pub(in crate::wire::http) fn open_sender(path: &str, namespace: &Namespace) -> Result<Sender> {
    let note = |error: &Error| namespace.note_refusal(path, error.text());
    Ok(namespace.create_sender(path).inspect_err(note)?.with_generated_message_ids())
}

pub(super) async fn to_hub(
    address: &str,
    head: &RequestHead,
    body: Incoming,
    spellings: &Spellings,
) -> Result<Response, Failure> {
    let (producer, publisher) = open_producer(address, &head.endpoint.namespace)?;
    let growth = if is_batch(head) { JSON_GROWTH } else { 1 };
    let max_bytes = producer.create_batch().max_size();
    let body = head.read_body(body, growth * max_bytes).await?;
    let mut events = read_messages(head, body, spellings, max_bytes).map_err(hub_refusal)?;
    if publisher.is_some() {
        events.iter_mut().for_each(|event| event.set_partition_key(publisher));
    }
    producer.send_events(events).await.map_err(hub_refusal)?;
    Ok(empty_response(StatusCode::CREATED))
}

/// It also gives the name of a publisher, which is the key of all that the publisher sends.
fn open_producer<'a>(
    address: &'a str,
    namespace: &Namespace,
) -> Result<(Producer, Option<&'a str>)> {
    match address.split('/').collect::<Vec<_>>()[..] {
        [hub] => Ok((namespace.create_producer(hub)?, None)),
        [hub, word, name] if word.eq_ignore_ascii_case("publishers") => {
            Ok((namespace.create_producer(hub)?, Some(name)))
        }
        [hub, word, id] if word.eq_ignore_ascii_case("partitions") => {
            let unknown = |_| error!(Argument, "the partition '{}' is not a number", excerpt(id));
            Ok((namespace.create_producer(hub)?.to_partition(id.parse().map_err(unknown)?)?, None))
        }
        _ => Err(name::not_found(address)),
    }
}

fn hub_refusal(error: Error) -> Failure {
    match error.kind() {
        ErrorKind::MessageSizeExceeded => {
            Failure { status: StatusCode::PAYLOAD_TOO_LARGE, ..error.into() }
        }
        _ => refusal(error),
    }
}

fn is_batch(head: &RequestHead) -> bool {
    let media_type = head.header("content-type").and_then(|value| value.split(';').next());
    media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case(BATCH_MEDIA_TYPE))
}

/// The header `BrokerProperties` of a batch holds for each message, unless that has its own value.
fn read_messages(
    head: &RequestHead,
    body: Bytes,
    spellings: &Spellings,
    max_batch_bytes: usize,
) -> Result<Vec<Message>> {
    let headers = &head.parts.headers;
    let properties = match headers.get(broker_properties::NAME) {
        Some(value) => parse_json("the header BrokerProperties", value.as_bytes())?,
        None => Value::Null,
    };
    if is_batch(head) {
        let blank = broker_properties::apply(Message::default(), &properties)?;
        return read_batch(&body, &blank, max_batch_bytes);
    }
    let mut message = Message::new(body);
    if let Some(content_type) = headers.get(CONTENT_TYPE) {
        message = message.with_content_type(header_text("Content-Type", content_type)?);
    }
    let message = broker_properties::apply(message, &properties)?;
    Ok(vec![custom_properties::apply_headers(message, headers, &spellings.by_lower_case())?])
}

/// The size is checked as it grows, since each message gets a copy of `blank`.
fn read_batch(body: &[u8], blank: &Message, max_bytes: usize) -> Result<Vec<Message>> {
    let Value::Array(entries) = parse_json("the batch", body)? else {
        return Err(error!(Argument, "a batch must be a JSON array"));
    };
    let mut messages = Vec::new();
    let mut bytes = 0;
    for (position, entry) in (1..).zip(entries) {
        let message = read_entry(&entry, blank.clone()).map_err(|error| {
            error!(Argument, "in message {position} of the batch, {}", error.text())
        })?;
        bytes += message.size();
        check_size("start of the batch", bytes, max_bytes)?;
        messages.push(message);
    }
    Ok(messages)
}

fn read_entry(entry: &Value, blank: Message) -> Result<Message> {
    let body = match field(entry, "Body") {
        Value::Null => return Err(error!(Argument, "there is no Body")),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let message = blank.with_body(body);
    let message = broker_properties::apply(message, field(entry, broker_properties::NAME))?;
    custom_properties::apply_object(message, field(entry, "UserProperties"))
}

/// It is null if it is missing. Its name may be in any case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}
