//! A directory in memory that can stall, fail, fill up and lose its power.

mod file;
mod platter;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use file::{Edit, File, blocks_of};
use parking_lot::Mutex;
use platter::{FileId, Naming, Platter};

use crate::random::Random;
use crate::store::disk::volume::{Drive, DriveFile, names};

const EMFILE: i32 = 24;

/// Clones share the drive.
#[derive(Clone, Default)]
pub(super) struct SimulatedDrive {
    platter: Arc<Mutex<Platter>>,
    /// A sync waits while this is locked.
    brake: Arc<Mutex<()>>,
    traffic: Arc<Mutex<Vec<Access>>>,
}

/// One use of a file.
pub(super) struct Access {
    pub(super) kind: AccessKind,
    pub(super) file: String,
    pub(super) bytes: usize,
    pub(super) thread: std::thread::ThreadId,
}

pub(super) fn is_pack(name: &str) -> bool {
    names::pack_number(name).is_some()
}

impl Access {
    pub(super) fn is_read_of_a_pack(&self) -> bool {
        self.kind == AccessKind::Read && is_pack(&self.file)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Read,
    Write,
    Sync,
}

struct OpenFile {
    drive: SimulatedDrive,
    id: FileId,
    name: String,
}

impl SimulatedDrive {
    fn on(platter: Platter) -> SimulatedDrive {
        SimulatedDrive { platter: Arc::new(Mutex::new(platter)), ..SimulatedDrive::default() }
    }

    pub(super) fn holding(files: BTreeMap<String, Vec<u8>>) -> SimulatedDrive {
        let mut platter = Platter::default();
        platter.is_marked = true;
        for (name, bytes) in files {
            platter.add(&name, File::holding(bytes));
        }
        platter.sync_names();
        SimulatedDrive::on(platter)
    }

    pub(super) fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let platter = self.platter.lock();
        platter
            .names
            .iter()
            .map(|(name, &id)| (name.clone(), platter.files[id].cached.clone()))
            .collect()
    }

    /// Lets this many more changes and syncs succeed, and fails all that follow.
    pub(super) fn fail_after(&self, operations: usize) {
        self.platter.lock().operations_left = Some(operations);
    }

    pub(super) fn fail_next_reads_of_packs(&self, count: usize) {
        self.platter.lock().failing_reads = count;
    }

    pub(super) fn lack_descriptors_for_next_creations(&self, count: usize) {
        self.platter.lock().failing_creations = count;
    }

    /// Lets the files grow by no more than this many bytes in all.
    pub(super) fn leave_room(&self, bytes: usize) {
        let mut platter = self.platter.lock();
        platter.capacity = Some(platter.used_bytes() + bytes);
    }

    /// Runs `work`, during which no sync of a file can finish.
    pub(super) fn while_stalled<T>(&self, work: impl FnOnce() -> T) -> T {
        let _brake = self.brake.lock();
        work()
    }

    /// The uses of its files since this was last called.
    pub(super) fn take_traffic(&self) -> Vec<Access> {
        std::mem::take(&mut self.traffic.lock())
    }

    /// A new drive as the next process would find this one. What is unsynced is still at risk.
    pub(super) fn after_kill(&self) -> SimulatedDrive {
        let mut platter = self.platter.lock().clone();
        platter.operations_left = None;
        SimulatedDrive::on(platter)
    }

    /// A new drive with what is synced, and any choice of the rest.
    pub(super) fn after_power_cut(&self, random: &mut Random) -> SimulatedDrive {
        SimulatedDrive::on(self.platter.lock().after_power_cut(random))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Platter) -> io::Result<T>) -> io::Result<T> {
        let mut platter = self.platter.lock();
        platter.count_operation()?;
        change(&mut platter)
    }

    fn handle(&self, id: FileId, name: &str) -> Box<dyn DriveFile> {
        Box::new(OpenFile { drive: self.clone(), id, name: name.to_owned() })
    }
}

impl Drive for SimulatedDrive {
    fn names(&self) -> io::Result<Vec<String>> {
        Ok(self.platter.lock().names.keys().cloned().collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DriveFile>> {
        Ok(self.handle(self.platter.lock().find(name)?, name))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DriveFile>> {
        let id = self.change(|platter| {
            if let Some(left) = platter.failing_creations.checked_sub(1) {
                platter.failing_creations = left;
                return Err(io::Error::from_raw_os_error(EMFILE));
            }
            let Ok(id) = platter.find(name) else { return Ok(platter.add(name, File::default())) };
            platter.files[id].edit(Edit::Resize(0));
            Ok(id)
        })?;
        Ok(self.handle(id, name))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|platter| {
            let added = Some((to.to_owned(), platter.find(from)?));
            platter.name(Naming { removed: Some(from.to_owned()), added });
            Ok(())
        })
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|platter| {
            platter.find(name)?;
            platter.name(Naming { removed: Some(name.to_owned()), added: None });
            Ok(())
        })
    }

    fn sync_names(&self) -> io::Result<()> {
        self.change(|platter| {
            platter.sync_names();
            Ok(())
        })
    }

    fn is_marked(&self) -> bool {
        self.platter.lock().is_marked
    }

    fn mark(&self) -> io::Result<()> {
        self.change(|platter| {
            platter.is_marked = true;
            Ok(())
        })
    }

    fn release(&self) {}
}

impl OpenFile {
    fn note(&self, kind: AccessKind, bytes: usize) {
        let thread = std::thread::current().id();
        self.drive.traffic.lock().push(Access { kind, file: self.name.clone(), bytes, thread });
    }

    /// Makes an edit that takes room for the bytes in `filled`.
    fn edit(&self, filled: std::ops::Range<usize>, edit: Edit) -> io::Result<()> {
        self.drive.change(|platter| {
            platter.take_room(self.id, blocks_of(filled))?;
            platter.files[self.id].edit(edit);
            Ok(())
        })
    }
}

impl DriveFile for OpenFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.drive.platter.lock().files[self.id].cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.note(AccessKind::Read, out.len());
        let offset = offset as usize;
        let mut platter = self.drive.platter.lock();
        if is_pack(&self.name)
            && let Some(left) = platter.failing_reads.checked_sub(1)
        {
            platter.failing_reads = left;
            return Err(io::Error::other("the drive cannot read"));
        }
        let bytes = platter.files[self.id].cached.get(offset..offset + out.len());
        out.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.note(AccessKind::Write, bytes.len());
        let offset = offset as usize;
        self.edit(offset..offset + bytes.len(), Edit::Write { offset, bytes: bytes.to_vec() })
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.edit(0..0, Edit::Resize(len as usize))
    }

    fn allocate(&self, len: u64) -> io::Result<()> {
        self.edit(0..len as usize, Edit::Resize(len as usize))
    }

    fn sync(&self) -> io::Result<()> {
        drop(self.drive.brake.lock());
        self.note(AccessKind::Sync, 0);
        self.drive.change(|platter| {
            platter.files[self.id].sync();
            Ok(())
        })
    }
}
