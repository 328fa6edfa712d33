//! The pending timers of one clock, in the order they fire.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

use crate::time::Time;

/// A timer's instant, and a serial number that orders timers of the same instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId(Time, u64);

#[derive(Default)]
pub(super) struct Timers {
    state: Mutex<State>,
    driven: AtomicBool,
}

#[derive(Default)]
struct State {
    pending: BTreeMap<TimerId, Waker>,
    serial: u64,
    /// The thread or task that sleeps until the first timer.
    driver: Option<Waker>,
}

impl Timers {
    pub(super) fn set(&self, at: Time, waker: Waker) -> TimerId {
        let mut state = self.state.lock();
        state.serial += 1;
        let timer = TimerId(at, state.serial);
        state.pending.insert(timer, waker);
        let is_first = state.pending.keys().next() == Some(&timer);
        drop(state);
        if is_first {
            self.nudge();
        }
        timer
    }

    pub(super) fn cancel(&self, timer: TimerId) {
        // Bound to a name, so that the waker is dropped after the lock.
        let _waker = self.state.lock().pending.remove(&timer);
    }

    pub(super) fn pop_due(&self, now: Time) -> Option<(Time, Waker)> {
        let mut state = self.state.lock();
        let first = state.pending.first_entry().filter(|first| first.key().0 <= now)?;
        Some((first.key().0, first.remove()))
    }

    pub(super) fn next(&self) -> Option<Time> {
        self.state.lock().pending.keys().next().map(|timer| timer.0).filter(|at| *at <= Time::LAST)
    }

    /// True for the one caller who should start the driver.
    pub(super) fn claim_driver(&self) -> bool {
        !self.driven.load(Ordering::Relaxed) && !self.driven.swap(true, Ordering::SeqCst)
    }

    pub(super) fn release_driver(&self) {
        self.driven.store(false, Ordering::SeqCst);
    }

    pub(super) fn set_driver(&self, driver: Waker) {
        self.state.lock().driver = Some(driver);
    }

    /// Tells the driver to look at the clock again.
    pub(super) fn nudge(&self) {
        let driver = self.state.lock().driver.clone();
        driver.into_iter().for_each(Waker::wake);
    }
}
