//! Time, and the timers that run on it.
//!
//! A clock's time is an offset, which only [`Clock::advance`] changes, plus the time that has
//! elapsed on its [`TimeSource`]. A manual clock has no source.
//!
//! Timers are played by `advance`, and by the clock's driver: a thread or task that sleeps until the
//! first timer is due. The driver starts only once something depends on a timer.

mod alarm;
mod sleep;
mod system;
mod thread;
mod timers;
#[cfg(feature = "tokio")]
mod tokio;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use alarm::Alarm;
use parking_lot::ReentrantMutex;
pub(crate) use sleep::Sleep;
use system::SystemSource;
pub(crate) use timers::TimerId;
use timers::Timers;

use crate::error::{Result, ensure};
use crate::shield;
use crate::time::{Time, rfc3339};

/// 2030-01-01T00:00:00Z.
pub(crate) const MANUAL_START: Time = Time::from_unix_seconds(1_893_456_000);

/// The time of one or more namespaces. Clones share it.
///
/// It never goes back, is exact to the nanosecond, and stops at the year 2500. A timeout that
/// reaches beyond that never ends.
#[derive(Clone)]
pub struct Clock(Arc<ClockState>);

struct ClockState {
    /// A manual clock has no source.
    source: Option<Box<dyn TimeSource>>,
    /// The time at which the source read zero, plus every advance since. It changes only while
    /// `playing` is held.
    offset: AtomicU64,
    /// The time at which the latest `advance` ends.
    horizon: AtomicU64,
    timers: Timers,
    /// Held while timers are played, so that they run in order. It is reentrant because a timer's
    /// waker may call `advance`.
    playing: ReentrantMutex<()>,
}

/// Time that passes by itself: the system's, or a tokio runtime's.
trait TimeSource: Send + Sync {
    /// The nanoseconds since the source was made. They never decrease.
    fn elapsed_nanos(&self) -> u64;

    /// Starts the thread or task that plays the clock's timers. The caller has claimed the right to.
    fn start_driver(&self, clock: &Clock);

    /// Holds the source's time still, if it is virtual.
    fn stand_still(&self) -> Option<Standstill>;
}

/// While one of these lives, a paused tokio runtime does not move its time by itself.
pub(crate) type Standstill = Arc<dyn Send + Sync>;

