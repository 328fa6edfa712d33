//! The numbers and symbols to which AMQP and Azure give a meaning.

mod condition;
pub(super) mod descriptor;
pub(super) mod status;
pub(super) mod type_code;

pub(super) use condition::ErrorCondition;
