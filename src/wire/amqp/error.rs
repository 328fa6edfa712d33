//! Errors as a client is told them, and what a client makes of them.

use super::codes::{ErrorCondition, descriptor};
use super::values::{Value, described, list, map, symbol};
use crate::error::{Error, ErrorKind, Reason};
#[cfg(feature = "amqp")]
use crate::wire::auth::access::Denied;

/// JavaScript takes a missing entity for a network failure unless the text says this.
const NOT_FOUND_SUFFIX: &str = " (status-code: 404)";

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

    /// What a broker has said. A condition that is not known here counts as `fallback`.
    pub(super) fn told(
        condition: Option<&str>,
        description: &str,
        fallback: ErrorCondition,
    ) -> AmqpError {
        let Some(name) = condition else { return AmqpError::new(fallback, description) };
        match ErrorCondition::named(name) {
            Some(known) if !description.is_empty() => AmqpError::new(known, description),
            known => AmqpError::new(known.unwrap_or(fallback), format!("{description} ({name})")),
        }
    }

    /// The error that a connected handle gives for it.
    pub(super) fn into_error(self) -> Error {
        let text = self.description.trim_end_matches(NOT_FOUND_SUFFIX).trim();
        Error::new(kind_of(self.condition), text)
    }

    pub(super) fn to_value(&self) -> Value {
        // Python waits for ever on an error without this third field.
        let info = map::<Value>([]);
        let fields = [symbol(self.condition.name()), self.description.as_str().into(), info];
        described(descriptor::ERROR, list(fields))
    }
}

#[cfg(feature = "amqp")]
impl From<Denied> for AmqpError {
    fn from(denied: Denied) -> AmqpError {
        AmqpError::new(ErrorCondition::UnauthorizedAccess, denied.0)
    }
}

impl From<Error> for AmqpError {
    fn from(error: Error) -> AmqpError {
        let condition = condition_of(&error);
        let suffix = if condition == ErrorCondition::NotFound { NOT_FOUND_SUFFIX } else { "" };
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
        (ServiceTimeout, Some(Reason::TransactionTimedOut)) => ErrorCondition::TransactionTimeout,
        (ServiceTimeout, _) => ErrorCondition::Timeout,
        (ServiceCommunicationProblem | Closed, _) => ErrorCondition::DetachForced,
        (ConsumerDisconnected, _) => ErrorCondition::LinkStolen,
        (ProducerDisconnected, _) => ErrorCondition::ProducerEpochStolen,
        (InvalidClientState, _) => ErrorCondition::OutOfOrderSequence,
        (Unauthorized, _) => ErrorCondition::UnauthorizedAccess,
        (GeneralError | Storage | AddressUnavailable, _) => ErrorCondition::InternalError,
    }
}

/// The way back from `condition_of`, for a queue or topic.
fn kind_of(condition: ErrorCondition) -> ErrorKind {
    use ErrorCondition::*;
    match condition {
        ArgumentError | ArgumentOutOfRange | DecodeError => ErrorKind::Argument,
        NotAllowed | NotImplemented | TransactionRolledBack | TransactionUnknown => {
            ErrorKind::InvalidOperation
        }
        EntityDisabled => ErrorKind::MessagingEntityDisabled,
        NotFound => ErrorKind::MessagingEntityNotFound,
        EntityAlreadyExists => ErrorKind::MessagingEntityAlreadyExists,
        MessageNotFound => ErrorKind::MessageNotFound,
        MessageLockLost => ErrorKind::MessageLockLost,
        SessionLockLost => ErrorKind::SessionLockLost,
        SessionCannotBeLocked => ErrorKind::SessionCannotBeLocked,
        MessageSizeExceeded => ErrorKind::MessageSizeExceeded,
        ResourceLimitExceeded => ErrorKind::QuotaExceeded,
        ServerBusy => ErrorKind::ServiceBusy,
        Timeout | TransactionTimeout => ErrorKind::ServiceTimeout,
        ConnectionForced | DetachForced | FramingError | HandleInUse | IllegalState
        | UnattachedHandle => ErrorKind::ServiceCommunicationProblem,
        LinkStolen => ErrorKind::ConsumerDisconnected,
        ProducerEpochStolen => ErrorKind::ProducerDisconnected,
        OutOfOrderSequence => ErrorKind::InvalidClientState,
        UnauthorizedAccess => ErrorKind::Unauthorized,
        InternalError => ErrorKind::GeneralError,
    }
}
