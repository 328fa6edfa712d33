//! The writes that wait for the writer, in the order in which they will reach the disk.

use std::collections::VecDeque;
use std::time::Instant;

use crate::store::{Change, Ticket};

/// Changes that must go into one frame.
#[derive(Default)]
pub(super) struct Write {
    pub(super) changes: Vec<Change>,
    pub(super) bytes: u64,
    /// The last ticket that it covers.
    pub(super) ticket: Ticket,
}

#[derive(Default)]
pub(super) struct WriteQueue {
    ready: VecDeque<Write>,
    ready_bytes: u64,
    /// When the queue last stopped being empty.
    ready_since: Option<Instant>,
    /// The ticket of the last write that became ready.
    last_ready: Ticket,
    /// While any atomic commit is open, all writes are joined to this one.
    unfinished: Option<Write>,
    open_atomic_commits: usize,
}

impl Write {
    fn join(&mut self, mut later: Write) {
        if self.changes.is_empty() {
            self.changes = later.changes;
        } else {
            self.changes.append(&mut later.changes);
        }
        self.bytes += later.bytes;
        self.ticket = later.ticket;
    }
}

impl WriteQueue {
    pub(super) fn push(&mut self, write: Write) {
        if self.has_open_atomic_commit() {
            self.unfinished.get_or_insert_default().join(write);
            return;
        }
        self.ready_bytes += write.bytes;
        self.ready_since.get_or_insert_with(Instant::now);
        self.last_ready = write.ticket;
        self.ready.push_back(write);
    }

    pub(super) fn begin_atomic_commit(&mut self) {
        self.open_atomic_commits += 1;
    }

    pub(super) fn end_atomic_commit(&mut self) {
        self.open_atomic_commits -= 1;
        if self.open_atomic_commits == 0
            && let Some(write) = self.unfinished.take()
        {
            self.push(write);
        }
    }

    pub(super) fn has_open_atomic_commit(&self) -> bool {
        self.open_atomic_commits > 0
    }

    /// Takes the first writes as one, until they make up `enough_bytes`.
    pub(super) fn take(&mut self, enough_bytes: u64) -> Option<Write> {
        let mut taken = self.ready.pop_front()?;
        while taken.bytes < enough_bytes
            && let Some(next) = self.ready.pop_front()
        {
            taken.join(next);
        }
        self.ready_bytes -= taken.bytes;
        if self.ready.is_empty() {
            self.ready_since = None;
        }
        Some(taken)
    }

    pub(super) fn ready_bytes(&self) -> u64 {
        self.ready_bytes
    }

    /// `None` while nothing is ready.
    pub(super) fn ready_since(&self) -> Option<Instant> {
        self.ready_since
    }

    pub(super) fn last_ready(&self) -> Ticket {
        self.last_ready
    }
}
