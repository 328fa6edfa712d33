//! Waiting for one of the store's threads.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::Ordering;
use std::task::{Poll, Waker};

use crate::clock::{Clock, Standstill};
use crate::error::{Error, Result};
use crate::shield;
use crate::sync::{AtomicU64, Mutex, OnceLock};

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

#[cfg(all(test, hearthbus_loom))]
mod interleavings {
    use std::sync::Arc;

    use loom::future::block_on;

    use super::*;
    use crate::error::error;
    use crate::interleavings::{check, spawn};

    #[test]
    fn each_caller_learns_whether_its_own_write_was_done() {
        check(|| {
            let milestone = Arc::new(Milestone::default());
            let callers = [1, 2].map(|number| {
                let milestone = milestone.clone();
                spawn(move || block_on(milestone.wait_for(number, &Clock::manual())).is_ok())
            });
            milestone.reach(1);
            milestone.end(&error!(Storage, "the disk has failed"));
            assert_eq!(callers.map(|caller| caller.join().unwrap()), [true, false]);
        });
    }

    #[test]
    fn a_caller_that_falls_asleep_is_woken_by_the_commit() {
        check(|| {
            let milestone = Arc::new(Milestone::default());
            let writers = milestone.clone();
            let writer = spawn(move || writers.reach(1));
            assert!(block_on(milestone.wait_for(1, &Clock::manual())).is_ok());
            writer.join().unwrap();
        });
    }
}
