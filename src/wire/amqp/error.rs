//! Errors as a client is told them.

use super::codes::{ErrorCondition, descriptor};
use super::values::{Value, described, list, map, symbol};
use crate::error::{Error, ErrorKind, Reason};
use crate::wire::auth::access::Denied;

/// Why a delivery or request is refused, or why a link or connection ends.
#[derive(Clone, Debug)]
pub(super) struct AmqpError {
    pub(super) condition: ErrorCondition,
    pub(super) description: String,
}

impl AmqpError {
    pub(super) fn new(condition: ErrorCondition, description: impl Into<String>) -> AmqpError {
        AmqpError { condition, description: description.into() }
    }

    pub(super) fn malformed(description: impl Into<String>) -> AmqpError {
        AmqpError::new(ErrorCondition::DecodeError, description)
    }

    pub(super) fn illegal_state(description: impl Into<String>) -> AmqpError {
        AmqpError::new(ErrorCondition::IllegalState, description)
    }

    pub(super) fn unsupported(description: impl Into<String>) -> AmqpError {
        AmqpError::new(ErrorCondition::NotImplemented, description)
    }

    /// For a limit on how many `things` one connection may have.
    pub(super) fn over_limit(things: &str, limit: usize) -> AmqpError {
        let description = format!("a connection may have at most {limit} {things}");
        AmqpError::new(ErrorCondition::ResourceLimitExceeded, description)
    }

    pub(super) fn to_value(&self) -> Value {
        // Python waits for ever on an error without this third field.
        let info = map::<Value>([]);
        let fields = [symbol(self.condition.name()), self.description.as_str().into(), info];
        described(descriptor::ERROR, list(fields))
    }
}

impl From<Denied> for AmqpError {
    fn from(denied: Denied) -> AmqpError {
        AmqpError::new(ErrorCondition::UnauthorizedAccess, denied.0)
    }
}

impl From<Error> for AmqpError {
    fn from(error: Error) -> AmqpError {
        let condition = condition_of(&error);
        // JavaScript takes a missing entity for a network failure unless the text says this.
        let suffix = if condition == ErrorCondition::NotFound { " (status-code: 404)" } else { "" };
        AmqpError::new(condition, format!("{}{suffix}", error.text_for_clients()))
    }
}

fn condition_of(error: &Error) -> ErrorCondition {
    use ErrorKind::*;
    match (error.kind(), error.reason()) {
        (Argument, Some(Reason::NoSuchPartition)) => ErrorCondition::ArgumentOutOfRange,
        (Argument, _) => ErrorCondition::ArgumentError,
        (InvalidOperation, _) => ErrorCondition::NotAllowed,
        (MessagingEntityDisabled, _) => ErrorCondition::EntityDisabled,
        (ResourceNotFound, Some(Reason::HubDisabled)) => ErrorCondition::EntityDisabled,
        (MessagingEntityNotFound | ResourceNotFound, _) => ErrorCondition::NotFound,
        (MessagingEntityAlreadyExists, _) => ErrorCondition::EntityAlreadyExists,
        (MessageNotFound, _) => ErrorCondition::MessageNotFound,
        (MessageLockLost, _) => ErrorCondition::MessageLockLost,
        (SessionLockLost, _) => ErrorCondition::SessionLockLost,
        (SessionCannotBeLocked, _) => ErrorCondition::SessionCannotBeLocked,
        (MessageSizeExceeded, _) => ErrorCondition::MessageSizeExceeded,
        (QuotaExceeded, _) => ErrorCondition::ResourceLimitExceeded,
        (ServiceBusy, _) => ErrorCondition::ServerBusy,
        (ServiceTimeout, _) => ErrorCondition::Timeout,
        (ServiceCommunicationProblem | Closed, _) => ErrorCondition::DetachForced,
        (ConsumerDisconnected, _) => ErrorCondition::LinkStolen,
        (ProducerDisconnected, _) => ErrorCondition::ProducerEpochStolen,
        (InvalidClientState, _) => ErrorCondition::OutOfOrderSequence,
        (GeneralError | Storage | AddressUnavailable, _) => ErrorCondition::InternalError,
    }
}
