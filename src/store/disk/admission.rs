//! Letting a call in only when there is room for what it writes, in memory and on the disk.

use std::sync::atomic::Ordering;

use super::{Shared, failure};
use crate::error::{Error, Result, ensure};
use crate::store::{Change, Room, Ticket};

/// A change is written twice: to the log, and then to the archive.
const COPIES_OF_A_CHANGE: u64 = 2;
/// The table copies the pages that it changes, even to delete. The reserve allows for one in this
/// many being copied at once.
const COPIED_PART_OF_TABLE: u64 = 8;

impl Shared {
    pub(super) async fn admit(&self, new_bytes: u64) -> Result<Option<Room>> {
        self.check_running()?;
        // A call waits for one checkpoint at most, so that busier callers cannot keep it out.
        if self.backlog_ahead_of(new_bytes) >= self.sizes.backlog {
            self.checkpoint_through(self.checkpointed.reached() + 1).await?;
        }
        if new_bytes == 0 {
            // Calls that only receive, settle or delete are never refused. On a full disk they go on
            // in steps that are small enough for what is left of the reserve.
            if self.backlog() >= self.sizes.backlog_when_full && !self.is_covered().await? {
                self.checkpoint_all().await?;
            }
            return Ok(None);
        }
        let room = Room::new(&self.set_aside, new_bytes);
        if !self.is_covered().await? {
            // A checkpoint leaves less to cover, and may free room.
            self.checkpoint_all().await?;
            ensure!(
                self.is_covered().await?,
                QuotaExceeded,
                "the namespace's disk is full. Receive or delete messages, or free some of the disk"
            );
        }
        Ok(Some(room))
    }

    fn backlog(&self) -> u64 {
        self.backlog.load(Ordering::SeqCst)
    }

    /// Deletions hold up only the calls that may add to them, so that a purge stalls no sender.
    fn backlog_ahead_of(&self, new_bytes: u64) -> u64 {
        match new_bytes {
            0 => self.backlog(),
            _ => self.backlog().saturating_sub(self.deletion_backlog.load(Ordering::SeqCst)),
        }
    }

    fn needed_reserve(&self) -> u64 {
        let unstored = self.backlog() + self.set_aside.load(Ordering::SeqCst);
        let table = self.value_bytes.load(Ordering::SeqCst) / COPIED_PART_OF_TABLE;
        self.sizes.least_reserve + table + COPIES_OF_A_CHANGE * unstored
    }

    /// Whether the reserve could take all that is on its way to the disk, or can be made to.
    async fn is_covered(&self) -> Result<bool> {
        let needed = self.needed_reserve();
        if self.volume.reserve.len() >= needed {
            return Ok(true);
        }
        let reserve = self.volume.reserve.clone();
        self.run_on_loader(move |_| {
            // Growing by more than is needed spares the next calls this wait.
            let grown = reserve.grow_to(with_margin(needed));
            grown.and_then(|has_grown| Ok(has_grown || reserve.grow_to(needed)?)).map_err(unresized)
        })
        .await
    }

    /// Takes the first of the reserve, as far as the disk allows.
    pub(super) fn fill_reserve(&self) -> Result<()> {
        self.volume.reserve.grow_to(with_margin(self.needed_reserve())).map_err(unresized)?;
        Ok(())
    }

    pub(super) fn trim_reserve(&self) -> Result<()> {
        self.volume.reserve.shrink_to(with_margin(self.needed_reserve())).map_err(unresized)
    }

    /// Waits until the archive has all that was submitted so far.
    pub(super) async fn checkpoint_all(&self) -> Result<()> {
        self.checkpoint_through(self.submitted.load(Ordering::SeqCst)).await
    }

    async fn checkpoint_through(&self, ticket: Ticket) -> Result<()> {
        // The backlog that the caller saw may have been stored since, and no later write may come.
        let ticket = ticket.min(self.submitted.load(Ordering::SeqCst));
        self.hurry(ticket);
        self.checkpointed.wait_for(ticket, &self.clock).await
    }

    /// Has the writer commit that write and start its checkpoint, without waiting for their time.
    pub(super) fn hurry(&self, ticket: Ticket) {
        let mut queue = self.queue.lock();
        queue.awaited_ticket = queue.awaited_ticket.max(ticket);
        self.work.notify_one();
    }
}

/// The size of those changes that delete a record.
pub(super) fn deletion_bytes(changes: &[Change]) -> u64 {
    let deletions = changes.iter().filter(|change| matches!(change, Change::Delete(_)));
    deletions.map(Change::size).sum::<usize>() as u64
}

fn with_margin(bytes: u64) -> u64 {
    bytes + bytes / 2
}

fn unresized(cause: std::io::Error) -> Error {
    failure("resize its reserve", cause)
}
