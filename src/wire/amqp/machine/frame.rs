//! Frames, and the performatives in them.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use fe2o3_amqp_types::performatives::{Attach, Begin, Detach, Flow, Open, Transfer};
use fe2o3_amqp_types::sasl::SaslInit;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::amqp::codes::{ErrorCondition, descriptor};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::outcome::DeliveryOutcome;
use crate::wire::amqp::values::{Value, described, encode, list, raw};

/// What each side sends before its first AMQP frame.
pub(crate) const AMQP_HEADER: &[u8] = b"AMQP\0\x01\0\0";
/// What each side sends before a login.
pub(super) const SASL_HEADER: &[u8] = b"AMQP\x03\x01\0\0";

pub(crate) const MAX_FRAME_BYTES: usize = 64 * 1024;
/// A frame begins with its size, the offset of its body, its type and its channel.
pub(crate) const FRAME_HEADER_BYTES: usize = 8;
/// The offset of the body is counted in words of this size.
const WORD_BYTES: usize = 4;
const AMQP_FRAME_TYPE: u8 = 0;
const SASL_FRAME_TYPE: u8 = 1;
/// The channel of the frames that belong to no session.
pub(super) const CONNECTION_CHANNEL: u16 = 0;

pub(super) struct Frame {
    pub(super) channel: u16,
    pub(super) body: FrameBody,
}

/// What a client may send.
#[derive(Debug)]
pub(super) enum FrameBody {
    Heartbeat,
    SaslInit(SaslInit),
    Open(Box<Open>),
    Begin(Box<Begin>),
    Attach(Box<Attach>),
    Flow(Box<Flow>),
    Transfer { transfer: Box<Transfer>, payload: Bytes },
    Disposition(DispositionFrame),
    Detach(Box<Detach>),
    End,
    Close,
}

/// It is read without fe2o3's type, which refuses the string keys in JavaScript's dead-lettering.
#[derive(Debug)]
pub(super) struct DispositionFrame {
    pub(super) is_from_receiver: bool,
    /// The ids of the first and the last delivery that it is about.
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) is_settled: bool,
    pub(super) outcome: Option<DeliveryOutcome>,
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
    Ok(Some(Frame { channel, body: read_body(body)? }))
}

fn read_body(body: Bytes) -> Result<FrameBody, AmqpError> {
    if body.is_empty() {
        return Ok(FrameBody::Heartbeat);
    }
    let unknown = || AmqpError::malformed("a frame holds no performative that a client may send");
    let performative = Encoded::take(&mut &body[..])?;
    let described = performative.described().ok_or_else(unknown)?;
    Ok(match described.code().ok_or_else(unknown)? {
        descriptor::SASL_INIT => FrameBody::SaslInit(deserialize(performative)?),
        descriptor::OPEN => FrameBody::Open(deserialize(performative)?),
        descriptor::BEGIN => FrameBody::Begin(deserialize(performative)?),
        descriptor::ATTACH => FrameBody::Attach(deserialize(performative)?),
        descriptor::FLOW => FrameBody::Flow(deserialize(performative)?),
        descriptor::TRANSFER => FrameBody::Transfer {
            transfer: deserialize(performative)?,
            payload: body.slice(performative.whole().len()..),
        },
        descriptor::DISPOSITION => FrameBody::Disposition(read_disposition(described.value)?),
        descriptor::DETACH => FrameBody::Detach(deserialize(performative)?),
        descriptor::END => FrameBody::End,
        descriptor::CLOSE => FrameBody::Close,
        _ => return Err(unknown()),
    })
}

fn deserialize<T: DeserializeOwned>(performative: Encoded<'_>) -> Result<T, AmqpError> {
    // The cause is left out, since it may quote a password.
    serde_amqp::from_slice(performative.whole())
        .map_err(|_| AmqpError::malformed("a performative has a field of the wrong type"))
}

fn read_disposition(fields: Encoded<'_>) -> Result<DispositionFrame, AmqpError> {
    let [role, first, last, settled, state] = fields.fields();
    let first =
        first.number().ok_or_else(|| AmqpError::malformed("a disposition names no delivery"))?;
    Ok(DispositionFrame {
        is_from_receiver: role.is_true(),
        first,
        last: last.number().unwrap_or(first),
        is_settled: settled.is_true(),
        outcome: DeliveryOutcome::read(state),
    })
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

pub(crate) fn put(out: &mut BytesMut, channel: u16, performative: &Value) {
    put_with_payload(out, channel, &encode(performative), Bytes::new());
}

pub(crate) fn put_with_payload(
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
