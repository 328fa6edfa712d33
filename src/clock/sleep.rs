//! Waiting for an instant.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::{Clock, TimerId};
use crate::time::Time;

/// A future that ends when the clock reaches a deadline.
pub(crate) struct Sleep<'a> {
    clock: &'a Clock,
    deadline: Time,
    timer: Option<TimerId>,
}

impl<'a> Sleep<'a> {
    pub(crate) fn until(clock: &'a Clock, deadline: Time) -> Sleep<'a> {
        Sleep { clock, deadline, timer: None }
    }

    fn cancel(&mut self) {
        if let Some(timer) = self.timer.take() {
            self.clock.cancel_timer(timer);
        }
    }
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.deadline == Time::NEVER {
            return Poll::Pending;
        }
        if self.clock.time() < self.deadline {
            self.cancel();
            self.timer = Some(self.clock.set_timer(self.deadline, context.waker().clone()));
            self.clock.keep_time();
        }
        // Read again: another thread may have advanced the clock before the timer was set.
        if self.clock.time() < self.deadline { Poll::Pending } else { Poll::Ready(()) }
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
