//! The one thread that writes. Each commit takes all that has been submitted, so callers that come
//! during one sync share the next.

use std::cell::Cell;
use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::header::Header;
use super::{QUEUE_BYTES, Shared, WriteQueue};
use crate::clock::Clock;
use crate::error::{Error, Result, error};
use crate::shield::{report, shielded};
use crate::store::{Change, Ticket};

thread_local!(static IS_WRITER: Cell<bool> = const { Cell::new(false) });

pub(super) fn is_this_thread() -> bool {
    IS_WRITER.get()
}

pub(super) fn run(shared: &Shared, header: Header, clock: &Clock) {
    IS_WRITER.set(true);
    match shared.write_until_closed(header, clock) {
        Ok(()) => shared.stop(error!(Closed, "the namespace is closed")),
        Err(cause) => {
            let failure = error!(Storage, "{}. Open the namespace again", cause.text());
            shared.stop(failure.clone());
            shared.tell_dependants(&failure);
        }
    }
}

impl Shared {
    fn write_until_closed(&self, mut header: Header, clock: &Clock) -> Result<()> {
        loop {
            self.wait_for_work();
            let (changes, ticket) = self.take_commit(&mut header, clock);
            let file = self.file.read();
            file.as_ref().expect("only the writer closes the file").write(changes)?;
            drop(file);
            self.committed.store(ticket, Ordering::SeqCst);
            self.wake_through(ticket);
            if header.is_closed {
                return Ok(());
            }
        }
    }

    fn wait_for_work(&self) {
        let mut queue = self.queue.lock();
        self.work.wait_while(&mut queue, |queue| queue.changes.is_empty() && !queue.is_closing);
        if let Some(interval) = self.sync_interval {
            let can_wait = |queue: &mut WriteQueue| {
                !queue.is_closing && !queue.is_urgent && queue.bytes < QUEUE_BYTES / 2
            };
            // This is real time, since a power cut does not go by the namespace's clock.
            self.work.wait_while_until(&mut queue, can_wait, Instant::now() + interval);
        }
    }

    /// Takes every queued change, adds the header as it is now, and gives the last write's ticket.
    fn take_commit(&self, header: &mut Header, clock: &Clock) -> (Vec<Change>, Ticket) {
        let _between_atomic_commits = self.atomic_commits.write();
        let mut queue = self.queue.lock();
        let mut changes = std::mem::take(&mut queue.changes);
        queue.bytes = 0;
        queue.is_urgent = false;
        header.is_closed = queue.is_closing;
        header.time = clock.time();
        changes.push(header.change());
        (changes, self.submitted.load(Ordering::SeqCst))
    }

    /// Answers every waiting and later call with `end`.
    fn stop(&self, end: Error) {
        let _ = self.end.set(end);
        if let Some(file) = self.file.write().take() {
            // Either all was synced, or the failure is being reported.
            let _ = file.close();
        }
        self.queue.lock().changes = Vec::new();
        self.wake_through(Ticket::MAX);
    }

    fn tell_dependants(&self, error: &Error) {
        report!(error, target: "hearthbus", %error, "the namespace has stopped");
        let dependants = std::mem::take(&mut self.queue.lock().dependants);
        for dependant in dependants.iter().filter_map(Weak::upgrade) {
            shielded(|| dependant.fail(error.clone()));
        }
    }
}
