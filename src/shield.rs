//! Running users' code, so that a panic in it harms no other caller.
//!
//! Wakers and `tracing` subscribers run on whichever thread has news: the timer thread, the writer,
//! an endpoint's, or another caller's. A panic there would end that thread or skip other wake-ups.
//! The panic hook has reported it by the time that it is caught.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

/// Runs the code, and returns `None` if it panicked.
pub(crate) fn shielded<T>(code: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(code)).ok()
}

/// Wakes a waker that may be a user's.
pub(crate) fn wake(waker: Waker) {
    shielded(|| waker.wake());
}

/// Writes a `tracing` event at a level, such as `report!(warn, target: "hearthbus", "text")`.
macro_rules! report {
    ($level:ident, $($event:tt)+) => {{
        $crate::shield::shielded(|| tracing::$level!($($event)+));
    }};
}

pub(crate) use report;
