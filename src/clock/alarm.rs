//! One timer for the earliest of many deadlines.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use super::{Clock, TimerId};
use crate::sync::{AtomicU64, Mutex};
use crate::time::Time;

/// Calls its owner no later than the earliest of the owner's deadlines.
///
/// The alarm is told when a deadline is added, but not when one goes away. So it may ring early,
/// and the owner then finds nothing to do and sets it again.
pub(crate) struct Alarm {
    /// When the alarm rings, which is no later than any deadline. It can be read without a lock,
    /// but changes only under the lock of `timer`.
    due: AtomicU64,
    timer: Mutex<Option<TimerId>>,
    waker: Waker,
}

impl Alarm {
    /// `ring` must call `reset` or `stop`. Until it does, `due` stays in the past, and `ring_by` takes
    /// every later deadline to be covered.
    pub(crate) fn new<T: Send + Sync + 'static>(owner: Weak<T>, ring: fn(&T)) -> Alarm {
        Alarm {
            due: AtomicU64::new(Time::NEVER.0),
            timer: Mutex::default(),
            waker: Arc::new(RingOnWake { owner, ring }).into(),
        }
    }

    pub(crate) fn due(&self) -> Time {
        Time(self.due.load(Ordering::SeqCst))
    }

    /// Makes the alarm ring no later than `due`. Most new deadlines are later than the alarm
    /// already is, so callers on a busy path compare with [`Alarm::due`] first and rarely get here.
    pub(crate) fn ring_by(&self, due: Time, clock: &Clock) {
        let mut timer = self.timer.lock();
        if due < self.due() {
            self.set(&mut timer, due, clock);
        }
    }

    /// Makes the alarm ring at the time that `next` returns, even if that is later than before.
    ///
    /// `next` runs under the alarm's lock. Otherwise another thread could add an earlier deadline
    /// and `ring_by` it just after `next` had looked, and this call would overwrite that.
    pub(crate) fn reset(&self, clock: &Clock, next: impl FnOnce() -> Time) {
        let mut timer = self.timer.lock();
        self.set(&mut timer, next(), clock);
    }

    pub(crate) fn stop(&self, clock: &Clock) {
        self.reset(clock, || Time::NEVER);
    }

    /// `timer` is the locked content of `self.timer`.
    fn set(&self, timer: &mut Option<TimerId>, due: Time, clock: &Clock) {
        // The time is stored first, because the new timer may fire on another thread at once.
        self.due.store(due.0, Ordering::SeqCst);
        let old_timer = timer.take();
        if due != Time::NEVER {
            *timer = Some(clock.set_timer(due, self.waker.clone()));
        }
        // The old timer goes last, so that a concurrent `advance` never finds the alarm without one.
        if let Some(old_timer) = old_timer {
            clock.cancel_timer(old_timer);
        }
    }
}

/// The waker of an alarm's timer. It does not keep the owner alive.
struct RingOnWake<T> {
    owner: Weak<T>,
    ring: fn(&T),
}

impl<T: Send + Sync> Wake for RingOnWake<T> {
    fn wake(self: Arc<Self>) {
        if let Some(owner) = self.owner.upgrade() {
            (self.ring)(&owner);
        }
    }
}
