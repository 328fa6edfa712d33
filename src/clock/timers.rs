//! The pending timers of one clock, in the order they fire.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

use crate::time::Time;

/// Names a timer. Ids sort in the order in which their timers fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId {
    at: Time,
    /// Timers of the same instant fire in the order in which they were set.
    serial: u64,
}

/// A timer that has left the queue, and whose waker is yet to be woken.
pub(super) struct DueTimer {
    pub(super) at: Time,
    pub(super) waker: Waker,
}

/// A waker may be users' code, so a timer's is never woken or dropped under the queue's lock.
#[derive(Default)]
pub(super) struct Timers {
    queue: Mutex<TimerQueue>,
    is_driver_claimed: AtomicBool,
}

#[derive(Default)]
struct TimerQueue {
    pending: BTreeMap<TimerId, Waker>,
    last_serial: u64,
    /// Wakes the thread or task that sleeps until the first timer.
    driver: Option<Waker>,
}

impl TimerQueue {
    fn first(&self) -> Option<TimerId> {
        self.pending.keys().next().copied()
    }
}

impl Timers {
    pub(super) fn set(&self, at: Time, waker: Waker) -> TimerId {
        let mut queue = self.queue.lock();
        queue.last_serial += 1;
        let timer = TimerId { at, serial: queue.last_serial };
        queue.pending.insert(timer, waker);
        let is_first = queue.first() == Some(timer);
        drop(queue);
        // The driver is asleep until the timer that used to be first, which is now too late.
        if is_first {
            self.wake_driver();
        }
        timer
    }

    /// Does nothing if the timer has already fired.
    pub(super) fn cancel(&self, timer: TimerId) {
        let waker = self.queue.lock().pending.remove(&timer);
        // The lock was released at the end of the statement above.
        drop(waker);
    }

    /// Removes the first timer, if it is due by `now`.
    pub(super) fn pop_due(&self, now: Time) -> Option<DueTimer> {
        let mut queue = self.queue.lock();
        let first = queue.pending.first_entry()?;
        let at = first.key().at;
        if at > now {
            return None;
        }
        Some(DueTimer { at, waker: first.remove() })
    }

    /// The instant of the first timer, unless the clock stops before it.
    pub(super) fn next_due(&self) -> Option<Time> {
        let first = self.queue.lock().first()?;
        (first.at <= Time::LAST).then_some(first.at)
    }

    /// Returns true to the one caller who should start the driver.
    pub(super) fn claim_driver(&self) -> bool {
        // Every wait comes here, so a plain load spares all but the first of them a write.
        if self.is_driver_claimed.load(Ordering::Relaxed) {
            return false;
        }
        !self.is_driver_claimed.swap(true, Ordering::SeqCst)
    }

    /// Gives up the claim after the driver failed to start, so that another caller can try.
    pub(super) fn release_driver(&self) {
        self.is_driver_claimed.store(false, Ordering::SeqCst);
    }

    pub(super) fn set_driver(&self, driver: Waker) {
        self.queue.lock().driver = Some(driver);
    }

    /// Tells the driver, if there is one, to look at the clock again.
    pub(super) fn wake_driver(&self) {
        let driver = self.queue.lock().driver.clone();
        if let Some(driver) = driver {
            driver.wake();
        }
    }
}
