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
    Repeat { call: Some(Box::pin(next(handle))), next }
}

pub(crate) struct Repeat<H, F> {
    call: Option<Pin<Box<F>>>,
    next: fn(H) -> F,
}

impl<H, T, F: Future<Output = (Result<T>, H)>> Stream for Repeat<H, F> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let this = self.get_mut();
        let Some(call) = &mut this.call else { return Poll::Ready(None) };
        let (item, handle) = ready!(call.as_mut().poll(context));
        match &item {
            Err(error) if !error.is_transient() => this.call = None,
            _ => call.set((this.next)(handle)),
        }
        Poll::Ready(Some(item))
    }
}
