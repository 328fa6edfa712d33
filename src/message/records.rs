//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! A message is written while a lock is held, so its record borrows from it and copies nothing.
//! The record goes through the message's getters and setters, and knows nothing of its layout.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::amqp::Carried;
use super::stored::StoredBody;
use super::{BodyKind, Decimal, Field, IdKind, Message, Named, PropertyValue, Uuid};
use crate::blob::Blob;
use crate::codec::{
    Codec, fields, get_text, put_bytes, put_length, put_list, same_variants, variants,
};
use crate::error::{Error, Result};

/// A message, whose parts come in this order:
///
/// ```text
/// id                          text, empty if there is none
/// partition key               optional text
/// extras                      optional:
///     text fields                 list of (FieldV1, text)
///     properties                  list of (text, PropertyValueV1)
///     annotations                 list of (text, PropertyValueV1)
///     kind of id                  IdKindV1
///     kind of correlation id      IdKindV1
///     kind of body                BodyKindV1
///     time to live                optional duration
///     scheduled enqueue time      optional time
///     carried parts               list of (CarriedV1, PropertyValueV1)
/// body                        bytes
/// ```
pub(crate) struct MessageV1<'a>(Cow<'a, Message>);

impl Codec for MessageV1<'_> {
    fn put(&self, out: &mut Vec<u8>) {
        put_head(&self.0, out);
        out.extend_from_slice(self.0.body());
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        let (mut message, body_len) = Message::get_head(input)?;
        message.set_body(Bytes::copy_from_slice(input.split_off(..body_len)?));
        Some(message.into())
    }
}

/// Writes everything up to and including the length of the body.
fn put_head(message: &Message, out: &mut Vec<u8>) {
    put_bytes(message.id_bytes(), out);
    let partition_key = message.partition_key_bytes();
    partition_key.is_some().put(out);
    if let Some(key) = partition_key {
        put_bytes(key, out);
    }
    let has_extras = message.has_rare_fields();
    has_extras.put(out);
    if has_extras {
        put_extras(message, out);
    }
    put_length(message.body_len(), out);
}

fn put_extras(message: &Message, out: &mut Vec<u8>) {
    put_list(message.fields().map(|(field, text)| (FieldV1::from(field), Cow::from(text))), out);
    put_properties(message.properties(), out);
    put_properties(message.annotations(), out);
    IdKindV1::from(message.message_id_kind()).put(out);
    IdKindV1::from(message.correlation_id_kind()).put(out);
    BodyKindV1::from(message.body_kind()).put(out);
    message.time_to_live().put(out);
    message.scheduled_enqueue_time().put(out);
    let carried = message.carried_parts();
    put_list(
        carried.map(|(part, value)| (CarriedV1::from(part), PropertyValueV1::from(value))),
        out,
    );
}

fn get_extras(input: &mut &[u8], message: &mut Message) -> Option<()> {
    for _ in 0..u32::get(input)? {
        message.set_field(FieldV1::get(input)?.into(), get_text(input)?);
    }
    get_values(input, Named::Property, message)?;
    get_values(input, Named::Annotation, message)?;
    message.set_message_id_kind(IdKindV1::get(input)?.into());
    message.set_correlation_id_kind(IdKindV1::get(input)?.into());
    message.set_body_kind(BodyKindV1::get(input)?.into());
    if let Some(time_to_live) = Option::<Duration>::get(input)? {
        message.set_time_to_live(time_to_live);
    }
    if let Some(time) = Option::<SystemTime>::get(input)? {
        message.set_scheduled_enqueue_time(time);
    }
    for (part, value) in Vec::<(CarriedV1, PropertyValueV1<'_>)>::get(input)? {
        message.carry(part.into(), value.try_into().ok()?);
    }
    Some(())
}

fn put_properties<'a>(
    properties: impl Iterator<Item = (&'a str, &'a PropertyValue)>,
    out: &mut Vec<u8>,
) {
    put_list(properties.map(|(name, value)| (Cow::from(name), PropertyValueV1::from(value))), out);
}

fn get_values(input: &mut &[u8], kind: Named, message: &mut Message) -> Option<()> {
    let length = u32::get(input)?;
    for _ in 0..length {
        let name = get_text(input)?;
        let value = PropertyValueV1::get(input)?.try_into().ok()?;
        // A name may repeat, if the properties came as Kafka's headers.
        message.extras_mut().entries.push(kind, name, value);
    }
    Some(())
}

