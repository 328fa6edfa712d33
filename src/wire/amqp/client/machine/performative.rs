//! The performatives that a broker may send.

use std::collections::BTreeMap;

use bytes::Bytes;
use fe2o3_amqp_types::performatives::{Attach, Begin, Flow, Open, Transfer};

use crate::wire::amqp::codes::{ErrorCondition, descriptor};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::deserialize;
use crate::wire::amqp::transactional::split_state;

/// The condition with which a receiver dead-letters. Some brokers repeat it when they agree.
pub(crate) const DEAD_LETTER_CONDITION: &str = "com.microsoft:dead-letter";

pub(super) enum Performative {
    Heartbeat,
    /// The mechanisms of login that the broker offers.
    Mechanisms(Vec<String>),
    /// The code with which the broker answers a login.
    Verdict(u8),
    Open(Box<Open>),
    Begin(Box<Begin>),
    Attach(Box<Attach>),
    Flow(Box<Flow>),
    Transfer {
        transfer: Box<Transfer>,
        payload: Bytes,
    },
    Disposition(Disposition),
    Detach(Option<AmqpError>),
    End(Option<AmqpError>),
    Close(Option<AmqpError>),
}

pub(super) struct Disposition {
    /// Whether it is about deliveries that this side has sent.
    pub(super) is_from_receiver: bool,
    first: u32,
    last: u32,
    pub(super) is_settled: bool,
    pub(super) outcome: Option<Outcome>,
}

pub(super) enum Outcome {
    Accepted,
    /// A transaction has begun, and has this id.
    Declared(Bytes),
    Refused(AmqpError),
    /// Any other final state. It confirms a settlement, and does not confirm a send.
    Other,
}

impl Performative {
    pub(super) fn read(body: Bytes) -> Result<Performative, AmqpError> {
        if body.is_empty() {
            return Ok(Performative::Heartbeat);
        }
        let unknown =
            || AmqpError::malformed("a frame holds no performative that a broker may send");
        let whole = Encoded::take(&mut &body[..])?;
        let described = whole.described().ok_or_else(unknown)?;
        let [first, _second, third] = described.value.fields();
        Ok(match described.code().ok_or_else(unknown)? {
            descriptor::SASL_MECHANISMS => Performative::Mechanisms(read_symbols(first)),
            descriptor::SASL_OUTCOME => Performative::Verdict(first.number().ok_or_else(unknown)?),
            descriptor::OPEN => Performative::Open(deserialize(whole)?),
            descriptor::BEGIN => Performative::Begin(deserialize(whole)?),
            descriptor::ATTACH => Performative::Attach(deserialize(whole)?),
            descriptor::FLOW => Performative::Flow(deserialize(whole)?),
            descriptor::TRANSFER => Performative::Transfer {
                transfer: deserialize(whole)?,
                payload: body.slice(whole.whole().len()..),
            },
            descriptor::DISPOSITION => {
                Performative::Disposition(Disposition::read(described.value)?)
            }
            descriptor::DETACH => Performative::Detach(read_error(third)),
            descriptor::END => Performative::End(read_error(first)),
            descriptor::CLOSE => Performative::Close(read_error(first)),
            _ => return Err(unknown()),
        })
    }
}

impl Disposition {
    fn read(fields: Encoded<'_>) -> Result<Disposition, AmqpError> {
        let [role, first, last, settled, state] = fields.fields();
        let first = first
            .number()
            .ok_or_else(|| AmqpError::malformed("a disposition names no delivery"))?;
        Ok(Disposition {
            is_from_receiver: role.is_true(),
            first,
            last: last.number().unwrap_or(first),
            is_settled: settled.is_true(),
            outcome: read_outcome(state),
        })
    }

    pub(super) fn is_final(&self) -> bool {
        self.is_settled || self.outcome.is_some()
    }

    /// Removes the entries of the deliveries that it is about. Their ids may wrap.
    pub(super) fn take_from<T>(&self, by_id: &mut BTreeMap<u32, T>) -> Vec<T> {
        let entries: Vec<(&u32, &T)> = if self.first <= self.last {
            by_id.range(self.first..=self.last).collect()
        } else {
            by_id.range(self.first..).chain(by_id.range(..=self.last)).collect()
        };
        let ids: Vec<u32> = entries.into_iter().map(|(id, _)| *id).collect();
        ids.iter().filter_map(|id| by_id.remove(id)).collect()
    }
}

/// `None` for a state that is not final.
fn read_outcome(state: Encoded<'_>) -> Option<Outcome> {
    let (_transaction_id, state) = split_state(state);
    let state = state.described()?;
    match state.code()? {
        descriptor::ACCEPTED => Some(Outcome::Accepted),
        descriptor::DECLARED => {
            let [id] = state.value.fields();
            Some(Outcome::Declared(Bytes::copy_from_slice(id.bytes()?)))
        }
        descriptor::REJECTED => {
            let [error] = state.value.fields();
            let is_echo = fields_of(error)[0].text() == Some(DEAD_LETTER_CONDITION);
            match read_error(error) {
                Some(error) if !is_echo => Some(Outcome::Refused(error)),
                _ => Some(Outcome::Other),
            }
        }
        descriptor::RELEASED | descriptor::MODIFIED => Some(Outcome::Other),
        _ => None,
    }
}

fn read_error(error: Encoded<'_>) -> Option<AmqpError> {
    let [condition, description] = fields_of(error.unless_null()?);
    let description = description.text().unwrap_or_default();
    Some(AmqpError::told(condition.text(), description, ErrorCondition::InternalError))
}

/// An error's condition and description.
fn fields_of(error: Encoded<'_>) -> [Encoded<'_>; 2] {
    error.described().map_or(Encoded::NULL, |error| error.value).fields()
}

/// A field that may hold several symbols holds a single one without an array.
fn read_symbols(field: Encoded<'_>) -> Vec<String> {
    let symbols = field.text().into_iter().chain(field.items().filter_map(Encoded::text));
    symbols.map(str::to_owned).collect()
}
