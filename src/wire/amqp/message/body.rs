//! A message's body, in both directions.
//!
//! The library holds a body as one run of bytes. That is the content of its data sections, or else
//! its value or its sequences as they were encoded.

use bytes::Bytes;

use super::sections::BodySections;
use crate::message::amqp::Carried;
use crate::message::{BodyKind, Message};
use crate::wire::amqp::codes::descriptor::{DATA, SEQUENCE, VALUE};
use crate::wire::amqp::codes::type_code;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::values::{Value, described, put_descriptor};

/// Makes a message that has only its body.
pub(super) fn read_body(body: &BodySections<'_>) -> Message {
    let is_data = body.descriptor == DATA;
    let mut contents = Vec::with_capacity(body.parts.len());
    for part in &body.parts {
        let content = if is_data { part.bytes() } else { Some(part.whole()) };
        contents.push(content.expect("a data section was checked to hold bytes"));
    }
    let mut message = Message::new(contents.concat());
    if contents.is_empty() {
        return message.with_body_kind(BodyKind::Null);
    }
    match body.descriptor {
        SEQUENCE => message.with_body_kind(BodyKind::Sequence),
        VALUE => message.with_body_kind(BodyKind::Value),
        _ => {
            if contents.len() > 1 {
                let lengths = contents.iter().flat_map(|data| (data.len() as u32).to_be_bytes());
                message.carry(Carried::DataSections, lengths.collect::<Bytes>().into());
            }
            message
        }
    }
}

/// The body for a client that does not speak AMQP. A value that is text or binary loses its encoding.
pub(crate) fn plain_body(message: &Message) -> Bytes {
    let body = message.body();
    if message.body_kind() == BodyKind::Value
        && let Ok(value) = Encoded::take(&mut &body[..])
        && let Some(content) = value.bytes().or(value.text().map(str::as_bytes))
    {
        return body.slice_ref(content);
    }
    body.clone()
}

/// Writes the body's sections, but for their last bytes. It returns those, so that they can follow
/// without being copied.
///
/// The library does not check a body that it is told is AMQP. One that is not goes as data.
pub(super) fn put_body(message: &Message, out: &mut Vec<u8>) -> Bytes {
    let body = message.body();
    match message.body_kind() {
        BodyKind::Null => {
            described(VALUE, Value::Null).put_amqp(out);
            body.clone()
        }
        BodyKind::Value if is_one_value(body) => {
            put_descriptor(VALUE, out);
            body.clone()
        }
        BodyKind::Sequence => match lists_in(body) {
            Some(lists) => {
                for list in lists {
                    put_descriptor(SEQUENCE, out);
                    out.extend_from_slice(list.whole());
                }
                Bytes::new()
            }
            None => put_data_sections(message, out),
        },
        _ => put_data_sections(message, out),
    }
}

/// Splits the body as its sender had split it, and returns the content of the last section.
fn put_data_sections(message: &Message, out: &mut Vec<u8>) -> Bytes {
    let mut unwritten = message.body().clone();
    if let Some(Value::Binary(lengths)) = message.carried(Carried::DataSections)
        && let ([all_but_last @ .., _], _) = lengths.as_chunks()
    {
        for length in all_but_last {
            let length = unwritten.len().min(u32::from_be_bytes(*length) as usize);
            described(DATA, unwritten.split_to(length).into()).put_amqp(out);
        }
    }
    put_descriptor(DATA, out);
    out.push(type_code::BINARY_32);
    out.extend((unwritten.len() as u32).to_be_bytes());
    unwritten
}

/// Whether the bytes are exactly one well-formed value.
pub(super) fn is_one_value(mut bytes: &[u8]) -> bool {
    Encoded::take(&mut bytes).is_ok() && bytes.is_empty()
}

/// The lists that make up the bytes, if there is at least one and there is nothing else.
fn lists_in(mut bytes: &[u8]) -> Option<Vec<Encoded<'_>>> {
    let mut lists = Vec::new();
    while !bytes.is_empty() {
        match Encoded::take(&mut bytes) {
            Ok(list) if list.is_list() => lists.push(list),
            _ => return None,
        }
    }
    if lists.is_empty() { None } else { Some(lists) }
}
