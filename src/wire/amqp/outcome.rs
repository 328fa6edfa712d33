//! What one side tells the other became of a delivery.

use super::codes::descriptor::{ACCEPTED, MODIFIED, REJECTED, RELEASED};
use super::encoded::Encoded;
use super::error::AmqpError;
use super::message::{Property, read_properties};
use super::values::{Value, described, list};

/// The properties that a receiver wants set on a message. Changes that cannot be made fail their
/// settlement, and not the frame that brought them, so the error is kept until then.
type PropertyChanges = Result<Vec<Property>, AmqpError>;

#[derive(Clone, Debug)]
pub(super) enum DeliveryOutcome {
    Accepted,
    Rejected { changes: PropertyChanges },
    Released,
    Modified { is_undeliverable: bool, changes: PropertyChanges },
}

impl DeliveryOutcome {
    /// It answers `None` for a state that is not final.
    pub(super) fn read(state: Encoded<'_>) -> Option<DeliveryOutcome> {
        let state = state.described()?;
        match state.code()? {
            ACCEPTED => Some(DeliveryOutcome::Accepted),
            REJECTED => {
                let [error] = state.value.fields();
                let error = error.described().map_or(Encoded::NULL, |error| error.value);
                let [_condition, _description, info] = error.fields();
                Some(DeliveryOutcome::Rejected { changes: read_properties(info) })
            }
            RELEASED => Some(DeliveryOutcome::Released),
            MODIFIED => {
                let [_delivery_failed, undeliverable_here, annotations] = state.value.fields();
                Some(DeliveryOutcome::Modified {
                    is_undeliverable: undeliverable_here.is_true(),
                    changes: read_properties(annotations),
                })
            }
            _ => None,
        }
    }

    /// The state that tells the client that this was done. Clients take another kind of outcome, or
    /// any error, for a failure.
    pub(super) fn confirmation(&self) -> Value {
        match self {
            DeliveryOutcome::Accepted => described(ACCEPTED, list([])),
            DeliveryOutcome::Rejected { .. } => described(REJECTED, list([Value::Null])),
            DeliveryOutcome::Released => described(RELEASED, list([])),
            DeliveryOutcome::Modified { is_undeliverable, .. } => {
                described(MODIFIED, list([Value::Null, (*is_undeliverable).into(), Value::Null]))
            }
        }
    }
}

/// The state that tells the client that its message or settlement failed.
pub(super) fn rejection(error: &AmqpError) -> Value {
    described(REJECTED, list([error.to_value()]))
}
