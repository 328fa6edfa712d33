//! Frames: taking them off a connection's input, and putting them in its output.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use fe2o3_amqp_types::performatives::{Attach, Begin, Flow, Open};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codes::{ErrorCondition, descriptor};
use super::encoded::Encoded;
use super::error::AmqpError;
use super::values::{Value, described, encode, list, raw};

/// What each side sends before its first AMQP frame.
pub(super) const AMQP_HEADER: &[u8] = b"AMQP\0\x01\0\0";
/// What each side sends before a login.
pub(super) const SASL_HEADER: &[u8] = b"AMQP\x03\x01\0\0";

pub(super) const MAX_FRAME_BYTES: usize = 64 * 1024;
/// A frame begins with its size, the offset of its body, its type and its channel.
pub(super) const FRAME_HEADER_BYTES: usize = 8;
/// The offset of the body is counted in words of this size.
const WORD_BYTES: usize = 4;
const AMQP_FRAME_TYPE: u8 = 0;
const SASL_FRAME_TYPE: u8 = 1;
/// The channel of the frames that belong to no session.
pub(super) const CONNECTION_CHANNEL: u16 = 0;

/// The standard lets neither side ask for smaller frames.
pub(super) const MIN_FRAME_BYTES: usize = 512;
const MIN_HEARTBEAT_MILLIS: u32 = 10;

pub(super) struct Frame {
    pub(super) channel: u16,
    /// A performative and perhaps a payload. A heartbeat has neither.
    pub(super) body: Bytes,
}

/// Takes a frame off the input, once all of it is there.
pub(super) fn take(input: &mut BytesMut) -> Result<Option<Frame>, AmqpError> {
    let Some(mut header) = input.get(..FRAME_HEADER_BYTES) else { return Ok(None) };
    let size = header.get_u32() as usize;
    let body_start = usize::from(header.get_u8()) * WORD_BYTES;
    let _frame_type = header.get_u8();
    let channel = header.get_u16();
    if size > MAX_FRAME_BYTES || !(FRAME_HEADER_BYTES..=size).contains(&body_start) {
        return Err(AmqpError::new(
            ErrorCondition::FramingError,
            format!("a frame must have a whole header, and at most {MAX_FRAME_BYTES} bytes"),
        ));
    }
    if input.len() < size {
        return Ok(None);
    }
    let body = input.split_to(size).freeze().slice(body_start..);
    Ok(Some(Frame { channel, body }))
}

pub(super) fn deserialize<T: DeserializeOwned>(performative: Encoded<'_>) -> Result<T, AmqpError> {
    // The cause is left out, since it may quote a password.
    serde_amqp::from_slice(performative.whole())
        .map_err(|_| AmqpError::malformed("a performative has a field of the wrong type"))
}

/// A performative that this side builds as fe2o3's type.
pub(super) trait Performative: Serialize {
    const DESCRIPTOR: u64;
    const FIELD_COUNT: usize;
}

impl Performative for Open {
    const DESCRIPTOR: u64 = descriptor::OPEN;
    const FIELD_COUNT: usize = 10;
}

impl Performative for Begin {
    const DESCRIPTOR: u64 = descriptor::BEGIN;
    const FIELD_COUNT: usize = 8;
}

impl Performative for Attach {
    const DESCRIPTOR: u64 = descriptor::ATTACH;
    const FIELD_COUNT: usize = 14;
}

impl Performative for Flow {
    const DESCRIPTOR: u64 = descriptor::FLOW;
    const FIELD_COUNT: usize = 11;
}

/// Encodes a performative with all of its fields. fe2o3 leaves out the nulls at the end, and Python
/// then fails to index them.
pub(super) fn with_all_fields<P: Performative>(performative: &P) -> Value {
    // An attach repeats values of the client's, so a failure to encode it must not panic. Every field
    // is then null.
    let bytes = serde_amqp::to_vec(performative).unwrap_or_default();
    let encoded = Encoded::take(&mut &bytes[..]).ok().and_then(Encoded::described);
    let fields = encoded.map_or(Encoded::NULL, |encoded| encoded.value);
    let given = fields.items().map(|field| raw(field.whole()));
    let padded = given.chain(std::iter::repeat(Value::Null)).take(P::FIELD_COUNT);
    described(P::DESCRIPTOR, list(padded))
}

pub(super) fn put(out: &mut BytesMut, channel: u16, performative: &Value) {
    put_with_payload(out, channel, &encode(performative), Bytes::new());
}

pub(super) fn put_with_payload(
    out: &mut BytesMut,
    channel: u16,
    performative: &[u8],
    payload: impl Buf,
) {
    put_header(out, AMQP_FRAME_TYPE, channel, performative.len() + payload.remaining());
    out.put_slice(performative);
    out.put(payload);
}

pub(super) fn put_sasl(out: &mut BytesMut, body: &Value) {
    let body = encode(body);
    put_header(out, SASL_FRAME_TYPE, CONNECTION_CHANNEL, body.len());
    out.put_slice(&body);
}

/// Half of the other side's idle timeout, if it has one.
pub(super) fn heartbeat_interval_for(open: &Open) -> Option<Duration> {
    let timeout_millis = open.idle_time_out.filter(|millis| *millis > 0)?;
    Some(Duration::from_millis((timeout_millis / 2).max(MIN_HEARTBEAT_MILLIS).into()))
}

/// A heartbeat is a frame without a body.
pub(super) fn put_heartbeat(out: &mut BytesMut) {
    put_header(out, AMQP_FRAME_TYPE, CONNECTION_CHANNEL, 0);
}

fn put_header(out: &mut BytesMut, frame_type: u8, channel: u16, body_bytes: usize) {
    out.put_u32((FRAME_HEADER_BYTES + body_bytes) as u32);
    out.put_u8((FRAME_HEADER_BYTES / WORD_BYTES) as u8);
    out.put_u8(frame_type);
    out.put_u16(channel);
}
