//! An event's properties as Kafka headers.

use bytes::Bytes;

use crate::message::{Decimal, Message, PropertyValue};
use crate::time::signed_nanos;

/// The subject, the correlation id and the session's fields have no header.
pub(super) fn headers_of(event: &Message) -> Vec<(String, Option<Bytes>)> {
    let fields = [
        ("message-id", Some(event.message_id()).filter(|id| !id.is_empty())),
        ("to", event.to()),
        ("reply-to", event.reply_to()),
        ("content-type", event.content_type()),
    ];
    let fields =
        fields.into_iter().filter_map(|(name, text)| Some((name, Some(text?.to_owned().into()))));
    let key = event.event_key().map(|key| ("x-opt-partition-key", Some(sized(0xA1, key).into())));
    let properties = event.properties().map(|(name, value)| (name, encode(value)));
    fields.chain(key).chain(properties).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Bytes and null are as a Kafka producer gave them. The rest are in AMQP's encoding.
fn encode(value: &PropertyValue) -> Option<Bytes> {
    use PropertyValue::*;
    let typed = |code: u8, bytes: &[u8]| [&[code], bytes].concat();
    let long =
        |nanos: i128, unit: i128| (nanos / unit).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let bytes = match value {
        Null => return None,
        Binary(bytes) => return Some(bytes.clone()),
        Bool(value) => vec![if *value { 0x41 } else { 0x42 }],
        U8(number) => typed(0x50, &number.to_be_bytes()),
        I8(number) => typed(0x51, &number.to_be_bytes()),
        U16(number) => typed(0x60, &number.to_be_bytes()),
        I16(number) => typed(0x61, &number.to_be_bytes()),
        U32(number) => typed(0x70, &number.to_be_bytes()),
        I32(number) => typed(0x71, &number.to_be_bytes()),
        F32(number) => typed(0x72, &number.to_be_bytes()),
        Char(character) => typed(0x73, &u32::from(*character).to_be_bytes()),
        U64(number) => typed(0x80, &number.to_be_bytes()),
        I64(number) => typed(0x81, &number.to_be_bytes()),
        F64(number) => typed(0x82, &number.to_be_bytes()),
        Timestamp(time) => typed(0x83, &long(signed_nanos(*time), 1_000_000).to_be_bytes()),
        Decimal(number) => typed(0x94, &decimal128(*number).to_be_bytes()),
        Uuid(uuid) => typed(0x98, &uuid.as_u128().to_be_bytes()),
        String(text) => sized(0xA1, text.as_bytes()),
        Duration(span) => {
            let ticks = typed(0x81, &long(span.as_nanos() as i128, 100).to_be_bytes());
            [vec![0], sized(0xA3, b"com.microsoft:timespan"), ticks].concat()
        }
    };
    Some(bytes.into())
}

/// `code` is that of the form with a one-byte length.
fn sized(code: u8, bytes: &[u8]) -> Vec<u8> {
    match u8::try_from(bytes.len()) {
        Ok(len) => [&[code, len], bytes].concat(),
        Err(_) => [&[code + 0x10][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat(),
    }
}

/// IEEE 754's binary form: a sign, a biased exponent and the mantissa.
fn decimal128(number: Decimal) -> u128 {
    u128::from(number.mantissa() < 0) << 127
        | u128::from(6176 - number.scale()) << 113
        | number.mantissa().unsigned_abs()
}
