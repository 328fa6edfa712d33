//! The thread that writes the log. A commit takes all that has been submitted, up to a generation,
//! so callers that come during one sync share the next.
//!
//! When the reserve cannot cover the backlog, the writer keeps to small generations and waits for
//! each checkpoint. So however much is written at once, the log needs little room.

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::checkpointer::Generation;
use super::header::Header;
use super::log::LogFile;
use super::queue::Write;
use super::sizes::GenerationSize;
use super::threads::catching;
use super::{Inbox, Shared, closed};
use crate::error::Result;
use crate::store::{Change, Ticket};

/// A change waits no longer than this for its checkpoint, so that a deletion soon frees its room.
/// It is real time, as the sync interval is, since the disk does not go by the namespace's clock.
const MOST_CHECKPOINT_DELAY: Duration = Duration::from_secs(2);
/// How long the writer stays awake after a commit. A sync takes longer than this.
const LINGER: Duration = Duration::from_micros(50);

pub(super) struct Writer {
    /// The header of the last frame.
    header: Header,
    log: LogFile,
    /// The committed changes that have not been handed to the checkpointer, and their size.
    changes: Vec<Change>,
    bytes: u64,
    /// When the first of those changes was committed.
    changed_at: Option<Instant>,
    /// The last write that was committed, and the last that was handed over.
    committed: Ticket,
    handed_over: Ticket,
    to_checkpointer: mpsc::Sender<Generation>,
}

/// What the writer does next.
enum Turn {
    Commit,
    /// Start a generation in this file, and hand over the one before it.
    Rotate(LogFile),
    Close,
}

impl Writer {
    pub(super) fn new(
        header: Header,
        log: LogFile,
        to_checkpointer: mpsc::Sender<Generation>,
    ) -> Writer {
        Writer {
            header: header.as_open(),
            log,
            changes: Vec::new(),
            bytes: 0,
            changed_at: None,
            committed: 0,
            handed_over: 0,
            to_checkpointer,
        }
    }

    /// Writes until the store is closed or fails, and then lets go of the directory.
    pub(super) fn run(mut self, shared: &Shared, checkpointer: JoinHandle<()>) {
        if let Err(cause) = catching(|| self.write_until_closed(shared)) {
            shared.fail(&cause);
        }
        // The checkpointer ends once it has done all that it was sent.
        drop(self);
        let _ = checkpointer.join();
        let archive = shared.archive.lock().take();
        if let Err(cause) = archive.map_or(Ok(()), |archive| archive.close()) {
            shared.fail(&cause);
        }
        shared.volume.release();
        shared.stop(closed());
        shared.tell_dependants_of_failure();
    }

    fn write_until_closed(&mut self, shared: &Shared) -> Result<()> {
        loop {
            match self.wait_for_turn(shared)? {
                Turn::Commit => {
                    self.commit(shared)?;
                    self.linger(shared);
                }
                Turn::Rotate(log) => self.rotate(log, shared)?,
                Turn::Close => return self.close(shared),
            }
        }
    }

    /// A caller that was just answered often writes again at once. Staying awake for that spares it
    /// the time that waking a thread takes.
    fn linger(&self, shared: &Shared) {
        let end = Instant::now() + LINGER;
        while shared.submitted.load(Ordering::Relaxed) == self.committed && Instant::now() < end {
            std::thread::yield_now();
        }
    }

    fn wait_for_turn(&self, shared: &Shared) -> Result<Turn> {
        let mut inbox = shared.inbox.lock();
        loop {
            shared.check_running()?;
            let queue = &inbox.queue;
            if inbox.is_closing && queue.ready_since().is_none() && !queue.has_open_atomic_commit()
            {
                return Ok(Turn::Close);
            }
            let now = Instant::now();
            let rotation_due = self.rotation_due(&inbox, shared, now);
            if rotation_due.is_some_and(|due| due <= now) {
                return Ok(Turn::Rotate(inbox.spare_log.take().expect("a rotation has a file")));
            }
            let commit_due = self.commit_due(&inbox, shared, now);
            match commit_due.into_iter().chain(rotation_due).min() {
                Some(due) if due <= now => return Ok(Turn::Commit),
                Some(due) => drop(shared.work.wait_until(&mut inbox, due)),
                None => shared.work.wait(&mut inbox),
            }
        }
    }