impl Clock {
    fn new(source: Option<Box<dyn TimeSource>>, start: Time) -> Clock {
        Clock(Arc::new(ClockState {
            source,
            offset: AtomicU64::new(start.0),
            horizon: AtomicU64::new(0),
            timers: Timers::default(),
            playing: ReentrantMutex::new(()),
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

    /// A system clock that reads the wall clock with `read_wall`, which a test can replace.
    fn following(read_wall: fn() -> SystemTime) -> Clock {
        let source = SystemSource::new(read_wall);
        let start = source.wall_origin().into();
        Clock::new(Some(Box::new(source)), start)
    }

    /// A clock that starts at 2030-01-01T00:00:00Z and moves only by [`advance`](Clock::advance).
    ///
    /// Timeouts run on it too, so a call that waits with one ends only when a message arrives or
    /// another thread advances the clock. The `try_` forms never wait.
    pub fn manual() -> Clock {
        Clock::new(None, MANUAL_START)
    }

    /// A manual clock that starts at this instant.
    ///
    /// # Errors
    /// `Argument` for an instant before 1970, or from 2500 on.
    pub fn manual_at(time: SystemTime) -> Result<Clock> {
        ensure!(
            (UNIX_EPOCH..Time::LAST.into()).contains(&time),
            Argument,
            "a clock can start from 1970 to the end of 2499, and not at {time:?}"
        );
        Ok(Clock::new(None, time.into()))
    }

    /// Ends once this span has passed on the clock, counted from this call. It needs no runtime.
    pub fn sleep(&self, span: Duration) -> impl Future<Output = ()> + Send + use<> {
        self.sleep_until(self.time().plus(span).into())
    }

    /// Ends once the clock has reached this instant.
    pub fn sleep_until(&self, time: SystemTime) -> impl Future<Output = ()> + Send + use<> {
        let clock = self.clone();
        async move { Sleep::until(&clock, time.into()).await }
    }

    /// The current instant.
    pub fn now(&self) -> SystemTime {
        self.time().into()
    }

    /// Moves the clock forward. Before it returns, every deadline that it passed has been played
    /// in order at its own instant, so one jump of an hour equals sixty jumps of a minute.
    pub fn advance(&self, span: Duration) {
        let _playing = self.0.playing.lock();
        let mut remaining = span;
        // Each turn steps to one timer and plays it. The target is worked out anew every time,
        // because real time passes meanwhile, and a waker may itself advance the clock.
        loop {
            let now = self.time();
            let target = now.plus(remaining).min(Time::LAST);
            self.0.horizon.store(target.0, Ordering::Relaxed);
            let Some(timer) = self.0.timers.pop_due(target) else {
                self.step_forward(target.since(now));
                break;
            };
            // The clock moves first, so that the waker sees the timer's own instant. For a timer
            // that is overdue the step is zero.
            let step = timer.at.since(now);
            self.step_forward(step);
            remaining = remaining.saturating_sub(step);
            shield::wake(timer.waker);
        }
        // Another thread may have set a timer between the last look and the last step.
        self.play_due();
        // The driver worked out how long to sleep before the jump, so it would now oversleep.
        self.0.timers.wake_driver();
    }

    /// The caller holds `playing`, so no other thread writes between the load and the store.
    fn step_forward(&self, step: Duration) {
        let offset = Time(self.0.offset.load(Ordering::SeqCst));
        self.0.offset.store(offset.plus(step).0, Ordering::SeqCst);
    }

    /// The time at which the present jump of the clock ends. Between jumps it is in the past.
    pub(crate) fn horizon(&self) -> Time {
        Time(self.0.horizon.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn time(&self) -> Time {
        let Some(source) = &self.0.source else {
            return Time(self.0.offset.load(Ordering::SeqCst));
        };
        let elapsed = source.elapsed_nanos();
        let offset = self.0.offset.load(Ordering::SeqCst);
        Time(offset.saturating_add(elapsed)).min(Time::LAST)
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.0.source.is_none()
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
        if let Some(source) = &self.0.source
            && self.0.timers.claim_driver()
        {
            source.start_driver(self);
        }
    }

    /// Holds virtual time still during a wait on real hardware, which must take none of it.
    #[cfg_attr(not(feature = "durable"), allow(dead_code, reason = "memory waits for no disk"))]
    pub(crate) fn stand_still(&self) -> Option<Standstill> {
        self.0.source.as_ref()?.stand_still()
    }

    /// Fires the timers that are due, and tells how long it is until the next. Their wakers may
    /// take any lock, so the caller must hold none.
    pub(crate) fn play_due(&self) -> Option<Duration> {
        let _playing = self.0.playing.lock();
        while let Some(timer) = self.0.timers.pop_due(self.time()) {
            shield::wake(timer.waker);
        }
        let next = self.0.timers.next_due()?;
        Some(next.since(self.time()))
    }

    fn downgrade(&self) -> WeakClock {
        WeakClock(Arc::downgrade(&self.0))
    }
}

/// How a driver refers to its clock. It holds the clock only while it plays timers, so that
/// dropping the last [`Clock`] ends the driver.
struct WeakClock(Weak<ClockState>);

/// What a driver does after it has played the timers that were due. A sleep also ends when the
/// driver is woken.
enum DriverStep {
    SleepFor(Duration),
    SleepUntilWoken,
    /// The clock has been dropped.
    Stop,
}

impl WeakClock {
    /// Names the waker that tells the driver to look at the clock again. A driver calls this before
    /// its first `play_due`, so that each timer is either seen there or wakes it.
    fn register_driver(&self, driver: Waker) {
        if let Some(state) = self.0.upgrade() {
            state.timers.set_driver(driver);
        }
    }

    fn play_due(&self) -> DriverStep {
        let Some(state) = self.0.upgrade() else { return DriverStep::Stop };
        match Clock(state).play_due() {
            Some(pause) => DriverStep::SleepFor(pause),
            None => DriverStep::SleepUntilWoken,
        }
    }
}

impl Drop for ClockState {
    fn drop(&mut self) {
        // The driver wakes, finds the clock gone and ends.
        self.timers.wake_driver();
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let now = rfc3339(self.now());
        f.debug_struct("Clock").field("manual", &self.is_manual()).field("now", &now).finish()
    }
}
