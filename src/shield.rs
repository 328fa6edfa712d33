//! Running users' code, so that a panic in it harms no other caller.
//!
//! Wakers and `tracing` subscribers run on whichever thread has news: the timer thread, the writer,
//! an endpoint's, or another caller's. A panic there would end that thread or skip other wake-ups.
//! The panic hook has reported it by the time that it is caught.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

/// `None` if the code panicked.
pub(crate) fn shielded<T>(code: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(code)).ok()
}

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
