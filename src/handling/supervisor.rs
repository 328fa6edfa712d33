//! Polling a processor's tasks and its shutdown signal, and winding the tasks down.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use super::control::Control;
use super::futures::{First, first_of};
use super::tasks::{Task, Tasks};
use crate::error::Result;

/// Each task ends with a `T`, or with a permanent error.
pub(crate) struct Supervisor<'a, T> {
    control: &'a Control,
    tasks: Tasks<'a, Result<T>>,
    /// The shutdown signal is a task of its own kind, so that the others can see when it is woken.
    signal: Tasks<'a, ()>,
}

impl<'a, T> Supervisor<'a, T> {
    pub(crate) fn new(
        control: &'a Control,
        shutdown: impl Future<Output = ()> + Send + 'a,
    ) -> Supervisor<'a, T> {
        let mut signal = Tasks::new(control.woken_signal.clone());
        signal.start(Box::pin(shutdown));
        Supervisor { control, tasks: Tasks::new(Arc::default()), signal }
    }

    pub(crate) fn start(&mut self, task: Task<'a, Result<T>>) {
        self.tasks.start(task);
    }

    /// What the next task ends with, or `None` once the shutdown signal has ended.
    pub(crate) fn next(&mut self) -> impl Future<Output = Result<Option<T>>> {
        poll_fn(|context| match self.signal.poll_next(context) {
            Poll::Ready(()) => Poll::Ready(Ok(None)),
            Poll::Pending => self.tasks.poll_next(context).map_ok(Some),
        })
    }

    /// Tells the tasks to stop, cuts them off after the grace period, and waits until all have
    /// ended. It gives the first permanent error among them.
    pub(crate) async fn wind_down(mut self) -> Result<()> {
        let control = self.control;
        let mut result = Ok(());
        control.is_stopping.store(true, Ordering::SeqCst);
        let grace_period = control.clock.sleep(control.options.grace_period);
        let ending = first_of(pin!(self.end_all(&mut result)), pin!(grace_period)).await;
        control.is_cut_off.store(true, Ordering::SeqCst);
        if let First::Right(()) = ending {
            self.end_all(&mut result).await;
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
