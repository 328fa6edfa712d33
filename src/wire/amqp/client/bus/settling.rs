//! A settlement in its two forms: as a delivery's outcome, and as a request.

use super::management::Operation;
use crate::bus::Settlement;
use crate::bus::model::dead_letter::{DESCRIPTION, REASON};
use crate::bus::model::settlement::Disposition;
use crate::message::{Uuid, type_code};
use crate::wire::amqp::client::machine::DEAD_LETTER_CONDITION;
use crate::wire::amqp::codes::descriptor::{ACCEPTED, ERROR, MODIFIED, REJECTED};
use crate::wire::amqp::message::sending::property_value;
use crate::wire::amqp::values::{Value, array, described, list, map, symbol};

pub(super) fn as_outcome(settlement: &Settlement) -> Value {
    let changes = settlement.changes().map(|(name, value)| (symbol(name), property_value(value)));
    let changes = map_unless_empty(changes.collect());
    let modified = |is_undeliverable: bool, changes: Option<Value>| {
        let has_failed = false;
        described(MODIFIED, list([has_failed.into(), is_undeliverable.into(), changes.into()]))
    };
    match settlement.disposition {
        Disposition::Complete => described(ACCEPTED, list([])),
        Disposition::Abandon => modified(false, changes),
        Disposition::Defer => modified(true, changes),
        Disposition::DeadLetter => {
            let description = Value::Null;
            let error = list([symbol(DEAD_LETTER_CONDITION), description, changes.into()]);
            described(REJECTED, list([described(ERROR, error)]))
        }
    }
}

pub(super) fn as_operation(settlement: &Settlement, token: Uuid) -> Operation {
    let status = match settlement.disposition {
        Disposition::Complete => "completed",
        Disposition::Abandon => "abandoned",
        // The protocol spells it so.
        Disposition::Defer => "defered",
        Disposition::DeadLetter => "suspended",
    };
    let mut operation = Operation::new("update-disposition")
        .with("disposition-status", status)
        .with("lock-tokens", lock_tokens(token));
    let is_dead_letter = settlement.disposition == Disposition::DeadLetter;
    let mut other_changes = Vec::new();
    for (name, value) in settlement.changes() {
        match (name, value.as_str()) {
            (REASON, Some(text)) if is_dead_letter => {
                operation = operation.with("deadletter-reason", text)
            }
            (DESCRIPTION, Some(text)) if is_dead_letter => {
                operation = operation.with("deadletter-description", text)
            }
            _ => other_changes.push((name.into(), property_value(value))),
        }
    }
    operation.with_optional("properties-to-modify", map_unless_empty(other_changes))
}

pub(super) fn lock_tokens(token: Uuid) -> Value {
    array(type_code::UUID, [token.into()])
}

fn map_unless_empty(entries: Vec<(Value, Value)>) -> Option<Value> {
    if entries.is_empty() { None } else { Some(map(entries)) }
}
