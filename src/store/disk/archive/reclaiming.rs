//! Giving room back: removing packs, emptying those that are mostly garbage, and shrinking the table.

use std::sync::Arc;

use super::Archive;
use super::packs::Pack;
use super::records::pack_key;
use crate::blob::{Blob, Extent};
use crate::error::Result;
use crate::shield::report;
use crate::store::disk::volume::names;

/// The table's file is shrunk once it is this many times as long as its values. Its keys, its half
/// empty pages and its way of doubling account for less.
const MOST_TABLE_SLACK: u64 = 8;
/// The garbage that is never worth a copy while the disk has room.
const TOLERATED_PACKS: u64 = 4;

#[derive(Clone, Copy)]
pub(in crate::store::disk) enum Garbage {
    /// A queue's oldest pack is soon all garbage by itself, so some is left while there is room.
    Tolerated,
    /// A send would be refused for lack of room.
    Unwanted,
}

/// A live extent of a pack that is being emptied.
struct Survivor {
    blob: Arc<Blob>,
    extent: Extent,
    bytes: Vec<u8>,
}

impl Archive {
    /// Counts the bytes of the blobs that have died as garbage, and tells whether there were any.
    pub(in crate::store::disk) fn release_dead_blobs(&mut self) -> bool {
        let dead = self.blobs.take_dead();
        for blob in &dead {
            self.packs.release(blob);
        }
        !dead.is_empty()
    }

    /// What the next `reclaim_packs` would copy, given the room. It is about two packs at most, so
    /// that the next checkpoint does not wait long.
    pub(in crate::store::disk) fn bytes_worth_copying(&self, policy: Garbage) -> u64 {
        let mut bytes = 0;
        for (_, pack) in self.packs_worth_emptying(policy) {
            if bytes < 2 * self.sizes.pack {
                bytes += pack.live;
            }
        }
        bytes
    }

    /// Removes some packs, and tells whether it did. It copies no more than `may_copy` bytes.
    pub(in crate::store::disk) fn reclaim_packs(
        &mut self,
        policy: Garbage,
        mut may_copy: u64,
    ) -> Result<bool> {
        let mut affordable = Vec::new();
        for (number, pack) in self.packs_worth_emptying(policy) {
            let Some(left) = may_copy.checked_sub(pack.live) else { break };
            may_copy = left;
            affordable.push(number);
        }
        let mut doomed = Vec::new();
        let mut survivors = Vec::new();
        for number in affordable {
            if let Some(found) = self.read_survivors(number) {
                doomed.push(number);
                survivors.extend(found);
            }
        }
        self.reader.rest();
        if doomed.is_empty() {
            return Ok(false);
        }
        self.replace_packs(&doomed, survivors)?;
        Ok(true)
    }

    /// Every pack that is all garbage, and the poorest of the others while there is too much of it.
    fn packs_worth_emptying(&self, policy: Garbage) -> Vec<(u32, &Pack)> {
        if self.has_snapshots() {
            return Vec::new();
        }
        let packs = &self.packs.by_number;
        let live: u64 = packs.values().map(|pack| pack.live).sum();
        let mut garbage: u64 = packs.values().map(|pack| pack.garbage()).sum();
        let tolerated = match policy {
            Garbage::Tolerated => (TOLERATED_PACKS * self.sizes.pack).max(live / 2),
            Garbage::Unwanted => 0,
        };
        let is_poor = |pack: &Pack| {
            pack.live == 0 || (pack.live <= 2 * pack.garbage() && !pack.is_unreadable)
        };
        let numbered = packs.iter().map(|(&number, pack)| (number, pack));
        let mut poor: Vec<_> = numbered.filter(|(_, pack)| is_poor(pack)).collect();
        poor.sort_by_key(|(_, pack)| pack.live);
        poor.retain(|(_, pack)| {
            let is_worth_it = pack.live == 0 || garbage > tolerated;
            garbage -= pack.garbage();
            is_worth_it
        });
        poor
    }

    /// A pack's live extents, as they are, so that any damage is still noticed. `None` if the disk
    /// cannot read one, which may pass, and must not be made to last by a copy.
    fn read_survivors(&mut self, number: u32) -> Option<Vec<Survivor>> {
        let pack =
            self.packs.by_number.get_mut(&number).expect("the caller has just seen the pack");
        let mut ids = if pack.live > 0 { pack.blobs.clone() } else { Vec::new() };
        ids.sort_unstable();
        ids.dedup();
        let mut survivors = Vec::new();
        for blob in ids.into_iter().filter_map(|id| self.blobs.get(id)) {
            for extent in blob.extents().into_iter().filter(|extent| extent.pack == number) {
                match self.reader.read_extent(extent) {
                    Ok(bytes) => survivors.push(Survivor { blob: blob.clone(), extent, bytes }),
                    Err(error) => {
                        report!(warn, target: "hearthbus", %error, "a pack cannot be emptied");
                        pack.is_unreadable = true;
                        return None;
                    }
                }
            }
        }
        Some(survivors)
    }

    /// Adds the survivors to the open pack, and then removes the packs that they were in.
    fn replace_packs(&mut self, doomed: &[u32], survivors: Vec<Survivor>) -> Result<()> {
        doomed.iter().for_each(|&number| self.packs.retire(number));
        let mut moved = Vec::new();
        for Survivor { blob, extent, bytes } in survivors {
            let fill = |out: &mut Vec<u8>| out.extend_from_slice(&bytes);
            moved.push((self.packs.add(blob.id(), extent.first_item, extent.items, fill)?, blob));
        }
        let listings = self.packs.sync()?;
        let ranges: Vec<_> = doomed.iter().map(|&number| pack_key(number).and_anything()).collect();
        self.write(&ranges, listings)?;
        for (extent, blob) in moved {
            blob.place(extent);
        }
        self.reader.wait_for_siblings();
        doomed.iter().try_for_each(|&number| self.volume.remove(&names::pack(number)))
    }

    /// Shrinks the table's file if most of it is free. That takes time by what the table still holds.
    pub(in crate::store::disk) fn reclaim_table(&mut self) -> Result<()> {
        let tolerated = (MOST_TABLE_SLACK * self.value_bytes).max(self.sizes.pack);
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
