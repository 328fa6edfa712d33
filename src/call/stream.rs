//! A `Stream` from a call that can be made again and again.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use crate::error::Result;

/// Streams the results of calling `make_call` over and over, up to and including the first error
/// that is not transient.
///
/// Each call takes the handle and gives it back with its result, so the stream borrows nothing.
pub(crate) fn repeat<H, T, F>(handle: H, make_call: fn(H) -> F) -> Repeat<H, F>
where
    F: Future<Output = (Result<T>, H)>,
{
    Repeat { call: Some(Box::pin(make_call(handle))), make_call, must_yield: false }
}

pub(crate) struct Repeat<H, F> {
    /// The call that gives the next item, or `None` once the stream has ended.
    call: Option<Pin<Box<F>>>,
    make_call: fn(H) -> F,
    /// Set after a transient error. The error may come again at once, and a loop over the stream
    /// must not starve other tasks.
    must_yield: bool,
}

impl<H, T, F: Future<Output = (Result<T>, H)>> Stream for Repeat<H, F> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let stream = self.get_mut();
        let Some(call) = &mut stream.call else { return Poll::Ready(None) };
        if stream.must_yield {
            stream.must_yield = false;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let (item, handle) = ready!(call.as_mut().poll(context));
        let is_last = item.as_ref().is_err_and(|error| !error.is_transient());
        if is_last {
            stream.call = None;
        } else {
            stream.must_yield = item.is_err();
            call.set((stream.make_call)(handle));
        }
        Poll::Ready(Some(item))
    }
}
