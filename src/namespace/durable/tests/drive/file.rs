//! One file of the simulated drive: what reads see, and what a power cut may leave.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::random::Random;

/// A power cut leaves each sector either wholly written or as it was.
const SECTOR_BYTES: usize = 512;
/// A file takes room in blocks, and only for those that were written or allocated.
pub(super) const BLOCK_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct File {
    /// What reads see.
    pub(super) cached: Vec<u8>,
    /// What a power cut is sure to leave.
    synced: Vec<u8>,
    unsynced: Vec<Edit>,
    pub(super) blocks: BTreeSet<usize>,
}

#[derive(Clone)]
pub(super) enum Edit {
    Write { offset: usize, bytes: Vec<u8> },
    Resize(usize),
}

impl Edit {
    fn apply_to(&self, file: &mut Vec<u8>) {
        match self {
            Edit::Write { offset, bytes } => write(file, *offset, bytes),
            Edit::Resize(len) => file.resize(*len, 0),
        }
    }
}

fn write(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    let end = offset + bytes.len();
    file.resize(file.len().max(end), 0);
    file[offset..end].copy_from_slice(bytes);
}

pub(super) fn blocks_of(bytes: Range<usize>) -> Range<usize> {
    bytes.start / BLOCK_BYTES..bytes.end.div_ceil(BLOCK_BYTES)
}

impl File {
    pub(super) fn holding(bytes: Vec<u8>) -> File {
        let blocks = blocks_of(0..bytes.len()).collect();
        File { cached: bytes.clone(), synced: bytes, unsynced: Vec::new(), blocks }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        edit.apply_to(&mut self.cached);
        self.blocks.split_off(&self.cached.len().div_ceil(BLOCK_BYTES));
        self.unsynced.push(edit);
    }

    pub(super) fn sync(&mut self) {
        for edit in self.unsynced.drain(..) {
            edit.apply_to(&mut self.synced);
        }
    }

    /// What is synced, and any choice of the sectors and lengths since. So a write may be lost, be
    /// torn, or survive when an earlier one does not.
    pub(super) fn after_power_cut(&self, random: &mut Random) -> File {
        let mut kept = self.synced.clone();
        // From none to all four quarters survive.
        let surviving_quarters = random.below(5);
        let mut survives = || random.below(4) < surviving_quarters;
        for edit in &self.unsynced {
            match edit {
                Edit::Resize(_) if survives() => edit.apply_to(&mut kept),
                Edit::Resize(_) => {}
                Edit::Write { offset, bytes } => {
                    let to_boundary = offset.next_multiple_of(SECTOR_BYTES) - offset;
                    let (first, rest) = bytes.split_at(to_boundary.min(bytes.len()));
                    let mut start = *offset;
                    for part in [first].into_iter().chain(rest.chunks(SECTOR_BYTES)) {
                        if survives() {
                            write(&mut kept, start, part);
                        }
                        start += part.len();
                    }
                }
            }
        }
        File::holding(kept)
    }
}
