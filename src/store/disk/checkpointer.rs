//! The thread that moves each generation of the log into the archive, and gives room back.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::Shared;
use super::admission::deletion_bytes;
use super::archive::Archive;
use super::log::LogFile;
use super::threads::catching;
use crate::error::Result;
use crate::store::{Change, Ticket};

/// The store is at rest once it has had no checkpoint for this long.
const REST_AFTER: Duration = Duration::from_secs(1);

/// What the writer has committed to one of the log's files.
pub(super) struct Generation {
    pub(super) changes: Vec<Change>,
    pub(super) bytes: u64,
    /// The last write that it holds.
    pub(super) ticket: Ticket,
    pub(super) log: LogFile,
    /// The store is closing.
    pub(super) is_last: bool,
}

/// What there is to do while no generation comes.
#[derive(Clone, Copy)]
enum Chore {
    ReclaimPacks,
    Rest,
    Nothing,
}

pub(super) fn run(shared: &Shared, generations: &mpsc::Receiver<Generation>) {
    if let Err(cause) = catching(|| shared.checkpoint_until_closed(generations)) {
        shared.fail(&cause);
    }
}

impl Shared {
    fn checkpoint_until_closed(&self, generations: &mpsc::Receiver<Generation>) -> Result<()> {
        let mut chore = Chore::ReclaimPacks;
        loop {
            let patience = match chore {
                Chore::ReclaimPacks => Duration::ZERO,
                Chore::Rest => REST_AFTER,
                Chore::Nothing => Duration::MAX,
            };
            chore = match (generations.recv_timeout(patience), chore) {
                (Ok(generation), _) => {
                    self.checkpoint(generation)?;
                    // One round follows every checkpoint, however busy the store is.
                    self.reclaim()?
                }
                (Err(RecvTimeoutError::Disconnected), _) => return Ok(()),
                (Err(RecvTimeoutError::Timeout), Chore::ReclaimPacks) => self.reclaim()?,
                (Err(RecvTimeoutError::Timeout), _) => self.rest()?,
            };
        }
    }

    fn checkpoint(&self, generation: Generation) -> Result<()> {
        let Generation { changes, bytes, ticket, mut log, is_last } = generation;
        let deleted = deletion_bytes(&changes);
        self.cache.keep(self.with_archive(|archive| archive.checkpoint(changes))?);
        let is_short = self.volume.reserve.is_short();
        // On a full disk the log keeps what it will need again, since others would take that room.
        let generation = if is_short { self.sizes.small_generation } else { self.sizes.generation };
        log.recycle(if is_last { 0 } else { 2 * generation.log })?;
        self.backlog.fetch_sub(bytes, Ordering::SeqCst);
        self.deletion_backlog.fetch_sub(deleted, Ordering::SeqCst);
        if is_last || is_short {
            self.reclaim_packs()?;
            self.with_archive(Archive::reclaim_table)?;
        }
        if is_last {
            self.fit_reserve()?;
        }
        self.inbox.lock().spare_log = Some(log);
        self.work.notify_one();
        self.checkpointed.reach(ticket);
        Ok(())
    }

    fn reclaim(&self) -> Result<Chore> {
        Ok(if self.reclaim_packs()? { Chore::ReclaimPacks } else { Chore::Rest })
    }

    /// Gives back the room that a busy store would soon use again.
    fn rest(&self) -> Result<Chore> {
        if self.reclaim_packs()? {
            return Ok(Chore::ReclaimPacks);
        }
        self.with_archive(Archive::reclaim_table)?;
        self.fit_reserve()?;
        let may_reclaim_later = self.with_archive(|archive| Ok(archive.may_reclaim_later()))?;
        Ok(if may_reclaim_later { Chore::Rest } else { Chore::Nothing })
    }
}
