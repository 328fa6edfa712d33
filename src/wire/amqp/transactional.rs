//! The state of a delivery that belongs to a transaction. It wraps the outcome that a commit will give.

use bytes::Bytes;

use super::codes::descriptor::TRANSACTIONAL_STATE;
use super::encoded::Encoded;
use super::values::{Value, described, list};

/// The state as it is sent. Outside a transaction it is the outcome itself.
pub(super) fn state_within(transaction_id: Option<&Bytes>, outcome: Value) -> Value {
    match transaction_id {
        Some(id) => described(TRANSACTIONAL_STATE, list([id.clone().into(), outcome])),
        None => outcome,
    }
}

/// The transaction that a state names, if any, and its outcome. An id that is not binary counts as
/// empty, so that it names no transaction that exists.
pub(super) fn split_state(state: Encoded<'_>) -> (Option<Bytes>, Encoded<'_>) {
    match state.described() {
        Some(wrapper) if wrapper.code() == Some(TRANSACTIONAL_STATE) => {
            let [id, outcome] = wrapper.value.fields();
            (Some(Bytes::copy_from_slice(id.bytes().unwrap_or_default())), outcome)
        }
        _ => (None, state),
    }
}
