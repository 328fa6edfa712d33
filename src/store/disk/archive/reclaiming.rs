//! Giving room back: removing packs, emptying those that are mostly garbage, and shrinking the table.

use std::sync::Arc;

use super::Archive;
use super::records::pack_key;
use crate::blob::{Blob, Extent};
use crate::error::Result;
use crate::store::disk::volume::names;

/// The table's file is shrunk once it is this many times as long as its values. Its keys, its half
/// empty pages and its way of doubling account for less.
const MOST_TABLE_SLACK: u64 = 8;

impl Archive {
    /// Counts the bytes of the blobs that have died as garbage, and tells whether there were any.
    pub(in crate::store::disk) fn release_dead_blobs(&mut self) -> bool {
        let dead = self.blobs.take_dead();
        for blob in &dead {
            self.packs.release(blob);
        }
        !dead.is_empty()
    }

    /// Removes some packs, and tells whether it did. It copies no more than about one pack's worth,
    /// so that the next checkpoint does not wait long.
    pub(in crate::store::disk) fn reclaim_packs(&mut self) -> Result<bool> {
        let doomed = self.choose_packs();
        if doomed.is_empty() || self.has_snapshots() {
            return Ok(false);
        }
        let retired: Vec<_> = doomed.iter().map(|&number| self.packs.retire(number)).collect();
        let mut moved = Vec::new();
        for (&number, pack) in doomed.iter().zip(retired).filter(|(_, pack)| pack.live > 0) {
            self.copy_out(number, pack.blobs, &mut moved)?;
        }
        let listings = self.packs.sync()?;
        let ranges: Vec<_> = doomed.iter().map(|&number| pack_key(number).and_anything()).collect();
        self.write(&ranges, listings)?;
        for (blob, extent) in moved {
            blob.place(extent);
        }
        self.reader.rest();
        self.reader.wait_for_siblings();
        for number in doomed {
            self.volume.remove(&names::pack(number))?;
        }
        Ok(true)
    }

    /// Every pack that is all garbage, and the poorest of the others while there is too much of it.
    /// A queue's oldest pack is soon all garbage by itself, so some is always tolerated.
    fn choose_packs(&self) -> Vec<u32> {
        let packs = &self.packs.by_number;
        let live: u64 = packs.values().map(|pack| pack.live).sum();
        let mut garbage: u64 = packs.values().map(|pack| pack.garbage()).sum();
        let reserve = &self.volume.reserve;
        let (tolerated, mut may_copy) = if reserve.is_short() {
            (0, reserve.len() / 2)
        } else {
            ((2 * self.sizes.pack).max(live / 2), 2 * self.sizes.pack)
        };
        let mut poor: Vec<_> =
            packs.iter().filter(|(_, pack)| pack.live <= 2 * pack.garbage()).collect();
        poor.sort_by_key(|(_, pack)| pack.live);
        let mut doomed = Vec::new();
        for (&number, pack) in poor {
            // A pack may be far over its length, if it ends in a large body.
            let may_exceed = !reserve.is_short() && may_copy > 0;
            let is_affordable = pack.live <= may_copy || may_exceed;
            if pack.live > 0 && (garbage <= tolerated || !is_affordable) {
                break;
            }
            garbage -= pack.garbage();
            may_copy = may_copy.saturating_sub(pack.live);
            doomed.push(number);
        }
        doomed
    }

    /// Copies a pack's live extents to the open pack as they are, so any damage is still noticed.
    fn copy_out(
        &mut self,
        number: u32,
        mut ids: Vec<u64>,
        moved: &mut Vec<(Arc<Blob>, Extent)>,
    ) -> Result<()> {
        ids.sort_unstable();
        ids.dedup();
        for blob in ids.into_iter().filter_map(|id| self.blobs.get(id)) {
            for old in blob.extents().into_iter().filter(|extent| extent.pack == number) {
                let bytes = self.reader.read_extent(old)?;
                let fill = |out: &mut Vec<u8>| out.extend_from_slice(&bytes);
                let new = self.packs.add(blob.id(), old.first_item, old.items, fill)?;
                moved.push((blob.clone(), new));
            }
        }
        Ok(())
    }

    /// Shrinks the table's file if most of it is free. That takes time by what the table still holds.
    pub(in crate::store::disk) fn reclaim_table(&mut self) -> Result<()> {
        let tolerated = (MOST_TABLE_SLACK * self.value_bytes).max(self.sizes.least_reserve);
        if self.table.file_len()? > tolerated && !self.has_snapshots() {
            self.table.compact()?;
        }
        Ok(())
    }

    /// Whether a later attempt may reclaim more, even if nothing is written meanwhile.
    pub(in crate::store::disk) fn may_reclaim_later(&self) -> bool {
        self.blobs.has_suspects() || self.has_snapshots()
    }
}
