//! What this crate's own code needs to know of a refusal beyond its kind.

use super::Error;

/// Tells apart refusals of one kind. Code branches on this, and never on an error's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The entity requires sessions, and the message has no session id.
    MissingSessionId,
    /// The hub has no partition with that index.
    NoSuchPartition,
    /// The hub exists, but its status forbids the call.
    HubDisabled,
    /// The namespace has used up its throughput for this second.
    Throttled,
    /// The call may have succeeded. An injected fault or a lost connection hid its reply.
    ReplyLost,
    /// A remote broker answered a send with the end of its link. It did not say what it had stored.
    #[cfg_attr(not(feature = "azure"), allow(dead_code, reason = "nothing is remote"))]
    AnsweredByBreak,
    /// A transaction has outlasted its time limit.
    TransactionTimedOut,
    /// The value of one setting is refused. Its name is from the `names` of the bus's settings or
    /// of the hub's options.
    Setting(&'static str),
}

/// For `map_err`: marks a refusal as one of the named setting.
pub(crate) fn blame(setting: &'static str) -> impl Fn(Error) -> Error {
    move |error| error.because(Reason::Setting(setting))
}

impl Error {
    /// Whether the call may have happened all the same.
    pub(crate) fn is_in_doubt(&self) -> bool {
        matches!(self.reason(), Some(Reason::ReplyLost | Reason::AnsweredByBreak))
    }
}
