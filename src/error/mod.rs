//! The one error type.

mod kafka;
mod reason;

use std::fmt;
use std::sync::Arc;

pub use kafka::KafkaError;
pub(crate) use reason::Reason;

/// The result of a call that the broker can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    /// An entity is full, or a count is at its limit.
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
    /// A durable namespace's directory cannot be used, or a write failed. After a failed write,
    /// every call fails until the namespace is opened again.
    Storage,
    /// An endpoint cannot listen there, most often because the port is in use.
    AddressUnavailable,
}

/// A refusal: what was refused, on which entity, and what to do about it.
///
/// Branch on [`kind`](Error::kind). The text is for people, and contains Azure's own where that
/// is known.
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Arc<Refusal>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind:?}{}: {text}", entity.as_ref().map(|path| format!(" on '{path}'")).unwrap_or_default())]
struct Refusal {
    kind: ErrorKind,
    entity: Option<String>,
    text: String,
    /// How many bytes at the end of the text are advice for Rust callers alone.
    rust_hint_bytes: usize,
    reason: Option<Reason>,
    kafka: Option<KafkaError>,
    failures: Vec<(usize, Error)>,
}

impl Error {
    /// An error of your own, for a trait that you implement.
    #[cold]
    pub fn new(kind: ErrorKind, text: impl Into<String>) -> Error {
        Error(Arc::new(Refusal {
            kind,
            entity: None,
            text: text.into(),
            rust_hint_bytes: 0,
            reason: None,
            kafka: None,
            failures: Vec::new(),
        }))
    }

    /// Why the call was refused.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the kind is one that the Azure SDKs retry. As on Azure, two such errors never
    /// pass: a batch of too many messages, and a step of a transaction that has timed out.
    pub fn is_transient(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::ServiceBusy
                | ErrorKind::ServiceTimeout
                | ErrorKind::ServiceCommunicationProblem
                | ErrorKind::GeneralError
        )
    }

    /// The path of the entity that refused, if one did.
    pub fn entity(&self) -> Option<&str> {
        self.0.entity.as_deref()
    }

    /// For a call that handles each item of a list on its own: the position and error of every
    /// item that failed. The others succeeded. Empty for any other call.
    pub fn failures(&self) -> &[(usize, Error)] {
        &self.0.failures
    }

    /// The code that a Kafka broker would answer with, if the refusal has one.
    pub fn kafka_error(&self) -> Option<KafkaError> {
        self.0.kafka
    }

    #[cold]
    pub(crate) fn or_kafka(mut self, code: KafkaError) -> Error {
        Arc::make_mut(&mut self.0).kafka.get_or_insert(code);
        self
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.0.reason
    }

    #[cold]
    pub(crate) fn because(mut self, reason: Reason) -> Error {
        Arc::make_mut(&mut self.0).reason = Some(reason);
        self
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.text
    }

    /// Adds advice that names this library's own items. The text must be whole without it.
    #[cold]
    pub(crate) fn with_rust_hint(mut self, hint: &str) -> Error {
        let hint = format!(" ({hint})");
        let refusal = Arc::make_mut(&mut self.0);
        refusal.text += &hint;
        refusal.rust_hint_bytes += hint.len();
        self
    }

    /// The text for a client of an endpoint, which may be written in any language.
    #[cfg(feature = "_wire")]
    pub(crate) fn text_for_clients(&self) -> &str {
        &self.0.text[..self.0.text.len() - self.0.rust_hint_bytes]
    }

    /// Names the entity, unless a more exact name is already there.
    #[cold]
    pub(crate) fn on(mut self, entity: &str) -> Error {
        if self.0.entity.is_none() {
            Arc::make_mut(&mut self.0).entity = Some(entity.to_owned());
        }
        self
    }

    /// Sums up the failed items of a list of `total`, under the kind of the first.
    pub(crate) fn unless_none(failures: Vec<(usize, Error)>, total: usize) -> Result<()> {
        let Some((position, first)) = failures.first() else { return Ok(()) };
        let text = format!(
            "{} of {total} failed and the others succeeded; Error::failures lists them. \
             At position {position}: {}",
            failures.len(),
            first.text()
        );
        let (kind, entity) = (first.kind(), first.0.entity.clone());
        Err(Error(Arc::new(Refusal {
            kind,
            entity,
            text,
            rust_hint_bytes: 0,
            reason: None,
            kafka: None,
            failures,
        })))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Builds an [`Error`] from a kind, perhaps with a Kafka code, and a format string.
macro_rules! error {
    ($kind:ident / $code:ident, $($text:tt)+) => {
        $crate::error::error!($kind, $($text)+).or_kafka($crate::error::KafkaError::$code)
    };
    ($kind:ident, $($text:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($text)+))
    };
}

/// Returns an [`Error`] unless the condition holds. Advice for Rust callers alone goes after
/// `rust_hint`, and a [`Reason`] after `reason`. Either comes before the text.
macro_rules! ensure {
    ($condition:expr, $kind:ident $(/ $code:ident)?, reason = $reason:expr, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($kind $(/ $code)?, $($text)+).because($reason));
        }
    };
    ($condition:expr, $kind:ident, rust_hint = $hint:expr, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($kind, $($text)+).with_rust_hint($hint));
        }
    };
    ($condition:expr, $kind:ident $(/ $code:ident)?, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::rarely(|| $crate::error::error!($kind $(/ $code)?, $($text)+)));
        }
    };
}

pub(crate) use {ensure, error};

/// Keeps a rare path's code out of its caller, so that the caller stays small enough to inline.
#[cold]
#[inline(never)]
pub(crate) fn rarely<T>(path: impl FnOnce() -> T) -> T {
    path()
}

/// The start of a user's text, so that a huge input does not make a huge error.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(300) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
