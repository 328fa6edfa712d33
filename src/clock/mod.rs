//! Time, and the timers that run on it.

mod alarm;
mod sleep;
mod system;
mod thread;
mod timers;
#[cfg(feature = "tokio")]
mod tokio;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::time::{Duration, SystemTime};

pub(crate) use alarm::Alarm;
use parking_lot::ReentrantMutex;
pub(crate) use sleep::Sleep;
pub(crate) use timers::TimerId;
use timers::Timers;

use crate::shield;
use crate::time::Time;

/// 2030-01-01T00:00:00Z.
const MANUAL_START: Time = Time(1_893_456_000 * 1_000_000_000);

/// The time of one or more namespaces. Clones share it.
///
/// It never goes back, is exact to the nanosecond, and stops at the year 2500. A timeout that
/// reaches beyond that never ends.
#[derive(Clone)]
pub struct Clock(Arc<Inner>);

struct Inner {
    source: Source,
    /// The time at which the source read zero, plus every advance since.
    offset: AtomicU64,
    /// Where the latest `advance` ends.
    horizon: AtomicU64,
    timers: Arc<Timers>,
    /// Held while timers are played, so that they run in order. A waker may call `advance`.
    playing: ReentrantMutex<()>,
}

/// While one lives, a paused tokio runtime does not move its time by itself.
#[cfg(feature = "durable")]
pub(crate) type Standstill = Arc<dyn Send + Sync>;

enum Source {
    Manual,
    System(system::Source),
    #[cfg(feature = "tokio")]
    Tokio(tokio::Source),
}

impl Clock {
    fn new(source: Source, start: Time) -> Clock {
        let (offset, playing) = (AtomicU64::new(start.0), ReentrantMutex::new(()));
        Clock(Arc::new(Inner {
            source,
            offset,
            horizon: 0.into(),
            timers: Arc::default(),
            playing,
        }))
    }

    /// Real time. It starts one timer thread when something first has to wait for a deadline, and
    /// the thread ends when the last clone of the clock is dropped.
    ///
    /// When the wall clock steps forward, as after a laptop's sleep, it follows within a second.
    /// When the wall clock steps back, it runs on and stays ahead.
    pub fn system() -> Clock {
        Clock::following(SystemTime::now)
    }

    fn following(read_wall: fn() -> SystemTime) -> Clock {
        let source = system::Source::new(read_wall);
        let start = source.wall_origin().into();
        Clock::new(Source::System(source), start)
    }

    /// A clock that starts at 2030-01-01T00:00:00Z and moves only by [`advance`](Clock::advance).
    ///
    /// Timeouts run on it too, so a call that waits with one ends only when a message arrives or
    /// another thread advances the clock. The `try_` forms never wait.
    pub fn manual() -> Clock {
        Clock::new(Source::Manual, MANUAL_START)
    }

    /// A clock that follows the current tokio runtime's, paused or not. Its timers run as a task
    /// on that runtime, which must have time enabled.
    ///
    /// # Errors
    /// `InvalidOperation` outside a runtime.
    #[cfg(feature = "tokio")]
    pub fn tokio() -> crate::error::Result<Clock> {
        Ok(Clock::new(Source::Tokio(tokio::Source::current()?), SystemTime::now().into()))
    }

    /// The current instant.
    pub fn now(&self) -> SystemTime {
        self.time().into()
    }

    /// Moves the clock forward. Before it returns, every deadline that it passed has been played
    /// in order at its own instant, so one jump of an hour equals sixty jumps of a minute.
    pub fn advance(&self, span: Duration) {
        let _playing = self.0.playing.lock();
        let mut left = span;
        loop {
            let now = self.time();
            let target = now.plus(left).min(Time::LAST);
            self.0.horizon.store(target.0, Ordering::Relaxed);
            let due = self.0.timers.pop_due(target);
            let step = due.as_ref().map_or(target, |(at, _)| *at).since(now);
            let offset = Time(self.0.offset.load(Ordering::SeqCst));
            self.0.offset.store(offset.plus(step).0, Ordering::SeqCst);
            left = left.saturating_sub(step);
            match due {
                Some((_, waker)) => shield::wake(waker),
                None => break,
            }
        }
        // Another thread may have set a timer between the last look and the last step.
        self.play_due();
        self.0.timers.nudge();
    }

    /// Where the present jump of the clock ends. Between jumps it is in the past.
    pub(crate) fn horizon(&self) -> Time {
        Time(self.0.horizon.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn time(&self) -> Time {
        let elapsed = match &self.0.source {
            Source::Manual => return Time(self.0.offset.load(Ordering::SeqCst)),
            Source::System(source) => source.elapsed_nanos(),
            #[cfg(feature = "tokio")]
            Source::Tokio(source) => crate::time::nanos(source.elapsed()),
        };
        Time(self.0.offset.load(Ordering::SeqCst).saturating_add(elapsed)).min(Time::LAST)
    }

    pub(crate) fn is_manual(&self) -> bool {
        matches!(self.0.source, Source::Manual)
    }

    /// Wakes `waker` when `advance` passes `at`, or when real time does if `keep_time` was called.
    pub(crate) fn set_timer(&self, at: Time, waker: Waker) -> TimerId {
        self.0.timers.set(at, waker)
    }

    pub(crate) fn cancel_timer(&self, timer: TimerId) {
        self.0.timers.cancel(timer);
    }

    /// Makes timers fire by themselves from now on, because something depends on one.
    pub(crate) fn keep_time(&self) {
        match &self.0.source {
            Source::Manual => {}
            Source::System(_) => thread::start(self),
            #[cfg(feature = "tokio")]
            Source::Tokio(source) => source.start(self),
        }
    }

    /// For a wait on real hardware, which must take no virtual time.
    #[cfg(feature = "durable")]
    pub(crate) fn stand_still(&self) -> Option<Standstill> {
        match &self.0.source {
            Source::Manual | Source::System(_) => None,
            #[cfg(feature = "tokio")]
            Source::Tokio(source) => source.stand_still(),
        }
    }

    /// Fires the timers that are due, and tells how long it is until the next. Hold no lock.
    pub(crate) fn play_due(&self) -> Option<Duration> {
        let _playing = self.0.playing.lock();
        while let Some((_, waker)) = self.0.timers.pop_due(self.time()) {
            shield::wake(waker);
        }
        self.0.timers.next().map(|at| at.since(self.time()))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // The driver wakes, finds the clock gone and ends.
        self.timers.nudge();
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let now = crate::time::rfc3339(self.now());
        f.debug_struct("Clock").field("manual", &self.is_manual()).field("now", &now).finish()
    }
}
