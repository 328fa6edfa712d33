//! The error conditions. An SDK chooses its exception by them, and whether to retry.

use super::status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorCondition {
    // The standard's conditions.
    ConnectionForced,
    DecodeError,
    DetachForced,
    FramingError,
    HandleInUse,
    IllegalState,
    InternalError,
    LinkStolen,
    MessageSizeExceeded,
    NotAllowed,
    NotFound,
    NotImplemented,
    ResourceLimitExceeded,
    TransactionRolledBack,
    TransactionTimeout,
    TransactionUnknown,
    UnattachedHandle,
    UnauthorizedAccess,

    // Microsoft's conditions.
    ArgumentError,
    ArgumentOutOfRange,
    EntityAlreadyExists,
    EntityDisabled,
    MessageLockLost,
    MessageNotFound,
    OutOfOrderSequence,
    ProducerEpochStolen,
    ServerBusy,
    SessionCannotBeLocked,
    SessionLockLost,
    Timeout,
}

impl ErrorCondition {
    const ALL: [ErrorCondition; 30] = {
        use ErrorCondition::*;
        [
            ConnectionForced,
            DecodeError,
            DetachForced,
            FramingError,
            HandleInUse,
            IllegalState,
            InternalError,
            LinkStolen,
            MessageSizeExceeded,
            NotAllowed,
            NotFound,
            NotImplemented,
            ResourceLimitExceeded,
            TransactionRolledBack,
            TransactionTimeout,
            TransactionUnknown,
            UnattachedHandle,
            UnauthorizedAccess,
            ArgumentError,
            ArgumentOutOfRange,
            EntityAlreadyExists,
            EntityDisabled,
            MessageLockLost,
            MessageNotFound,
            OutOfOrderSequence,
            ProducerEpochStolen,
            ServerBusy,
            SessionCannotBeLocked,
            SessionLockLost,
            Timeout,
        ]
    };

    pub(crate) fn named(name: &str) -> Option<ErrorCondition> {
        ErrorCondition::ALL.into_iter().find(|condition| condition.name() == name)
    }

    /// For the reply to a request that has a status and no condition.
    pub(crate) fn of_status(code: i32) -> ErrorCondition {
        use ErrorCondition::*;
        let most_general = [
            NotAllowed,
            UnauthorizedAccess,
            ResourceLimitExceeded,
            NotFound,
            Timeout,
            EntityAlreadyExists,
            MessageLockLost,
            NotImplemented,
            ServerBusy,
        ];
        most_general
            .into_iter()
            .find(|condition| condition.status() == code)
            .unwrap_or(InternalError)
    }

    /// How it is spelled on the wire.
    pub(crate) fn name(self) -> &'static str {
        use ErrorCondition::*;
        match self {
            ConnectionForced => "amqp:connection:forced",
            DecodeError => "amqp:decode-error",
            DetachForced => "amqp:link:detach-forced",
            FramingError => "amqp:connection:framing-error",
            HandleInUse => "amqp:session:handle-in-use",
            IllegalState => "amqp:illegal-state",
            InternalError => "amqp:internal-error",
            LinkStolen => "amqp:link:stolen",
            MessageSizeExceeded => "amqp:link:message-size-exceeded",
            NotAllowed => "amqp:not-allowed",
            NotFound => "amqp:not-found",
            NotImplemented => "amqp:not-implemented",
            ResourceLimitExceeded => "amqp:resource-limit-exceeded",
            TransactionRolledBack => "amqp:transaction:rollback",
            TransactionTimeout => "amqp:transaction:timeout",
            TransactionUnknown => "amqp:transaction:unknown-id",
            UnattachedHandle => "amqp:session:unattached-handle",
            UnauthorizedAccess => "amqp:unauthorized-access",
            ArgumentError => "com.microsoft:argument-error",
            ArgumentOutOfRange => "com.microsoft:argument-out-of-range",
            EntityAlreadyExists => "com.microsoft:entity-already-exists",
            EntityDisabled => "com.microsoft:entity-disabled",
            MessageLockLost => "com.microsoft:message-lock-lost",
            MessageNotFound => "com.microsoft:message-not-found",
            OutOfOrderSequence => "com.microsoft:out-of-order-sequence",
            ProducerEpochStolen => "com.microsoft:producer-epoch-stolen",
            ServerBusy => "com.microsoft:server-busy",
            SessionCannotBeLocked => "com.microsoft:session-cannot-be-locked",
            SessionLockLost => "com.microsoft:session-lock-lost",
            Timeout => "com.microsoft:timeout",
        }
    }

    /// The status that goes with it in the reply to a request.
    pub(crate) fn status(self) -> i32 {
        use ErrorCondition::*;
        match self {
            ArgumentError
            | ArgumentOutOfRange
            | DecodeError
            | EntityDisabled
            | FramingError
            | HandleInUse
            | IllegalState
            | NotAllowed
            | OutOfOrderSequence
            | TransactionRolledBack
            | TransactionUnknown
            | UnattachedHandle => status::BAD_REQUEST,
            UnauthorizedAccess => status::UNAUTHORIZED,
            MessageSizeExceeded | ResourceLimitExceeded => status::FORBIDDEN,
            MessageNotFound | NotFound => status::NOT_FOUND,
            ConnectionForced | Timeout | TransactionTimeout => status::REQUEST_TIMEOUT,
            EntityAlreadyExists => status::CONFLICT,
            LinkStolen
            | MessageLockLost
            | ProducerEpochStolen
            | SessionCannotBeLocked
            | SessionLockLost => status::GONE,
            InternalError => status::INTERNAL_SERVER_ERROR,
            NotImplemented => status::NOT_IMPLEMENTED,
            DetachForced | ServerBusy => status::SERVICE_UNAVAILABLE,
        }
    }
}
