//! The kinds of error that callers branch on.

/// Why a call was refused, under the names that the Azure SDKs use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is not allowed on this entity, or in this state.
    InvalidOperation,
    /// A name, setting or field is malformed or out of range.
    Argument,
    /// The entity does not exist, or was deleted.
    MessagingEntityNotFound,
    /// An entity of that name exists.
    MessagingEntityAlreadyExists,
    /// The entity's status forbids the call.
    MessagingEntityDisabled,
    /// No scheduled or deferred message has that sequence number.
    MessageNotFound,
    /// The message's lock expired or was used.
    MessageLockLost,
    /// The session's lock expired or was released.
    SessionLockLost,
    /// Another receiver holds the session.
    SessionCannotBeLocked,
    /// A message or batch is too large.
    MessageSizeExceeded,
    /// An entity or a durable namespace's disk is full, or a count is at its limit.
    QuotaExceeded,
    /// The namespace is throttled or a fragment is down. Transient.
    ServiceBusy,
    /// The wait ended with nothing to return. Transient.
    ServiceTimeout,
    /// The connection failed, so the call may or may not have happened. Transient.
    ServiceCommunicationProblem,
    /// Any other failure of the service. Transient.
    GeneralError,
    /// The namespace or the handle was closed.
    Closed,
    /// The event hub or consumer group does not exist, or its status forbids the call.
    ResourceNotFound,
    /// A reader with an owner level holds the partition.
    ConsumerDisconnected,
    /// A newer idempotent producer has taken this one's place.
    ProducerDisconnected,
    /// The client is out of step: a gap in its sequence numbers, or a past generation of its group.
    InvalidClientState,
    /// A durable namespace's directory cannot be used, an event on disk is damaged, or a write
    /// failed. After a failed write, every call fails until the namespace is opened again.
    Storage,
    /// An endpoint cannot listen there, most often because the port is in use.
    AddressUnavailable,
    /// A connected client's key or token is refused, or the server's certificate is not trusted.
    Unauthorized,
}
