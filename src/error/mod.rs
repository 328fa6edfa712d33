//! The one error type.

mod kafka;
mod kind;
mod macros;
mod reason;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use kafka::KafkaError;
pub use kind::ErrorKind;
pub(crate) use macros::{ensure, error};
pub(crate) use reason::{Reason, blame};

/// How many characters of a user's text an error quotes.
const EXCERPT_CHARS: usize = 300;

/// The result of a call that the broker can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal: what was refused, on which entity, and what to do about it.
///
/// Branch on [`kind`](Error::kind). The text is for people, and contains Azure's own where that
/// is known.
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Arc<ErrorDetails>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind:?}{}: {text}", entity_phrase(.entity.as_deref()))]
struct ErrorDetails {
    kind: ErrorKind,
    entity: Option<String>,
    text: String,
    /// How many bytes at the end of the text are advice for Rust callers alone.
    rust_hint_bytes: usize,
    reason: Option<Reason>,
    kafka_code: Option<KafkaError>,
    /// The position and error of each item that failed, if this error sums up a list.
    failures: Vec<(usize, Error)>,
}

fn entity_phrase(entity: Option<&str>) -> String {
    match entity {
        Some(path) => format!(" on '{path}'"),
        None => String::new(),
    }
}

impl Error {
    /// An error of your own, for a trait that you implement.
    pub fn new(kind: ErrorKind, text: impl Into<String>) -> Error {
        Error(Arc::new(ErrorDetails {
            kind,
            entity: None,
            text: text.into(),
            rust_hint_bytes: 0,
            reason: None,
            kafka_code: None,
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
        self.0.kafka_code
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.0.reason
    }

    /// The text alone, without the kind and the entity that `Display` puts before it.
    pub(crate) fn text(&self) -> &str {
        &self.0.text
    }

    /// The text for a client of an endpoint, which may be written in any language.
    #[cfg(any(feature = "_wire", feature = "azure", feature = "topology"))]
    pub(crate) fn text_for_clients(&self) -> &str {
        &self.0.text[..self.0.text.len() - self.0.rust_hint_bytes]
    }

    /// Copies the details first if a clone of the error shares them.
    fn details_mut(&mut self) -> &mut ErrorDetails {
        Arc::make_mut(&mut self.0)
    }

    /// Gives the error a Kafka code, unless a more exact code is already there.
    pub(crate) fn or_kafka(mut self, code: KafkaError) -> Error {
        self.details_mut().kafka_code.get_or_insert(code);
        self
    }

    pub(crate) fn because(mut self, reason: Reason) -> Error {
        self.details_mut().reason = Some(reason);
        self
    }

    /// Adds advice that names this library's own items. The text must be whole without it.
    pub(crate) fn with_rust_hint(mut self, hint: &str) -> Error {
        let hint = format!(" ({hint})");
        let details = self.details_mut();
        details.text += &hint;
        details.rust_hint_bytes += hint.len();
        self
    }

    /// Names the entity, unless a more exact name is already there.
    pub(crate) fn on(mut self, entity: &str) -> Error {
        if self.0.entity.is_none() {
            self.details_mut().entity = Some(entity.to_owned());
        }
        self
    }

    /// Succeeds if no item of a list of `total` has failed. Otherwise it sums up the failures in one
    /// error, which has the kind and the entity of the first.
    pub(crate) fn sum_up(failures: Vec<(usize, Error)>, total: usize) -> Result<()> {
        let Some((position, first)) = failures.first() else { return Ok(()) };
        let text = format!(
            "{} of {total} failed and the others succeeded; Error::failures lists them. \
             At position {position}: {}",
            failures.len(),
            first.text()
        );
        let mut summary = Error::new(first.kind(), text);
        let details = summary.details_mut();
        details.entity = first.0.entity.clone();
        details.failures = failures;
        Err(summary)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Keeps a rare path's code out of its caller, so that the caller stays small enough to inline.
#[cold]
pub(crate) fn rarely<T>(path: impl FnOnce() -> T) -> T {
    path()
}

/// The start of a user's text, so that a huge input does not make a huge error.
pub(crate) fn excerpt(text: &str) -> String {
    borrow_excerpt(text).into_owned()
}

/// Like `excerpt`, but it does not copy a text that is short enough.
pub(crate) fn borrow_excerpt(text: &str) -> Cow<'_, str> {
    // A text has no more characters than bytes, so a short one needs no counting.
    if text.len() > EXCERPT_CHARS
        && let Some((end, _)) = text.char_indices().nth(EXCERPT_CHARS)
    {
        return format!("{}...", &text[..end]).into();
    }
    text.into()
}
