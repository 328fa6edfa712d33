//! A namespace's files. Whatever is written to them draws on the reserve when the disk is full, and
//! an error names the file.

mod directory;
mod drive;
pub(crate) mod names;
mod reserve;

use std::fmt;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use directory::Directory;
pub(crate) use drive::{Drive, DriveFile};
use reserve::Reserve;

use super::failure;
use super::threads::current_role;
use crate::error::{Error, Result, error};
use crate::shield::report;

/// A write that finds the disk full is repeated, so a long one is made in parts.
const WRITE_PART_BYTES: usize = 256 << 10;
/// `ENFILE` and `EMFILE`, on every Unix.
const NO_DESCRIPTOR_CODES: [i32; 2] = [23, 24];
const DESCRIPTOR_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Volume {
    drive: Box<dyn Drive>,
    pub(super) reserve: Arc<Reserve>,
    waits_for_descriptors: AtomicBool,
}

pub(super) struct VolumeFile {
    pub(super) name: String,
    file: Box<dyn DriveFile>,
    reserve: Arc<Reserve>,
}

impl Volume {
    pub(super) fn new(drive: Box<dyn Drive>) -> Arc<Volume> {
        Arc::new(Volume {
            drive,
            reserve: Arc::default(),
            waits_for_descriptors: AtomicBool::new(true),
        })
    }

    /// Until this is called, a full disk fails a write at once.
    pub(super) fn open_reserve(&self) -> Result<()> {
        let file = match self.drive.open(names::RESERVE) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                self.drive.create(names::RESERVE)
            }
            opened => opened,
        };
        let kept = file.and_then(|file| self.reserve.keep_in(file));
        kept.map_err(|cause| file_failure("open", names::RESERVE, cause))
    }

    pub(super) fn names(&self) -> Result<Vec<String>> {
        self.drive.names().map_err(|cause| failure("list its files", cause))
    }

    pub(super) fn open(&self, name: &str) -> Result<VolumeFile> {
        match self.with_descriptor(|| self.drive.open(name)) {
            Ok(file) => Ok(self.wrap(name, file)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(missing(name)),
            Err(cause) => Err(file_failure("open", name, cause)),
        }
    }

    pub(super) fn create(&self, name: &str) -> Result<VolumeFile> {
        let file = self.reserve.backing(0, || self.with_descriptor(|| self.drive.create(name)));
        Ok(self.wrap(name, file.map_err(|cause| file_failure("create", name, cause))?))
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.drive.rename(from, to).map_err(|cause| file_failure("rename", from, cause))
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        self.drive.remove(name).map_err(|cause| file_failure("remove", name, cause))
    }

    pub(super) fn sync_names(&self) -> Result<()> {
        self.with_descriptor(|| self.drive.sync_names()).map_err(|cause| failure("sync it", cause))
    }

    pub(super) fn is_marked(&self) -> bool {
        self.drive.is_marked()
    }

    pub(super) fn mark(&self) -> Result<()> {
        let marked = self.reserve.backing(0, || self.drive.mark());
        marked.map_err(|cause| file_failure("write", names::LOCK, cause))
    }

    pub(super) fn release(&self) {
        self.drive.release();
    }

    /// Call it at closing, which must not wait for ever.
    pub(super) fn stop_waiting_for_descriptors(&self) {
        self.waits_for_descriptors.store(false, Ordering::SeqCst);
    }

    /// Runs an operation that opens a file. A server's connections may have taken every descriptor
    /// for a while, so the store's own threads wait for one.
    fn with_descriptor<T>(&self, operation: impl Fn() -> io::Result<T>) -> io::Result<T> {
        let must_wait = |cause: &io::Error| {
            cfg!(unix)
                && cause.raw_os_error().is_some_and(|code| NO_DESCRIPTOR_CODES.contains(&code))
                && current_role().is_some()
                && self.waits_for_descriptors.load(Ordering::SeqCst)
        };
        let mut result = operation();
        if result.as_ref().is_err_and(must_wait) {
            report!(warn, target: "hearthbus", "the process has too many open files, and the disk waits");
        }
        while result.as_ref().is_err_and(must_wait) {
            std::thread::sleep(DESCRIPTOR_PAUSE);
            result = operation();
        }
        result
    }

    fn wrap(&self, name: &str, file: Box<dyn DriveFile>) -> VolumeFile {
        VolumeFile { name: name.to_owned(), file, reserve: self.reserve.clone() }
    }
}

impl VolumeFile {
    pub(super) fn len(&self) -> Result<u64> {
        self.file.len().map_err(|cause| file_failure("measure", &self.name, cause))
    }

    pub(super) fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.read_into(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read(offset, out).map_err(|cause| file_failure("read", &self.name, cause))
    }

    pub(super) fn write(&self, mut offset: u64, bytes: &[u8]) -> Result<()> {
        for part in bytes.chunks(WRITE_PART_BYTES) {
            let written = self.reserve.backing(part.len(), || self.file.write(offset, part));
            written.map_err(|cause| file_failure("write", &self.name, cause))?;
            offset += part.len() as u64;
        }
        Ok(())
    }

    pub(super) fn set_len(&self, len: u64) -> Result<()> {
        let resized = self.reserve.backing(0, || self.file.set_len(len));
        resized.map_err(|cause| file_failure("resize", &self.name, cause))
    }

    /// A failed sync is never repeated, since the system may have dropped what it could not write.
    pub(super) fn sync(&self) -> Result<()> {
        self.file.sync().map_err(|cause| file_failure("sync", &self.name, cause))
    }
}

impl fmt::Debug for VolumeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(super) fn missing(name: &str) -> Error {
    error!(Storage, "its {name} is missing; restore it, or delete the directory to start afresh")
}

fn file_failure(verb: &str, name: &str, cause: io::Error) -> Error {
    failure(&format!("{verb} {name}"), cause)
}
