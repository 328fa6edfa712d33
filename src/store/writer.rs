//! The one thread that writes. Each commit takes all that has been submitted, so callers that come
//! during one sync share the next.

use std::cell::Cell;
use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::header::Header;
use super::{QUEUE_BYTES, Shared};
use crate::clock::Clock;
use crate::error::error;
use crate::shield::{self, report, shielded};

thread_local!(static IS_WRITER: Cell<bool> = const { Cell::new(false) });

pub(super) fn is_this_thread() -> bool {
    IS_WRITER.get()
}

pub(super) fn run(shared: &Shared, mut header: Header, clock: &Clock) {
    IS_WRITER.set(true);
    let failure = loop {
        shared.wait_for_work();
        let whole = shared.atomic_commits.write();
        let mut state = shared.state.lock();
        let (mut changes, ticket) =
            (std::mem::take(&mut state.queue), shared.submitted.load(Ordering::SeqCst));
        (header.is_closed, header.time) = (state.is_closing, clock.time());
        (state.queued_bytes, state.is_urgent) = (0, false);
        drop((state, whole));
        changes.push(header.change());
        if let Some(Err(error)) = shared.disk.read().as_ref().map(|disk| disk.write(changes)) {
            break Some(error);
        }
        shared.committed.store(ticket, Ordering::SeqCst);
        shared.wake_through(ticket);
        if header.is_closed {
            break None;
        }
    };
    let failure =
        failure.map(|cause| error!(Storage, "{}. Open the namespace again", cause.text()));
    let closed = || error!(Closed, "the namespace is closed");
    let _ = shared.end.set(failure.clone().unwrap_or_else(closed));
    // All was synced, or else it has been reported.
    let _ = shared.disk.write().take().map(|disk| disk.close());
    shared.state.lock().queue = Vec::new();
    shared.wake_through(u64::MAX);
    if let Some(error) = failure {
        report!(error, target: "hearthbus", %error, "the namespace has stopped");
        let dependants = std::mem::take(&mut shared.state.lock().dependants);
        for dependant in dependants.iter().filter_map(Weak::upgrade) {
            shielded(|| dependant.fail(error.clone()));
        }
    }
}

impl Shared {
    fn wait_for_work(&self) {
        let mut state = self.state.lock();
        self.work.wait_while(&mut state, |own| own.queue.is_empty() && !own.is_closing);
        // Real time, since a power cut does not go by the namespace's clock.
        let Some(interval) = self.sync_interval else { return };
        let due = Instant::now() + interval;
        self.work.wait_while_until(
            &mut state,
            |own| !own.is_closing && !own.is_urgent && own.queued_bytes < QUEUE_BYTES / 2,
            due,
        );
    }

    fn wake_through(&self, ticket: u64) {
        let mut state = self.state.lock();
        let later = state.waiters.split_off(&(ticket, u64::MAX));
        let ready = std::mem::replace(&mut state.waiters, later);
        drop(state);
        ready.into_values().for_each(|sleeper| shield::wake(sleeper.waker));
    }
}
