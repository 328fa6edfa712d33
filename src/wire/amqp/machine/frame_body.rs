//! The performatives that a client may send.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::{Attach, Begin, Detach, Flow, Open, Transfer};
use fe2o3_amqp_types::sasl::SaslInit;

use crate::wire::amqp::codes::descriptor;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::deserialize;
use crate::wire::amqp::outcome::DeliveryOutcome;
use crate::wire::amqp::transactional::split_state;

/// A transfer's state is the last of this many fields.
const FIELDS_UP_TO_STATE: usize = 8;

#[derive(Debug)]
pub(super) enum FrameBody {
    Heartbeat,
    SaslInit(SaslInit),
    Open(Box<Open>),
    Begin(Box<Begin>),
    Attach(Box<Attach>),
    Flow(Box<Flow>),
    Transfer(TransferFrame),
    Disposition(DispositionFrame),
    Detach(Box<Detach>),
    End,
    Close,
}

#[derive(Debug)]
pub(super) struct TransferFrame {
    pub(super) transfer: Box<Transfer>,
    pub(super) transaction_id: Option<Bytes>,
    pub(super) payload: Bytes,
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
    pub(super) transaction_id: Option<Bytes>,
}

pub(super) fn read_body(body: Bytes) -> Result<FrameBody, AmqpError> {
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
        descriptor::TRANSFER => {
            let [.., state] = described.value.fields::<FIELDS_UP_TO_STATE>();
            FrameBody::Transfer(TransferFrame {
                transfer: deserialize(performative)?,
                transaction_id: split_state(state).0,
                payload: body.slice(performative.whole().len()..),
            })
        }
        descriptor::DISPOSITION => FrameBody::Disposition(read_disposition(described.value)?),
        descriptor::DETACH => FrameBody::Detach(deserialize(performative)?),
        descriptor::END => FrameBody::End,
        descriptor::CLOSE => FrameBody::Close,
        _ => return Err(unknown()),
    })
}

fn read_disposition(fields: Encoded<'_>) -> Result<DispositionFrame, AmqpError> {
    let [role, first, last, settled, state] = fields.fields();
    let first =
        first.number().ok_or_else(|| AmqpError::malformed("a disposition names no delivery"))?;
    let (transaction_id, outcome) = split_state(state);
    Ok(DispositionFrame {
        is_from_receiver: role.is_true(),
        first,
        last: last.number().unwrap_or(first),
        is_settled: settled.is_true(),
        outcome: DeliveryOutcome::read(outcome),
        transaction_id,
    })
}
