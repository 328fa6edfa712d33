//! Polling a processor's tasks and its shutdown signal, and winding the tasks down.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use super::control::{Control, STEPS_PER_TURN};
use super::futures::{First, first_of, yield_now};
use super::tasks::{Task, Tasks};
use crate::clock::Sleep;
use crate::error::Result;

/// Each task ends with a `T`, or with a permanent error.
pub(crate) struct Supervisor<'a, T> {
    control: &'a Control,
    tasks: Tasks<'a, Result<T>>,
    /// The shutdown signal is a task of its own kind, so that the others can see when it is woken.
    signal: Tasks<'a, ()>,
    /// How many endings of tasks have been asked for.
    endings: u64,
}

impl<'a, T> Supervisor<'a, T> {
    pub(crate) fn new(
        control: &'a Control,
        shutdown: impl Future + Send + 'a,
    ) -> Supervisor<'a, T> {
        let mut signal = Tasks::new(control.woken_signal.clone());
        signal.start(Box::pin(async {
            shutdown.await;
        }));
        Supervisor { control, tasks: Tasks::new(Arc::default()), signal, endings: 0 }
    }

    pub(crate) fn start(&mut self, task: Task<'a, Result<T>>) {
        self.tasks.start(task);
    }

    /// What the next task ends with, or `None` once the shutdown signal has ended.
    pub(crate) async fn next(&mut self) -> Result<Option<T>> {
        // Tasks that replace each other without ever waiting must not keep the executor either.
        self.endings += 1;
        if self.endings.is_multiple_of(STEPS_PER_TURN) {
            yield_now().await;
        }
        poll_fn(|context| match self.signal.poll_next(context) {
            Poll::Ready(()) => Poll::Ready(Ok(None)),
            Poll::Pending => self.tasks.poll_next(context).map_ok(Some),
        })
        .await
    }

    /// Tells the tasks to stop, and cuts their handlers off after the grace period. It gives the
    /// first permanent error among them.
    pub(crate) async fn wind_down(mut self) -> Result<()> {
        let control = self.control;
        let mut result = Ok(());
        let end_of_grace = control.clock.time().plus(control.options.grace_period);
        control.stop(end_of_grace);
        let grace_period = Sleep::until(&control.clock, end_of_grace);
        let ending = first_of(pin!(self.end_all(&mut result)), pin!(grace_period)).await;
        if let First::Right(()) = ending {
            control.is_cut_off.store(true, Ordering::SeqCst);
            control.in_time_for_shutdown(self.end_all(&mut result)).await;
        }
        result
    }

    async fn end_all(&mut self, result: &mut Result<()>) {
        self.tasks.wake_all();
        while !self.tasks.is_empty() {
            let ending = poll_fn(|context| self.tasks.poll_next(context)).await;
            if result.is_ok() {
                *result = ending.map(|_| ());
            }
        }
    }
}
