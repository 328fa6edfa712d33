//! What a processor's tasks share: the options, the clock, and word of when to stop.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use super::futures::{First, first_of, yield_now};
use super::options::{Handled, HandlerOptions};
use super::tasks::WokenTasks;
use crate::call::retry::BackOff;
use crate::clock::{Clock, Sleep};
use crate::error::{Error, Result, error};
use crate::message::Message;
use crate::shield::{report, shielded};
use crate::time::Time;

/// The pauses between a processor's own tries of a call that fails with a transient error.
pub(crate) const TRANSIENT_BACK_OFF: BackOff =
    BackOff { first: Duration::from_millis(100), longest: Duration::from_secs(10) };

/// A call that finishes at once does not yield, so a task yields by itself after this many handlers.
pub(super) const STEPS_PER_TURN: u64 = 32;

/// How long after the grace period the last settlements and checkpoints may take.
const LAST_CALLS: Duration = Duration::from_secs(10);

pub(crate) struct Control {
    pub(crate) options: HandlerOptions,
    pub(crate) clock: Clock,
    pub(crate) max_concurrency: usize,
    /// The path of the entity.
    pub(crate) path: String,
    /// When the grace period ends. It is set once nothing more may be received.
    end_of_grace: OnceLock<Time>,
    /// Set once the grace period is over.
    pub(super) is_cut_off: AtomicBool,
    /// Holds the shutdown signal while that has been woken and not yet polled.
    pub(super) woken_signal: Arc<WokenTasks>,
}

impl Control {
    pub(crate) fn new(
        options: HandlerOptions,
        handled: Handled,
        path: &str,
        clock: &Clock,
    ) -> Result<Control> {
        options.validate(handled).map_err(|error| error.on(path))?;
        Ok(Control {
            max_concurrency: options.concurrency_for(handled),
            options,
            clock: clock.clone(),
            path: path.to_owned(),
            end_of_grace: OnceLock::new(),
            is_cut_off: AtomicBool::new(false),
            woken_signal: Arc::default(),
        })
    }

    /// A task asks this before it takes on another message or event, with the number that it has
    /// handled so far. It yields first if the shutdown signal may have ended, or its turn is over.
    pub(crate) async fn may_go_on(&self, handled: u64) -> bool {
        let is_end_of_turn = handled % STEPS_PER_TURN == STEPS_PER_TURN - 1;
        if is_end_of_turn || self.woken_signal.has_any() {
            yield_now().await;
        }
        !self.is_stopping()
    }

    pub(super) fn stop(&self, end_of_grace: Time) {
        self.end_of_grace.set(end_of_grace).expect("a processor stops once");
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.end_of_grace.get().is_some()
    }

    /// Ends once nothing more may be received.
    pub(crate) fn stopping(&self) -> impl Future<Output = ()> {
        once_true(|| self.is_stopping())
    }

    /// Ends with the grace period.
    pub(crate) fn cut_off(&self) -> impl Future<Output = ()> {
        once_true(|| self.is_cut_off.load(Ordering::SeqCst))
    }

    /// Drops the last calls of a shutdown if they take too long. That loses nothing: what they
    /// would have settled or checkpointed is delivered again.
    pub(crate) async fn in_time_for_shutdown<T>(
        &self,
        calls: impl Future<Output = T>,
    ) -> Option<T> {
        let deadline = self.end_of_grace.get().expect("the processor is stopping").plus(LAST_CALLS);
        match first_of(pin!(calls), pin!(Sleep::until(&self.clock, deadline))).await {
            First::Left(output) => Some(output),
            First::Right(()) => {
                let error = error!(
                    ServiceTimeout,
                    "shutdown gave up on its last calls, {LAST_CALLS:?} after the grace period"
                );
                self.report(&error.on(&self.path), None);
                None
            }
        }
    }

    /// Sleeps for `span`, unless the processor starts to stop first.
    pub(crate) async fn pause(&self, span: Duration) {
        first_of(pin!(self.stopping()), pin!(self.clock.sleep(span))).await;
    }

    /// Makes a call that takes on new work, again after each transient error. It answers `None` once
    /// the processor is stopping, and then drops the call.
    pub(crate) async fn until_stopping<T, F>(
        &self,
        mut call: impl FnMut() -> F,
    ) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let mut failures = 0;
        loop {
            match first_of(pin!(self.stopping()), pin!(call())).await {
                First::Left(()) => return Ok(None),
                First::Right(Ok(value)) => return Ok(Some(value)),
                First::Right(Err(error)) => self.report_if_transient(error, None)?,
            }
            failures += 1;
            self.pause(TRANSIENT_BACK_OFF.after(failures)).await;
        }
    }

    /// Makes a call that finishes work, again after each transient error, and even during shutdown.
    pub(crate) async fn until_done<F>(&self, about: &Message, call: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let mut failures = 0;
        while let Err(error) = call().await {
            self.report_if_transient(error, Some(about))?;
            failures += 1;
            self.clock.sleep(TRANSIENT_BACK_OFF.after(failures)).await;
        }
        Ok(())
    }

    /// Gives a permanent error back.
    pub(crate) fn report_if_transient(&self, error: Error, about: Option<&Message>) -> Result<()> {
        if !error.is_transient() {
            return Err(error);
        }
        self.report(&error, about);
        Ok(())
    }

    /// Tells the user of an error after which the processor goes on.
    pub(crate) fn report(
        &self,
        error: &(dyn std::error::Error + Send + Sync + 'static),
        about: Option<&Message>,
    ) {
        let message_id = about.map(Message::message_id);
        report!(warn, target: "hearthbus", entity = self.path, message_id, %error, "a processor met an error");
        if let Some(on_error) = &self.options.on_error {
            shielded(|| on_error(error, about));
        }
    }
}

/// It needs no waker, because the supervisor wakes every task when it changes such a fact.
fn once_true(fact: impl Fn() -> bool) -> impl Future<Output = ()> {
    poll_fn(move |_| if fact() { Poll::Ready(()) } else { Poll::Pending })
}
