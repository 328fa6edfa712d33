//! Waiting for one of the store's threads.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use crate::clock::{Clock, Standstill};
use crate::error::{Error, Result};
use crate::shield;

/// How far a thread has come with numbered work, and the calls that wait for it to come further.
#[derive(Default)]
pub(super) struct Milestone {
    reached: AtomicU64,
    /// Why it will come no further.
    end: OnceLock<Error>,
    sleepers: Mutex<BTreeMap<SleeperId, Sleeper>>,
    serials: AtomicU64,
}

struct Sleeper {
    waker: Waker,
    /// It is dropped after the call is woken, so that virtual time cannot jump in between.
    _standstill: Option<Standstill>,
}

/// Sleepers are kept in the order of the numbers that they wait for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SleeperId {
    number: u64,
    serial: u64,
}

/// A place among the sleepers, which a dropped call gives up.
struct Registration<'a> {
    milestone: &'a Milestone,
    id: SleeperId,
}

impl Milestone {
    pub(super) fn reached(&self) -> u64 {
        self.reached.load(Ordering::SeqCst)
    }

    /// Waits until the work with that number is done. The wait takes none of a virtual clock's time.
    pub(super) async fn wait_for(&self, number: u64, clock: &Clock) -> Result<()> {
        let mut registration: Option<Registration<'_>> = None;
        poll_fn(|context| {
            if let Poll::Ready(outcome) = self.outcome_of(number) {
                return Poll::Ready(outcome);
            }
            let registration = registration.get_or_insert_with(|| Registration {
                milestone: self,
                id: SleeperId { number, serial: self.serials.fetch_add(1, Ordering::Relaxed) },
            });
            let sleeper =
                Sleeper { waker: context.waker().clone(), _standstill: clock.stand_still() };
            // Dropping a waker is a user's code, so the lock goes first.
            let _replaced = self.sleepers.lock().insert(registration.id, sleeper);
            // The thread may have finished before it could see the sleeper.
            self.outcome_of(number)
        })
        .await
    }

    fn outcome_of(&self, number: u64) -> Poll<Result<()>> {
        // The end is read first, so that work which was done just before it counts.
        let end = self.end.get();
        match end {
            _ if self.reached() >= number => Poll::Ready(Ok(())),
            Some(end) => Poll::Ready(Err(end.clone())),
            None => Poll::Pending,
        }
    }

    pub(super) fn reach(&self, number: u64) {
        self.reached.store(number, Ordering::SeqCst);
        self.wake_through(number);
    }

    /// Answers every waiting and later call with `error`, unless its work is done.
    pub(super) fn end(&self, error: &Error) {
        let _ = self.end.set(error.clone());
        self.wake_through(u64::MAX);
    }

    fn wake_through(&self, number: u64) {
        let mut sleepers = self.sleepers.lock();
        let later = sleepers.split_off(&SleeperId { number, serial: u64::MAX });
        let ready = std::mem::replace(&mut *sleepers, later);
        drop(sleepers);
        for sleeper in ready.into_values() {
            shield::wake(sleeper.waker);
        }
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let _dropped_after_unlocking = self.milestone.sleepers.lock().remove(&self.id);
    }
}
