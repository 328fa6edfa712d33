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

    fn is_over(&self) -> bool {
        self.clock.time() >= self.deadline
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
        // An endless sleep needs no timer, and must not start the clock's driver.
        if self.deadline == Time::NEVER {
            return Poll::Pending;
        }
        if !self.is_over() {
            // The timer of an earlier poll may hold a waker that is no longer the task's.
            self.cancel();
            self.timer = Some(self.clock.set_timer(self.deadline, context.waker().clone()));
            self.clock.keep_time();
        }
        // The clock is read again after the timer is set. Another thread may have advanced it past
        // the deadline just before, and then nothing would fire the timer.
        if self.is_over() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
