//! Two small futures that a runtime would otherwise supply.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

pub(crate) enum First<L, R> {
    Left(L),
    Right(R),
}

/// Polls both futures until one ends. If both could end, the left one does.
pub(crate) fn first_of<L: Future, R: Future>(
    mut left: Pin<&mut L>,
    mut right: Pin<&mut R>,
) -> impl Future<Output = First<L::Output, R::Output>> {
    poll_fn(move |context| match left.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(First::Left(output)),
        Poll::Pending => right.as_mut().poll(context).map(First::Right),
    })
}

/// Lets the other tasks, and the executor's, have a turn.
pub(crate) fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
