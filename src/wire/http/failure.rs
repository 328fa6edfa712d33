//! A refusal in HTTP's terms.

use hyper::StatusCode;
use hyper::header::{CONNECTION, HeaderValue};

use super::Response;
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

    /// Has the connection close after some refusals. Otherwise a client without a key could keep it.
    pub(super) fn close_if_due(&self, response: &mut Response) {
        let is_due = matches!(
            self.status,
            StatusCode::BAD_REQUEST
                | StatusCode::UNAUTHORIZED
                | StatusCode::FORBIDDEN
                | StatusCode::NOT_IMPLEMENTED
        );
        if is_due {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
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