impl<'a> From<&'a Message> for MessageV1<'a> {
    fn from(message: &'a Message) -> Self {
        MessageV1(Cow::Borrowed(message))
    }
}

impl From<Message> for MessageV1<'_> {
    fn from(message: Message) -> Self {
        MessageV1(Cow::Owned(message))
    }
}

impl From<MessageV1<'_>> for Message {
    fn from(record: MessageV1<'_>) -> Message {
        record.0.into_owned()
    }
}

/// Other records hold the live message, which is written as a `MessageV1`.
impl Codec for Message {
    fn put(&self, out: &mut Vec<u8>) {
        MessageV1::from(self).put(out);
    }

    fn get(input: &mut &[u8]) -> Option<Message> {
        MessageV1::get(input).map(Message::from)
    }
}

impl Message {
    /// Writes all but the body's bytes, which are kept elsewhere.
    pub(crate) fn put_head(&self, out: &mut Vec<u8>) {
        put_head(self, out);
    }

    /// Reads what `put_head` wrote: a message that has no body yet, and the length of its body.
    pub(crate) fn get_head(input: &mut &[u8]) -> Option<(Message, usize)> {
        let mut message = Message::default().with_message_id(get_text(input)?);
        let has_partition_key = bool::get(input)?;
        if has_partition_key {
            message.set_partition_key(Some(get_text(input)?));
        }
        let has_extras = bool::get(input)?;
        if has_extras {
            get_extras(input, &mut message)?;
        }
        Some((message, u32::get(input)? as usize))
    }

    /// Reads a head whose body is in `blob`. Only an empty body has none.
    #[cfg_attr(not(feature = "durable"), expect(dead_code, reason = "memory reads no records"))]
    pub(crate) fn get_stored(input: &mut &[u8], blob: Option<&Arc<Blob>>) -> Option<Message> {
        let (mut message, len) = Message::get_head(input)?;
        if len > 0 {
            message.set_stored_body(StoredBody { blob: blob?.clone(), len });
        }
        Some(message)
    }
}

enum IdKindV1 {
    String,
    Number,
    Uuid,
    Binary,
}

variants!(IdKindV1 { 0 => String, 1 => Number, 2 => Uuid, 3 => Binary });
same_variants!(IdKindV1, IdKind { String, Number, Uuid, Binary });

enum BodyKindV1 {
    Data,
    Null,
    Value,
    Sequence,
}

variants!(BodyKindV1 { 0 => Data, 1 => Null, 2 => Value, 3 => Sequence });
same_variants!(BodyKindV1, BodyKind { Data, Null, Value, Sequence });

enum FieldV1 {
    SessionId,
    CorrelationId,
    Subject,
    To,
    ReplyTo,
    ReplyToSessionId,
    ContentType,
    TransactionPartitionKey,
}

variants!(FieldV1 {
    0 => SessionId,
    1 => CorrelationId,
    2 => Subject,
    3 => To,
    4 => ReplyTo,
    5 => ReplyToSessionId,
    6 => ContentType,
    7 => TransactionPartitionKey
});
same_variants! {
    FieldV1, Field {
        SessionId, CorrelationId, Subject, To, ReplyTo, ReplyToSessionId, ContentType,
        TransactionPartitionKey
    }
}

enum CarriedV1 {
    Durable,
    Priority,
    FirstAcquirer,
    UserId,
    ContentEncoding,
    AbsoluteExpiryTime,
    CreationTime,
    GroupSequence,
    DeliveryAnnotations,
    Footer,
    DataSections,
    NumberedAnnotations,
}

variants!(CarriedV1 {
    0 => Durable,
    1 => Priority,
    2 => FirstAcquirer,
    3 => UserId,
    4 => ContentEncoding,
    5 => AbsoluteExpiryTime,
    6 => CreationTime,
    7 => GroupSequence,
    8 => DeliveryAnnotations,
    9 => Footer,
    10 => DataSections,
    11 => NumberedAnnotations
});
same_variants! {
    CarriedV1, Carried {
        Durable, Priority, FirstAcquirer, UserId, ContentEncoding, AbsoluteExpiryTime, CreationTime,
        GroupSequence, DeliveryAnnotations, Footer, DataSections, NumberedAnnotations
    }
}

