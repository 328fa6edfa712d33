//! Futures: running one on the calling thread, and naming one.

use std::fmt;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::error::Result;

/// The future of a call that has taken what it needs from its arguments, and so borrows only its
/// handle. Like every call, it does nothing until it is polled.
#[must_use = "a call does nothing until it is awaited or waited for"]
pub struct Reply<'a, T>(Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>);

impl<'a, T> Reply<'a, T> {
    /// Boxes a future, for a trait that you implement.
    pub fn new(future: impl Future<Output = Result<T>> + Send + 'a) -> Reply<'a, T> {
        Reply(Box::pin(future))
    }
}

impl<T> Future for Reply<'_, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.0.as_mut().poll(context)
    }
}

impl<T> fmt::Debug for Reply<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply").finish_non_exhaustive()
    }
}

/// Lets blocking code use any call: `sender.send_message(message).wait()`.
pub trait Wait: Future + Sized {
    /// Runs the future on this thread, which sleeps while there is nothing to do.
    ///
    /// Do not call it from async code, where it would block the executor: use `.await` there.
    #[inline(always)]
    fn wait(self) -> Self::Output {
        let mut future = pin!(self);
        // Most calls finish at once, so the first poll does without allocating a waker.
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => park_until_ready(future),
        }
    }
}

impl<F: Future> Wait for F {}

fn park_until_ready<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    let waker = unparker();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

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
