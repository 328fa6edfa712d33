//! A refusal in HTTP's terms.

use hyper::StatusCode;

use crate::error::{Error, ErrorKind};
use crate::wire::auth::access::Denied;

/// A status and a text, which each API wraps in its own kind of document.
#[derive(Debug)]
pub(super) struct Failure {
    pub(super) status: StatusCode,
    pub(super) text: String,
}

impl Failure {
    pub(super) fn new(status: StatusCode, text: impl Into<String>) -> Failure {
        Failure { status, text: text.into() }
    }

    /// Whether the connection must close after the answer. Otherwise a client without a key could
    /// keep its connection.
    pub(super) fn ends_connection(&self) -> bool {
        matches!(
            self.status,
            StatusCode::BAD_REQUEST
                | StatusCode::UNAUTHORIZED
                | StatusCode::FORBIDDEN
                | StatusCode::NOT_IMPLEMENTED
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        use ErrorKind::*;
        let status = match error.kind() {
            MessagingEntityNotFound | ResourceNotFound => StatusCode::NOT_FOUND,
            MessagingEntityAlreadyExists => StatusCode::CONFLICT,
            QuotaExceeded => StatusCode::FORBIDDEN,
            ServiceBusy | Closed => StatusCode::SERVICE_UNAVAILABLE,
            GeneralError | Storage => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Failure::new(status, error.text_for_clients())
    }
}

impl From<Denied> for Failure {
    fn from(denied: Denied) -> Failure {
        Failure::new(StatusCode::UNAUTHORIZED, denied.0)
    }
}
