//! Letting a call in only when there is room for what it writes, in memory and on the disk.

use std::sync::atomic::Ordering;

use super::Shared;
use crate::error::{Error, Result, error};
use crate::store::{Change, Room, Ticket};
use crate::wait::Wait;

/// Work that frees room may use one part in this many of the least reserve.
const CLEANING_PART_OF_RESERVE: u64 = 8;

impl Shared {
    pub(super) async fn admit(&self, new_bytes: u64) -> Result<Option<Room>> {
        self.wait_for_backlog(new_bytes).await?;
        // Calls that only receive, settle or delete are never refused.
        if new_bytes == 0 {
            return Ok(None);
        }
        let room = Room::new(&self.set_aside, new_bytes);
        if self.is_covered() || self.run_on_loader(|loading| loading.shared.cover()).await? {
            return Ok(Some(room));
        }
        // A checkpoint leaves less to cover, and may leave garbage.
        self.checkpoint_all().await?;
        let is_covered = self.run_on_loader(|loading| loading.shared.reclaim_to_cover()).await?;
        if is_covered { Ok(Some(room)) } else { Err(disk_is_full()) }
    }

    /// On a full disk it leaves the loader alone, so that even a caller who cannot wait is answered.
    pub(super) async fn admit_cleaning(&self, new_bytes: u64) -> Result<Room> {
        self.wait_for_backlog(0).await?;
        let room = Room::new(&self.set_aside, new_bytes);
        let allowance = self.sizes.least_reserve / CLEANING_PART_OF_RESERVE;
        let is_allowed = || self.volume.reserve.len() + allowance >= self.needed_reserve();
        if !is_allowed() && !self.volume.reserve.is_short() {
            self.run_on_loader(|loading| loading.shared.cover()).await?;
        }
        if !is_allowed() {
            self.checkpoint_all().await?;
        }
        if is_allowed() { Ok(room) } else { Err(disk_is_full()) }
    }

    /// A call waits for one checkpoint at most, so that busier callers cannot keep it out.
    async fn wait_for_backlog(&self, new_bytes: u64) -> Result<()> {
        self.check_running()?;
        if self.backlog_ahead_of(new_bytes) >= self.sizes.backlog {
            self.checkpoint_through(self.checkpointed.reached() + 1).await?;
        }
        Ok(())
    }

    /// Blocks while the backlog is at its limit. The caller may be inside an atomic commit.
    pub(super) fn wait_for_room(&self) {
        if self.backlog() >= self.sizes.backlog {
            let last_ready = self.inbox.lock().queue.last_ready();
            let next = self.checkpointed.reached() + 1;
            // A store that has failed says so at the next commit.
            let _ = self.checkpoint_through(next.min(last_ready)).wait();
        }
    }

    pub(super) fn backlog(&self) -> u64 {
        self.backlog.load(Ordering::SeqCst)
    }

    /// Deletions hold up only the calls that may add to them, so that a purge stalls no sender.
    fn backlog_ahead_of(&self, new_bytes: u64) -> u64 {
        match new_bytes {
            0 => self.backlog(),
            _ => self.backlog().saturating_sub(self.deletion_backlog.load(Ordering::SeqCst)),
        }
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
        let mut inbox = self.inbox.lock();
        inbox.awaited_ticket = inbox.awaited_ticket.max(ticket);
        self.work.notify_one();
    }
}

/// The size of those changes that delete a record.
pub(super) fn deletion_bytes(changes: &[Change]) -> u64 {
    let deletions = changes.iter().filter(|change| matches!(change, Change::Delete(_)));
    deletions.map(Change::size).sum::<usize>() as u64
}

fn disk_is_full() -> Error {
    error!(
        QuotaExceeded,
        "the namespace's disk is full. Receive or delete messages, or free some of the disk"
    )
}
