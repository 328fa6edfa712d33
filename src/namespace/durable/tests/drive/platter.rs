//! The simulated drive's state: its files, their names, its room and its remaining life.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use super::file::{BLOCK_BYTES, File};
use crate::random::Random;

/// An index into the platter's files. A file that is open outlives its name.
pub(super) type FileId = usize;

#[derive(Clone, Default)]
pub(super) struct Platter {
    pub(super) files: Vec<File>,
    pub(super) names: BTreeMap<String, FileId>,
    synced_names: BTreeMap<String, FileId>,
    unsynced_namings: Vec<Naming>,
    pub(super) is_marked: bool,
    /// Whatever changes the drive fails once this many more changes have been made.
    pub(super) operations_left: Option<usize>,
    /// The named files cannot take more bytes than this.
    pub(super) capacity: Option<usize>,
    /// This many of the next reads of packs fail.
    pub(super) failing_reads: usize,
    /// This many of the next creations find that the process has too many open files.
    pub(super) failing_creations: usize,
}

/// A creation, a removal or a renaming, which a power cut keeps whole or not at all.
#[derive(Clone)]
pub(super) struct Naming {
    pub(super) removed: Option<String>,
    pub(super) added: Option<(String, FileId)>,
}

impl Naming {
    fn apply_to(&self, names: &mut BTreeMap<String, FileId>) {
        if let Some(name) = &self.removed {
            names.remove(name);
        }
        names.extend(self.added.clone());
    }
}

impl Platter {
    pub(super) fn count_operation(&mut self) -> io::Result<()> {
        match &mut self.operations_left {
            Some(0) => return Err(io::Error::other("the drive has failed")),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }

    pub(super) fn find(&self, name: &str) -> io::Result<FileId> {
        self.names.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
    }

    pub(super) fn add(&mut self, name: &str, file: File) -> FileId {
        let id = self.files.len();
        self.files.push(file);
        self.name(Naming { removed: None, added: Some((name.to_owned(), id)) });
        id
    }

    pub(super) fn name(&mut self, naming: Naming) {
        naming.apply_to(&mut self.names);
        self.unsynced_namings.push(naming);
    }

    pub(super) fn sync_names(&mut self) {
        self.synced_names.clone_from(&self.names);
        self.unsynced_namings.clear();
    }

    pub(super) fn used_bytes(&self) -> usize {
        self.names.values().map(|&id| self.files[id].blocks.len() * BLOCK_BYTES).sum()
    }

    pub(super) fn take_room(&mut self, id: FileId, blocks: Range<usize>) -> io::Result<()> {
        let known = self.files[id].blocks.range(blocks.clone()).count();
        let new_bytes = (blocks.len() - known) * BLOCK_BYTES;
        let exceeds = |capacity| new_bytes > 0 && self.used_bytes() + new_bytes > capacity;
        if self.capacity.is_some_and(exceeds) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.files[id].blocks.extend(blocks);
        Ok(())
    }

    pub(super) fn after_power_cut(&self, random: &mut Random) -> Platter {
        let mut names = self.synced_names.clone();
        for naming in &self.unsynced_namings {
            if random.below(2) == 0 {
                naming.apply_to(&mut names);
            }
        }
        let mut platter = Platter { is_marked: self.is_marked, ..Platter::default() };
        for (name, id) in names {
            platter.add(&name, self.files[id].after_power_cut(random));
        }
        platter.sync_names();
        platter
    }
}
