//! What one side tells the other became of a delivery.

use super::encoded::Encoded;
use super::message::properties_of;
use super::refusal::Refusal;
use super::values::{Value, described, list};

const ACCEPTED: u64 = 0x24;
const REJECTED: u64 = 0x25;
const RELEASED: u64 = 0x26;
const MODIFIED: u64 = 0x27;
const NAMES: [&str; 4] =
    ["amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"];

/// The properties that a receiver wants set on a message.
pub(super) type Changes = Vec<(String, Value)>;

/// Changes that cannot be made fail their settlement, and not the frame that brought them.
#[derive(Clone, Debug)]
pub(super) enum Outcome {
    Accepted,
    Rejected(Result<Changes, Refusal>),
    Released,
    Modified { is_undeliverable: bool, changes: Result<Changes, Refusal> },
}

impl Outcome {
    /// `None` for a state that is not final.
    pub(super) fn read(state: Encoded<'_>) -> Option<Outcome> {
        let (descriptor, fields) = state.described()?;
        let [first, second, third] = fields.fields();
        Some(match descriptor.code_among(ACCEPTED, &NAMES) {
            Some(ACCEPTED) => Outcome::Accepted,
            Some(REJECTED) => {
                let [_, _, info] = first.described().map_or(Encoded::NULL, |(_, own)| own).fields();
                Outcome::Rejected(properties_of(info))
            }
            Some(RELEASED) => Outcome::Released,
            Some(MODIFIED) => Outcome::Modified {
                is_undeliverable: second.to_property() == Value::Bool(true),
                changes: properties_of(third),
            },
            _ => return None,
        })
    }

    /// The answer that says it was done. Clients take another kind, or any error, for a failure.
    pub(super) fn echo(&self) -> Value {
        match self {
            Outcome::Accepted => described(ACCEPTED, list([])),
            Outcome::Rejected(_) => described(REJECTED, list([Value::Null])),
            Outcome::Released => described(RELEASED, list([])),
            Outcome::Modified { is_undeliverable, .. } => {
                described(MODIFIED, list([Value::Null, (*is_undeliverable).into(), Value::Null]))
            }
        }
    }
}

pub(super) fn rejected(refusal: &Refusal) -> Value {
    described(REJECTED, list([refusal.to_value()]))
}
