//! Running a future on the calling thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

/// Lets blocking code use any call: `sender.send_message(message).wait()`.
pub trait Wait: Future + Sized {
    /// Runs the future on this thread, which sleeps while there is nothing to do.
    ///
    /// Do not call it from async code, where it would block the executor: use `.await` there.
    #[inline]
    fn wait(self) -> Self::Output {
        let mut future = pin!(self);
        // Most calls finish at once, and need no waker.
        let mut waker = Waker::noop();
        let mut own = None;
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(waker)) {
                return output;
            }
            if own.is_some() {
                thread::park();
            }
            waker = own.get_or_insert_with(unparker);
        }
    }
}

impl<F: Future> Wait for F {}

/// A waker that unparks the calling thread.
pub(crate) fn unparker() -> Waker {
    Arc::new(Unparker(thread::current())).into()
}

struct Unparker(Thread);

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