    fn has_reached(&self, size: GenerationSize) -> bool {
        self.changed_at.is_some() && (self.bytes >= size.changes || self.log.used() >= size.log)
    }

    /// `None` while there is nothing to hand over, or the checkpointer still has the other file.
    fn rotation_due(&self, inbox: &Inbox, shared: &Shared, now: Instant) -> Option<Instant> {
        inbox.spare_log.as_ref()?;
        let changed_at = self.changed_at?;
        let is_full = self.has_reached(shared.generation_size());
        let is_awaited = (self.handed_over + 1..=self.committed).contains(&inbox.awaited_ticket);
        Some(if is_full || is_awaited { now } else { changed_at + MOST_CHECKPOINT_DELAY })
    }

    /// `None` while there is nothing to commit, or no room for it until the next rotation.
    fn commit_due(&self, inbox: &Inbox, shared: &Shared, now: Instant) -> Option<Instant> {
        let ready_since = inbox.queue.ready_since()?;
        if shared.is_out_of_room() && self.has_reached(shared.sizes.small_generation) {
            return None;
        }
        let is_urgent = inbox.is_closing
            || inbox.awaited_ticket > self.committed
            || inbox.queue.ready_bytes() >= shared.sizes.generation.changes;
        Some(match shared.sync_interval {
            Some(interval) if !is_urgent => ready_since + interval,
            _ => now,
        })
    }

    /// Writes the first of the queued changes as one frame, with the header as it is now.
    fn commit(&mut self, shared: &Shared) -> Result<()> {
        // Timers and forwards write without asking for room.
        shared.try_to_cover()?;
        let mut inbox = shared.inbox.lock();
        // A store that has failed drops changes, so their tickets must not count as committed.
        shared.check_running()?;
        let nothing = || Write { ticket: self.committed, ..Write::default() };
        let mut write = inbox.queue.take(shared.generation_size().changes).unwrap_or_else(nothing);
        self.header.time = shared.clock.time();
        drop(inbox);

        self.write_frame(&write.changes)?;
        self.committed = write.ticket;
        shared.committed.reach(self.committed);
        if !write.changes.is_empty() {
            self.changed_at.get_or_insert_with(Instant::now);
        }
        self.bytes += write.bytes;
        self.changes.append(&mut write.changes);
        Ok(())
    }

    fn write_frame(&mut self, changes: &[Change]) -> Result<()> {
        self.header.frame += 1;
        self.log.commit(changes, &self.header)
    }

    /// The new file gets a frame before the old one is given up. So the log always shows how far
    /// it has come, and a table that has lost its last checkpoint is noticed.
    fn rotate(&mut self, log: LogFile, shared: &Shared) -> Result<()> {
        let generation = self.end_generation(log);
        self.commit(shared)?;
        self.hand_over(generation);
        Ok(())
    }

    fn end_generation(&mut self, next_log: LogFile) -> Generation {
        let mut changes = std::mem::take(&mut self.changes);
        changes.push(self.header.change());
        self.changed_at = None;
        self.handed_over = self.committed;
        Generation {
            changes,
            bytes: std::mem::take(&mut self.bytes),
            ticket: self.committed,
            log: std::mem::replace(&mut self.log, next_log),
            is_last: false,
        }
    }

    fn hand_over(&self, generation: Generation) {
        // A checkpointer that has gone has reported why, and the next turn sees that.
        let _ = self.to_checkpointer.send(generation);
    }

    /// Leaves nothing in the log but the header, so that the next opening reads no body.
    fn close(&mut self, shared: &Shared) -> Result<()> {
        self.header.is_closed = true;
        self.commit(shared)?;
        let mut inbox = shared.inbox.lock();
        let mut next_log = loop {
            shared.check_running()?;
            match inbox.spare_log.take() {
                Some(log) => break log,
                None => shared.work.wait(&mut inbox),
            }
        };
        drop(inbox);
        next_log.recycle(0)?;
        let generation = Generation { is_last: true, ..self.end_generation(next_log) };
        // With two frames, damage to one still leaves the proof of how far the log had come.
        self.write_frame(&[])?;
        self.write_frame(&[])?;
        self.hand_over(generation);
        Ok(())
    }
}
