//! The short ways to make an error.

/// Builds an [`Error`](super::Error) from a kind, perhaps with a Kafka code, and a format string.
///
/// ```text
/// error!(Argument, "there is no time {millis}")
/// error!(Argument / InvalidGroupId, "the group id is empty")
/// ```
macro_rules! error {
    ($kind:ident / $code:ident, $($text:tt)+) => {
        $crate::error::error!($kind, $($text)+).or_kafka($crate::error::KafkaError::$code)
    };
    ($kind:ident, $($text:tt)+) => {
        $crate::error::rarely(|| {
            $crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($text)+))
        })
    };
}

/// Returns an [`Error`](super::Error) unless the condition holds. After the condition come the
/// arguments of `error!`. Before the text there may be a [`Reason`](super::Reason), or advice for
/// Rust callers alone.
///
/// ```text
/// ensure!(count > 0, Argument, "a batch is empty");
/// ensure!(has_room, ServiceBusy, reason = Reason::Throttled, "try again later");
/// ensure!(is_plain, InvalidOperation, rust_hint = "call Namespace::sessions", "it has sessions");
/// ```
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
            return Err($crate::error::error!($kind $(/ $code)?, $($text)+));
        }
    };
}

pub(crate) use {ensure, error};
