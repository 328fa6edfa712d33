//! The annotations to which Azure gives a meaning.

use crate::wire::amqp::values::Value;

// A sender sets these, and the library's message has a field for each.
pub(crate) const PARTITION_KEY: &str = "x-opt-partition-key";
pub(super) const VIA_PARTITION_KEY: &str = "x-opt-via-partition-key";
pub(super) const SCHEDULED_TIME: &str = "x-opt-scheduled-enqueue-time";

// The broker sets these, which are called stamps.
pub(super) const SEQUENCE_NUMBER: &str = "x-opt-sequence-number";
pub(super) const ENQUEUED_TIME: &str = "x-opt-enqueued-time";
pub(super) const LOCKED_UNTIL: &str = "x-opt-locked-until";
pub(super) const ENQUEUED_SEQUENCE_NUMBER: &str = "x-opt-enqueue-sequence-number";
pub(super) const DEAD_LETTER_SOURCE: &str = "x-opt-deadletter-source";
pub(super) const MESSAGE_STATE: &str = "x-opt-message-state";
pub(super) const OFFSET: &str = "x-opt-offset";
pub(super) const LOCK_TOKEN: &str = "x-opt-lock-token";

// The values of `MESSAGE_STATE`.
pub(super) const DEFERRED_STATE: i32 = 1;
pub(super) const SCHEDULED_STATE: i32 = 2;

pub(super) fn is_message_field(name: &str) -> bool {
    matches!(name, PARTITION_KEY | VIA_PARTITION_KEY | SCHEDULED_TIME)
}

/// A message that is sent on still has the stamps that it was received with. They are dropped.
pub(super) fn is_stamp(name: &str) -> bool {
    matches!(
        name,
        SEQUENCE_NUMBER
            | ENQUEUED_TIME
            | LOCKED_UNTIL
            | ENQUEUED_SEQUENCE_NUMBER
            | DEAD_LETTER_SOURCE
            | MESSAGE_STATE
            | OFFSET
            | LOCK_TOKEN
    )
}

/// An annotation that the broker writes. One without a value is left out.
pub(crate) struct Annotation {
    pub(super) name: &'static str,
    pub(super) value: Option<Value>,
}

impl Annotation {
    pub(crate) fn new(name: &'static str, value: impl Into<Value>) -> Annotation {
        Annotation { name, value: Some(value.into()) }
    }

    pub(super) fn optional(name: &'static str, value: Option<impl Into<Value>>) -> Annotation {
        Annotation { name, value: value.map(Into::into) }
    }
}