pub(crate) enum PropertyValueV1<'a> {
    Null,
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    F32(f32),
    F64(f64),
    Decimal(DecimalV1),
    Char(char),
    String(Cow<'a, str>),
    Binary(Cow<'a, [u8]>),
    Uuid(u128),
    Timestamp(SystemTime),
    Duration(Duration),
    Amqp(Cow<'a, [u8]>),
}

variants!(PropertyValueV1<'_> {
    0 => Null,
    1 => Bool(flag),
    2 => I8(number),
    3 => I16(number),
    4 => I32(number),
    5 => I64(number),
    6 => U8(number),
    7 => U16(number),
    8 => U32(number),
    9 => U64(number),
    10 => F32(number),
    11 => F64(number),
    12 => Decimal(number),
    13 => Char(character),
    14 => String(text),
    15 => Binary(bytes),
    16 => Uuid(bits),
    17 => Timestamp(time),
    18 => Duration(span),
    19 => Amqp(encoded)
});

pub(crate) struct DecimalV1 {
    mantissa: i128,
    scale: u32,
}

fields!(DecimalV1 { mantissa, scale });

impl<'a> From<&'a PropertyValue> for PropertyValueV1<'a> {
    fn from(value: &'a PropertyValue) -> Self {
        match value {
            PropertyValue::Null => Self::Null,
            PropertyValue::Bool(flag) => Self::Bool(*flag),
            PropertyValue::I8(number) => Self::I8(*number),
            PropertyValue::I16(number) => Self::I16(*number),
            PropertyValue::I32(number) => Self::I32(*number),
            PropertyValue::I64(number) => Self::I64(*number),
            PropertyValue::U8(number) => Self::U8(*number),
            PropertyValue::U16(number) => Self::U16(*number),
            PropertyValue::U32(number) => Self::U32(*number),
            PropertyValue::U64(number) => Self::U64(*number),
            PropertyValue::F32(number) => Self::F32(*number),
            PropertyValue::F64(number) => Self::F64(*number),
            PropertyValue::Decimal(number) => {
                Self::Decimal(DecimalV1 { mantissa: number.mantissa(), scale: number.scale() })
            }
            PropertyValue::Char(character) => Self::Char(*character),
            PropertyValue::String(text) => Self::String(Cow::Borrowed(text)),
            PropertyValue::Binary(bytes) => Self::Binary(Cow::Borrowed(bytes)),
            PropertyValue::Uuid(uuid) => Self::Uuid(uuid.as_u128()),
            PropertyValue::Timestamp(time) => Self::Timestamp(*time),
            PropertyValue::Duration(span) => Self::Duration(*span),
            PropertyValue::Amqp(encoded) => Self::Amqp(Cow::Borrowed(encoded)),
        }
    }
}

impl TryFrom<PropertyValueV1<'_>> for PropertyValue {
    type Error = Error;

    /// Fails for a decimal that is out of range.
    fn try_from(record: PropertyValueV1<'_>) -> Result<PropertyValue> {
        Ok(match record {
            PropertyValueV1::Null => Self::Null,
            PropertyValueV1::Bool(flag) => Self::Bool(flag),
            PropertyValueV1::I8(number) => Self::I8(number),
            PropertyValueV1::I16(number) => Self::I16(number),
            PropertyValueV1::I32(number) => Self::I32(number),
            PropertyValueV1::I64(number) => Self::I64(number),
            PropertyValueV1::U8(number) => Self::U8(number),
            PropertyValueV1::U16(number) => Self::U16(number),
            PropertyValueV1::U32(number) => Self::U32(number),
            PropertyValueV1::U64(number) => Self::U64(number),
            PropertyValueV1::F32(number) => Self::F32(number),
            PropertyValueV1::F64(number) => Self::F64(number),
            PropertyValueV1::Decimal(number) => {
                Self::Decimal(Decimal::new(number.mantissa, number.scale)?)
            }
            PropertyValueV1::Char(character) => Self::Char(character),
            PropertyValueV1::String(text) => Self::String(text.into_owned()),
            PropertyValueV1::Binary(bytes) => Self::Binary(bytes.into_owned().into()),
            PropertyValueV1::Uuid(bits) => Self::Uuid(Uuid::from_u128(bits)),
            PropertyValueV1::Timestamp(time) => Self::Timestamp(time),
            PropertyValueV1::Duration(span) => Self::Duration(span),
            PropertyValueV1::Amqp(encoded) => Self::Amqp(encoded.into_owned().into()),
        })
    }
}
