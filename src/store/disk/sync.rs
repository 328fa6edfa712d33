//! Waiting for the writer.

use std::future::poll_fn;
use std::sync::atomic::Ordering;
use std::task::{Poll, Waker};

use super::{DiskStore, Shared};
use crate::clock::{Clock, Standstill};
use crate::error::Result;
use crate::shield;
use crate::store::{Backend, Ticket};

/// A call that is waiting for the disk.
pub(super) struct Sleeper {
    waker: Waker,
    /// It is dropped after the call is woken, so that virtual time cannot jump in between.
    _standstill: Option<Standstill>,
}

/// Sleepers are kept in the order of the tickets that they wait for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SleeperId {
    ticket: Ticket,
    serial: u64,
}

/// A place among the sleepers, which a dropped call gives up.
struct Registration<'a> {
    shared: &'a Shared,
    id: SleeperId,
}

impl DiskStore {
    /// Waits until all that was submitted so far is on disk.
    pub(super) async fn sync(&self) -> Result<()> {
        let ticket = self.shared.submitted.load(Ordering::SeqCst);
        let mut registration: Option<Registration<'_>> = None;
        poll_fn(|context| {
            if let Poll::Ready(outcome) = self.outcome_of(ticket) {
                return Poll::Ready(outcome);
            }
            let registration = registration.get_or_insert_with(|| Registration {
                shared: &self.shared,
                id: SleeperId { ticket, serial: self.next_serial() },
            });
            registration.sleep(Sleeper {
                waker: context.waker().clone(),
                _standstill: self.clock.get().and_then(Clock::stand_still),
            });
            // The writer may have finished before it could see the sleeper.
            self.outcome_of(ticket)
        })
        .await
    }

    fn outcome_of(&self, ticket: Ticket) -> Poll<Result<()>> {
        if self.progress().committed >= ticket {
            return Poll::Ready(Ok(()));
        }
        self.check_running()?;
        Poll::Pending
    }
}

impl Registration<'_> {
    fn sleep(&self, sleeper: Sleeper) {
        let mut queue = self.shared.queue.lock();
        let _replaced = queue.sleepers.insert(self.id, sleeper);
        queue.is_urgent = !queue.changes.is_empty();
        // Dropping a waker is a user's code, so the lock goes first.
        drop(queue);
        self.shared.work.notify_one();
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let _dropped_after_unlocking = self.shared.queue.lock().sleepers.remove(&self.id);
    }
}

impl Shared {
    /// Wakes the calls that wait for this ticket or an earlier one.
    pub(super) fn wake_through(&self, ticket: Ticket) {
        let mut queue = self.queue.lock();
        let later = queue.sleepers.split_off(&SleeperId { ticket, serial: u64::MAX });
        let ready = std::mem::replace(&mut queue.sleepers, later);
        drop(queue);
        for sleeper in ready.into_values() {
            shield::wake(sleeper.waker);
        }
    }
}
