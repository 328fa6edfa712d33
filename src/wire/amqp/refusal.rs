//! Errors as AMQP conditions.

use super::values::{Value, described, list, map, symbol};
use crate::error::{Error, ErrorKind, Reason};
use crate::wire::auth::access::Denied;

pub(super) const CONNECTION_FORCED: &str = "amqp:connection:forced";
pub(super) const DETACH_FORCED: &str = "amqp:link:detach-forced";
pub(super) const MESSAGE_LOCK_LOST: &str = "com.microsoft:message-lock-lost";
pub(super) const NOT_FOUND: &str = "amqp:not-found";
pub(super) const SESSION_LOCK_LOST: &str = "com.microsoft:session-lock-lost";
const SIZE_EXCEEDED: &str = "amqp:link:message-size-exceeded";

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub(super) condition: &'static str,
    /// For the reply to a request.
    pub(super) status: i32,
    pub(super) description: String,
}

impl Refusal {
    pub(super) fn new(
        condition: &'static str,
        status: i32,
        description: impl Into<String>,
    ) -> Refusal {
        Refusal { condition, status, description: description.into() }
    }

    pub(super) fn malformed(description: impl Into<String>) -> Refusal {
        Refusal::new("amqp:decode-error", 400, description)
    }

    pub(super) fn illegal(description: impl Into<String>) -> Refusal {
        Refusal::new("amqp:illegal-state", 400, description)
    }

    pub(super) fn unsupported(description: impl Into<String>) -> Refusal {
        Refusal::new("amqp:not-implemented", 501, description)
    }

    pub(super) fn over_limit(what: &str, most: usize) -> Refusal {
        let description = format!("a connection may have at most {most} {what}");
        Refusal::new("amqp:resource-limit-exceeded", 403, description)
    }

    pub(super) fn too_large_for_link(size: u64, most: u64) -> Refusal {
        let description = format!(
            "the next message has {size} bytes, and this link's max-message-size is {most}. The \
             message is kept; raise the client's limit"
        );
        Refusal::new(SIZE_EXCEEDED, 403, description)
    }

    /// Python waits for ever on an error without its third field.
    pub(super) fn to_value(&self) -> Value {
        let fields = [symbol(self.condition), self.description.as_str().into(), map::<Value>([])];
        described(0x1D, list(fields))
    }
}

impl From<Denied> for Refusal {
    fn from(denied: Denied) -> Refusal {
        Refusal::new("amqp:unauthorized-access", 401, denied.0)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        use ErrorKind::*;
        let (condition, status) = match (error.kind(), error.reason()) {
            (Argument, Some(Reason::NoSuchPartition)) => {
                ("com.microsoft:argument-out-of-range", 400)
            }
            (Argument, _) => ("com.microsoft:argument-error", 400),
            (InvalidOperation, _) => ("amqp:not-allowed", 400),
            (MessagingEntityDisabled, _) | (ResourceNotFound, Some(Reason::HubDisabled)) => {
                ("com.microsoft:entity-disabled", 400)
            }
            (MessagingEntityNotFound | ResourceNotFound, _) => (NOT_FOUND, 404),
            (MessagingEntityAlreadyExists, _) => ("com.microsoft:entity-already-exists", 409),
            (MessageNotFound, _) => ("com.microsoft:message-not-found", 404),
            (MessageLockLost, _) => (MESSAGE_LOCK_LOST, 410),
            (SessionLockLost, _) => (SESSION_LOCK_LOST, 410),
            (SessionCannotBeLocked, _) => ("com.microsoft:session-cannot-be-locked", 410),
            (MessageSizeExceeded, _) => (SIZE_EXCEEDED, 403),
            (QuotaExceeded, _) => ("amqp:resource-limit-exceeded", 403),
            (ServiceBusy, _) => ("com.microsoft:server-busy", 503),
            (ServiceTimeout, _) => ("com.microsoft:timeout", 408),
            (ServiceCommunicationProblem | Closed, _) => (DETACH_FORCED, 503),
            (ConsumerDisconnected, _) => ("amqp:link:stolen", 410),
            (ProducerDisconnected, _) => ("com.microsoft:producer-epoch-stolen", 410),
            (InvalidClientState, _) => ("com.microsoft:out-of-order-sequence", 400),
            (GeneralError | Storage | AddressUnavailable, _) => ("amqp:internal-error", 500),
        };
        // JavaScript takes a missing entity for a network failure unless the text says this.
        let suffix = if condition == NOT_FOUND { " (status-code: 404)" } else { "" };
        Refusal::new(condition, status, format!("{}{suffix}", error.text_for_clients()))
    }
}
