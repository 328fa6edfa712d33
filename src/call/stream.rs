//! A `Stream` from a call that can be made again and again.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use crate::error::Result;

/// `next` takes the handle and gives it back with each item.
pub(crate) fn repeat<H, T, F>(handle: H, next: fn(H) -> F) -> Repeat<H, F>
where
    F: Future<Output = (Result<T>, H)>,
{
    Repeat { call: Some(Box::pin(next(handle))), next, has_failed: false }
}

pub(crate) struct Repeat<H, F> {
    call: Option<Pin<Box<F>>>,
    next: fn(H) -> F,
    has_failed: bool,
}

impl<H, T, F: Future<Output = (Result<T>, H)>> Stream for Repeat<H, F> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let this = self.get_mut();
        let Some(call) = &mut this.call else { return Poll::Ready(None) };
        // An error may come again at once, and a loop over the stream must not starve other tasks.
        if std::mem::take(&mut this.has_failed) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let (item, handle) = ready!(call.as_mut().poll(context));
        this.has_failed = item.is_err();
        match &item {
            Err(error) if !error.is_transient() => this.call = None,
            _ => call.set((this.next)(handle)),
        }
        Poll::Ready(Some(item))
    }
}
