//! Running a future on the calling thread.

use std::pin::{Pin, pin};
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
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => park_until_ready(future),
        }
    }
}

#[cold]
fn park_until_ready<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    let waker = unparker();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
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
