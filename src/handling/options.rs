//! How a processor runs its handler.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::call::retry::BackOff;
use crate::error::{Result, ensure};
use crate::message::Message;
use crate::tier::check_range;
use crate::time::{days, minutes};

/// Each handler may have a receive waiting, and an entity allows 5,000 of those.
const MAX_CONCURRENCY: usize = 1000;
const MAX_BACKING_OFF: usize = 100_000;

/// What a processor hands to its handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handled {
    Messages,
    Sessions,
    Events,
}

type OnError =
    dyn Fn(&(dyn std::error::Error + Send + Sync + 'static), Option<&Message>) + Send + Sync;

/// A checkpoint is due when either is reached.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CheckpointPolicy {
    pub(crate) events: usize,
    pub(crate) interval: Duration,
}

/// How a processor runs its handler: for messages, sessions or events alike. Which partitions a hub's
/// processor reads is for [`ProcessorOptions`](crate::ProcessorOptions) to say. Every span
/// is on the namespace's clock.
///
/// A value that is out of range, or a setting that means nothing to that kind of processor, ends
/// the processor at once with an `Argument` error.
#[derive(Clone)]
#[must_use]
pub struct HandlerOptions {
    max_concurrency: Option<usize>,
    max_lock_renewal: Option<Duration>,
    pub(crate) back_off: Option<BackOff>,
    max_backing_off: Option<usize>,
    session_idle_timeout: Option<Duration>,
    checkpoint_policy: Option<CheckpointPolicy>,
    pub(super) grace_period: Duration,
    pub(super) on_error: Option<Arc<OnError>>,
}

impl HandlerOptions {
    /// The defaults that each method names.
    pub fn new() -> HandlerOptions {
        HandlerOptions {
            max_concurrency: None,
            max_lock_renewal: None,
            back_off: None,
            max_backing_off: None,
            session_idle_timeout: None,
            checkpoint_policy: None,
            grace_period: Duration::from_secs(30),
            on_error: None,
        }
    }

    /// How many messages, sessions or partitions are handled at once, from 1 to 1,000. By default
    /// it is 1 message, 8 sessions or 8 partitions.
    pub fn max_concurrency(self, count: usize) -> HandlerOptions {
        HandlerOptions { max_concurrency: Some(count), ..self }
    }

    /// For how long a handler has the lock of its message or session renewed: 5 minutes by default.
    /// Events have no locks.
    pub fn max_lock_renewal(self, span: Duration) -> HandlerOptions {
        HandlerOptions { max_lock_renewal: Some(span), ..self }
    }

    /// Waits after a handler has failed: for `first` after the first delivery, and twice as long
    /// after each further one, up to `longest`, which is a day at most. The wait does not count
    /// towards the concurrency.
    ///
    /// A message stays locked meanwhile, however long, and is then abandoned. By default it is
    /// abandoned at once. An event is tried again after 1 second to 1 minute by default.
    ///
    /// A dead-letter queue counts no deliveries and has no limit on them, so its delay does not grow,
    /// and is 10 seconds by default.
    pub fn back_off(self, first: Duration, longest: Duration) -> HandlerOptions {
        HandlerOptions { back_off: Some(BackOff { first, longest }), ..self }
    }

    /// How many messages or sessions may be backing off beside the concurrency: 1,000 by default,
    /// and 100,000 at most. Each further one takes the place of a handler until it is abandoned.
    pub fn max_backing_off(self, count: usize) -> HandlerOptions {
        HandlerOptions { max_backing_off: Some(count), ..self }
    }

    /// How long a session is kept while it has no message: 1 second by default. With zero it is
    /// released as soon as it is empty, which suits a manual clock.
    pub fn session_idle_timeout(self, span: Duration) -> HandlerOptions {
        HandlerOptions { session_idle_timeout: Some(span), ..self }
    }

    /// Checkpoints a hub's partition once it has this many handled events without a checkpoint, and
    /// also at this interval, from a millisecond to a day: 100 events and 10 seconds by default.
    ///
    /// The last event before a growth is always checkpointed at once, and so is the last at shutdown.
    pub fn checkpoint_every(self, events: usize, interval: Duration) -> HandlerOptions {
        HandlerOptions { checkpoint_policy: Some(CheckpointPolicy { events, interval }), ..self }
    }

    /// How long running handlers may go on after the shutdown signal: 30 seconds by default. Then
    /// they are dropped, and their messages are abandoned. Shutdown ends at most 10 seconds later.
    pub fn grace_period(self, grace_period: Duration) -> HandlerOptions {
        HandlerOptions { grace_period, ..self }
    }

    /// Is told of each error that the processor outlives, and of the message or event concerned: a
    /// handler's error or panic, a lost lock, or a transient [`Error`](crate::Error). They also go
    /// to `tracing` as warnings.
    pub fn on_error(
        self,
        on_error: impl Fn(&(dyn std::error::Error + Send + Sync + 'static), Option<&Message>)
        + Send
        + Sync
        + 'static,
    ) -> HandlerOptions {
        HandlerOptions { on_error: Some(Arc::new(on_error)), ..self }
    }
}

/// The settings with their defaults.
impl HandlerOptions {
    pub(super) fn concurrency_for(&self, handled: Handled) -> usize {
        self.max_concurrency.unwrap_or(if handled == Handled::Messages { 1 } else { 8 })
    }

    pub(crate) fn lock_renewal_limit(&self) -> Duration {
        self.max_lock_renewal.unwrap_or(minutes(5))
    }

    pub(crate) fn backing_off_limit(&self) -> usize {
        self.max_backing_off.unwrap_or(1000)
    }

    pub(crate) fn idle_limit(&self) -> Duration {
        self.session_idle_timeout.unwrap_or(Duration::from_secs(1))
    }

    pub(crate) fn event_back_off(&self) -> BackOff {
        self.back_off.unwrap_or(BackOff { first: Duration::from_secs(1), longest: minutes(1) })
    }

    pub(crate) fn checkpoint_policy(&self) -> CheckpointPolicy {
        let default = CheckpointPolicy { events: 100, interval: Duration::from_secs(10) };
        self.checkpoint_policy.unwrap_or(default)
    }

    pub(super) fn validate(&self, handled: Handled) -> Result<()> {
        check_range("max_concurrency", self.concurrency_for(handled), 1, MAX_CONCURRENCY)?;
        check_range("max_backing_off", self.backing_off_limit(), 0, MAX_BACKING_OFF)?;
        self.event_back_off().validate()?;
        let CheckpointPolicy { events, interval } = self.checkpoint_policy();
        check_range("the events between checkpoints", events, 1, usize::MAX)?;
        check_range("the interval of checkpoints", interval, Duration::from_millis(1), days(1))?;
        self.check_all_apply(handled)
    }

    fn check_all_apply(&self, handled: Handled) -> Result<()> {
        let check = |name: &str, is_set: bool, applies: bool| {
            ensure!(
                applies || !is_set,
                Argument,
                "{name} does not apply to {handled}; leave it out"
            );
            Ok(())
        };
        let has_locks = handled != Handled::Events;
        let has_sessions = handled == Handled::Sessions;
        check("max_lock_renewal", self.max_lock_renewal.is_some(), has_locks)?;
        check("max_backing_off", self.max_backing_off.is_some(), has_locks)?;
        check("session_idle_timeout", self.session_idle_timeout.is_some(), has_sessions)?;
        check("checkpoint_every", self.checkpoint_policy.is_some(), !has_locks)
    }
}

impl Default for HandlerOptions {
    fn default() -> HandlerOptions {
        HandlerOptions::new()
    }
}

impl fmt::Debug for HandlerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandlerOptions")
            .field("max_concurrency", &self.max_concurrency)
            .field("back_off", &self.back_off)
            .field("grace_period", &self.grace_period)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Handled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Handled::Messages => "messages without sessions",
            Handled::Sessions => "sessions",
            Handled::Events => "events",
        })
    }
}
