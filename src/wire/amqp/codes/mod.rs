//! The numbers and symbols to which AMQP and Azure give a meaning.

mod condition;
pub(super) mod descriptor;
pub(super) mod name;
pub(super) mod status;

pub(super) use condition::ErrorCondition;

pub(super) use crate::message::type_code;
