//! Frames, and the performatives in them.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use fe2o3_amqp_types::performatives::{Attach, Begin, Detach, Flow, Open, Transfer};
use fe2o3_amqp_types::sasl::SaslInit;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoded::Encoded;
use super::outcome::Outcome;
use super::refusal::Refusal;
use super::values::{Value, described, encode, list, raw};

pub(super) const MAX_FRAME_BYTES: usize = 64 * 1024;
const HEADER_BYTES: usize = 8;

pub(super) const OPEN: u64 = 0x10;
pub(super) const BEGIN: u64 = 0x11;
pub(super) const ATTACH: u64 = 0x12;
pub(super) const FLOW: u64 = 0x13;
pub(super) const TRANSFER: u64 = 0x14;
pub(super) const DISPOSITION: u64 = 0x15;
pub(super) const DETACH: u64 = 0x16;
pub(super) const END: u64 = 0x17;
pub(super) const CLOSE: u64 = 0x18;
pub(super) const SASL_MECHANISMS: u64 = 0x40;
const SASL_INIT: u64 = 0x41;
pub(super) const SASL_OUTCOME: u64 = 0x44;

/// From `OPEN` on: each performative's name, and how many fields it has.
const PERFORMATIVES: [(&str, usize); 9] = [
    ("amqp:open:list", 10),
    ("amqp:begin:list", 8),
    ("amqp:attach:list", 14),
    ("amqp:flow:list", 11),
    ("amqp:transfer:list", 11),
    ("amqp:disposition:list", 6),
    ("amqp:detach:list", 3),
    ("amqp:end:list", 1),
    ("amqp:close:list", 1),
];

#[derive(Debug)]
pub(super) enum Frame {
    Heartbeat,
    SaslInit(SaslInit),
    Open(Box<Open>),
    Begin(Box<Begin>),
    Attach(Box<Attach>),
    Flow(Box<Flow>),
    Transfer(Box<Transfer>, Bytes),
    Disposition(Disposition),
    Detach(Box<Detach>),
    End,
    Close,
}

/// Read without the library's type, which refuses the string keys in JavaScript's dead-lettering.
#[derive(Debug)]
pub(super) struct Disposition {
    pub(super) is_from_receiver: bool,
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) is_settled: bool,
    pub(super) outcome: Option<Outcome>,
}

/// Takes a frame and its channel off the input, once all of it is there.
pub(super) fn take(input: &mut BytesMut) -> Result<Option<(u16, Frame)>, Refusal> {
    let Some(mut header) = input.get(..HEADER_BYTES) else { return Ok(None) };
    let (size, start) = (header.get_u32() as usize, usize::from(header.get_u8()) * 4);
    if size > MAX_FRAME_BYTES || !(HEADER_BYTES..=size).contains(&start) {
        let text = format!("a frame must have a whole header, and at most {MAX_FRAME_BYTES} bytes");
        return Err(Refusal::new("amqp:connection:framing-error", 400, text));
    }
    let channel = (&header[1..]).get_u16();
    if input.len() < size {
        return Ok(None);
    }
    read(input.split_to(size).freeze().slice(start..)).map(|frame| Some((channel, frame)))
}

fn read(body: Bytes) -> Result<Frame, Refusal> {
    if body.is_empty() {
        return Ok(Frame::Heartbeat);
    }
    let performative = Encoded::take(&mut &body[..])?;
    let unknown = || Refusal::malformed("a frame holds no performative that a client may send");
    let (descriptor, fields) = performative.described().ok_or_else(unknown)?;
    let code = descriptor.code_among(OPEN, &PERFORMATIVES.map(|(name, _)| name));
    Ok(
        match code
            .or(descriptor.code_among(SASL_INIT, &["amqp:sasl-init:list"]))
            .ok_or_else(unknown)?
        {
            SASL_INIT => Frame::SaslInit(typed(performative)?),
            OPEN => Frame::Open(typed(performative)?),
            BEGIN => Frame::Begin(typed(performative)?),
            ATTACH => Frame::Attach(typed(performative)?),
            FLOW => Frame::Flow(typed(performative)?),
            TRANSFER => {
                Frame::Transfer(typed(performative)?, body.slice(performative.whole.len()..))
            }
            DISPOSITION => Frame::Disposition(disposition(fields)?),
            DETACH => Frame::Detach(typed(performative)?),
            END => Frame::End,
            CLOSE => Frame::Close,
            _ => return Err(unknown()),
        },
    )
}

fn typed<T: DeserializeOwned>(performative: Encoded<'_>) -> Result<T, Refusal> {
    // The cause is left out, since it may quote a password.
    serde_amqp::from_slice(performative.whole)
        .map_err(|_| Refusal::malformed("a performative has a field of the wrong type"))
}

fn disposition(fields: Encoded<'_>) -> Result<Disposition, Refusal> {
    let [role, first, last, settled, state] = fields.fields();
    let first =
        first.number().ok_or_else(|| Refusal::malformed("a disposition names no delivery"))?;
    Ok(Disposition {
        is_from_receiver: role.to_property() == Value::Bool(true),
        first,
        last: last.number().unwrap_or(first),
        is_settled: settled.to_property() == Value::Bool(true),
        outcome: Outcome::read(state),
    })
}

/// A performative with all of its fields. The library leaves out the nulls at the end, and Python
/// then fails to index them.
pub(super) fn padded(code: u64, performative: &impl Serialize) -> Value {
    let bytes = serde_amqp::to_vec(performative).unwrap_or_default();
    let fields = Encoded::take(&mut &bytes[..]).ok().and_then(Encoded::described);
    let given = fields.into_iter().flat_map(|(_, own)| own.items()).map(|own| raw(own.whole));
    let count = PERFORMATIVES[(code - OPEN) as usize].1;
    described(code, list(given.chain(std::iter::repeat(Value::Null)).take(count)))
}

pub(super) fn put(out: &mut BytesMut, channel: u16, performative: &Value) {
    put_with(out, channel, &encode(performative), &[][..]);
}

pub(super) fn put_with(out: &mut BytesMut, channel: u16, performative: &[u8], payload: impl Buf) {
    let is_sasl = performative.get(2).is_some_and(|code| u64::from(*code) >= SASL_MECHANISMS);
    out.put_u32((HEADER_BYTES + performative.len() + payload.remaining()) as u32);
    out.put_slice(&[2, is_sasl.into()]);
    out.put_u16(channel);
    out.put_slice(performative);
    out.put(payload);
}
