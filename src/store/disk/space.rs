//! Keeping the reserve large enough for all that is on its way to the disk, and finding room for it.
//!
//! The backlog is *covered* while the reserve could take it. All of this blocks on the disk, and so
//! runs on the store's own threads.

use std::sync::atomic::Ordering;

use super::archive::Garbage;
use super::sizes::GenerationSize;
use super::{Shared, failure};
use crate::error::{Error, Result};
use crate::store::Room;

/// A change is written twice: to the log, and then to the archive.
const COPIES_OF_A_CHANGE: u64 = 2;

impl Shared {
    /// The reserve that is needed when nothing is on its way.
    fn resting_reserve(&self) -> u64 {
        self.sizes.least_reserve + self.table_growth.load(Ordering::SeqCst)
    }

    pub(super) fn needed_reserve(&self) -> u64 {
        let unstored = self.backlog() + self.set_aside.load(Ordering::SeqCst);
        self.resting_reserve() + COPIES_OF_A_CHANGE * unstored
    }

    /// Growing by more than is needed spares the next calls the wait.
    fn ample_reserve(&self) -> u64 {
        let needed = self.needed_reserve();
        needed + (needed / 4).min(COPIES_OF_A_CHANGE * self.sizes.generation.changes)
    }

    pub(super) fn is_covered(&self) -> bool {
        self.volume.reserve.len() >= self.needed_reserve()
    }

    /// The backlog is not covered, and the disk has been found full.
    pub(super) fn is_out_of_room(&self) -> bool {
        self.volume.reserve.is_short() && !self.is_covered()
    }

    pub(super) fn generation_size(&self) -> GenerationSize {
        if self.is_out_of_room() { self.sizes.small_generation } else { self.sizes.generation }
    }

    /// Grows the reserve if it must, and tells whether the backlog is then covered.
    pub(super) fn cover(&self) -> Result<bool> {
        Ok(self.is_covered()
            || self.grow_reserve_to(self.ample_reserve())?
            || self.grow_reserve_to(self.needed_reserve())?)
    }

    /// Like `cover`, unless the last attempt found the disk full.
    pub(super) fn try_to_cover(&self) -> Result<()> {
        if !self.volume.reserve.is_short() {
            self.cover()?;
        }
        Ok(())
    }

    /// Like `cover`, and gives back as much of the packs' garbage as that takes.
    pub(super) fn reclaim_to_cover(&self) -> Result<bool> {
        while !self.cover()? {
            if !self.reclaim_packs_with(Garbage::Unwanted).inspect_err(|cause| self.fail(cause))? {
                // The checkpointer may have done the work meanwhile.
                return self.cover();
            }
        }
        Ok(true)
    }

    /// Removes some packs, and tells whether it did. On a full disk it copies nothing, since whoever
    /// else is writing there may take the room that the reserve gives up.
    pub(super) fn reclaim_packs(&self) -> Result<bool> {
        self.reclaim_packs_with(Garbage::Tolerated)
    }

    fn reclaim_packs_with(&self, policy: Garbage) -> Result<bool> {
        let has_any_died = self.with_archive(|archive| Ok(archive.release_dead_blobs()))?;
        if has_any_died {
            self.cache.drop_dead();
        }
        let has_removed_any = self.with_archive(|archive| {
            let wanted = archive.bytes_worth_copying(policy);
            // A copy is written once, where a change is written twice.
            let _room = Room::new(&self.set_aside, wanted.div_ceil(COPIES_OF_A_CHANGE));
            archive.reclaim_packs(policy, self.affordable_copy(wanted, policy)?)
        })?;
        if has_removed_any {
            // Otherwise someone else may take the room that the copies had from the reserve.
            self.refill_reserve()?;
        }
        Ok(has_removed_any)
    }

    /// How many of the `wanted` bytes may be copied. Room for them must be set aside already.
    fn affordable_copy(&self, wanted: u64, policy: Garbage) -> Result<u64> {
        if wanted == 0 {
            return Ok(0);
        }
        match policy {
            Garbage::Tolerated => {
                let has_room = !self.volume.reserve.is_short() && self.cover()?;
                Ok(if has_room { wanted } else { 0 })
            }
            Garbage::Unwanted => Ok(if self.cover()? { wanted } else { self.spare_reserve() }),
        }
    }

    /// What may be copied to let a send in. The other half of the least reserve is for the log.
    fn spare_reserve(&self) -> u64 {
        let least = self.sizes.least_reserve;
        self.volume.reserve.len().min(least).saturating_sub(least / 2)
    }

    /// Takes back what the reserve has given up, as far as the disk allows.
    fn refill_reserve(&self) -> Result<()> {
        if !self.grow_reserve_to(self.resting_reserve())? {
            self.grow_reserve_to(self.sizes.least_reserve)?;
        }
        Ok(())
    }

    /// Makes the reserve as large as it should be, as far as the disk allows.
    pub(super) fn fit_reserve(&self) -> Result<()> {
        self.volume.reserve.shrink_to(self.ample_reserve()).map_err(unresized)?;
        if !self.grow_reserve_to(self.ample_reserve())? {
            self.refill_reserve()?;
        }
        Ok(())
    }

    fn grow_reserve_to(&self, len: u64) -> Result<bool> {
        self.volume.reserve.grow_to(len).map_err(unresized)
    }
}

fn unresized(cause: std::io::Error) -> Error {
    failure("resize its reserve", cause)
}
