//! One timer for the earliest of many deadlines.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

use super::{Clock, TimerId};
use crate::time::Time;

pub(crate) struct Alarm {
    /// No later than any deadline. It changes only under `timer`'s lock.
    due: AtomicU64,
    timer: Mutex<Option<TimerId>>,
    waker: Waker,
}

impl Alarm {
    /// `ring` must call `reset`.
    pub(crate) fn new<T: Send + Sync + 'static>(owner: Weak<T>, ring: fn(&T)) -> Alarm {
        let (due, waker) = (AtomicU64::new(Time::NEVER.0), Arc::new(Bell { owner, ring }).into());
        Alarm { due, timer: Mutex::default(), waker }
    }

    pub(crate) fn due(&self) -> Time {
        Time(self.due.load(Ordering::SeqCst))
    }

    /// Rings by `due`. An alarm that rings early sets itself again, so this is rarely called.
    pub(crate) fn expect(&self, due: Time, clock: &Clock) {
        let mut timer = self.timer.lock();
        if due < self.due() {
            self.set(&mut timer, due, clock);
        }
    }

    /// Rings at `next`, which is read under the alarm's lock, so that no `expect` is overwritten.
    pub(crate) fn reset(&self, clock: &Clock, next: impl FnOnce() -> Time) {
        let mut timer = self.timer.lock();
        self.set(&mut timer, next(), clock);
    }

    pub(crate) fn stop(&self, clock: &Clock) {
        self.reset(clock, || Time::NEVER);
    }

    fn set(&self, timer: &mut Option<TimerId>, due: Time, clock: &Clock) {
        self.due.store(due.0, Ordering::SeqCst);
        let new = (due != Time::NEVER).then(|| clock.set_timer(due, self.waker.clone()));
        if let Some(old) = std::mem::replace(timer, new) {
            clock.cancel_timer(old);
        }
    }
}

struct Bell<T> {
    owner: Weak<T>,
    ring: fn(&T),
}

impl<T: Send + Sync> Wake for Bell<T> {
    fn wake(self: Arc<Self>) {
        if let Some(owner) = self.owner.upgrade() {
            (self.ring)(&owner);
        }
    }
}
