//! A namespace's directory: which files it has, its lock, and how the data file gets into it.
//!
//! A crash at any step leaves a directory that can be opened. The data file is written as a draft
//! and renamed once it is whole. Only after that is the lock file marked, so a mark without a data
//! file means that someone has removed the data.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::failure;
use crate::error::{Error, Result, ensure, error};

const DATA: &str = "hearthbus.redb";
/// The name of the data file until it is whole.
const DRAFT: &str = "hearthbus.redb.new";
/// This file is locked while the namespace is open. It is empty until the data file exists.
const LOCK: &str = "hearthbus.lock";
/// What the lock file holds once the data file exists.
const MARK: &[u8] = b"hearthbus\n";
/// What a directory may hold before it has a data file. The root of a volume has `lost+found`.
const EXPECTED_NAMES: [&str; 4] = [DATA, DRAFT, LOCK, "lost+found"];

/// A namespace that was just dropped may need a moment to let go of the lock.
const LOCK_ATTEMPTS: usize = 20;
const LOCK_RETRY_PAUSE: Duration = Duration::from_millis(10);

/// A directory that no other process or namespace can open until this is dropped.
pub(super) struct LockedDirectory {
    path: PathBuf,
    lock_file: File,
    /// Whether the lock file had its mark when it was locked.
    was_marked: bool,
    /// Whether this opening created the directory.
    is_new: bool,
}

impl LockedDirectory {
    /// Creates the directory if it is missing. Refuses one that holds only someone else's files.
    pub(super) fn open(path: &Path) -> Result<LockedDirectory> {
        let is_new = !path.exists();
        fs::create_dir_all(path).map_err(unusable)?;
        check_is_ours(path)?;
        let lock_file = lock(&path.join(LOCK))?;
        let was_marked = lock_file.metadata().map_err(unusable)?.len() > 0;
        Ok(LockedDirectory { path: path.to_owned(), lock_file, was_marked, is_new })
    }

    pub(super) fn data_path(&self) -> PathBuf {
        self.path.join(DATA)
    }

    /// Makes the data file of a directory that has never had one. `fill` gets the path of an empty
    /// file, and must leave it whole, synced and closed.
    pub(super) fn create_data_file(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        ensure!(
            !self.was_marked,
            Storage,
            "its {DATA} is missing; restore it, or delete the directory to start afresh"
        );
        let draft = self.path.join(DRAFT);
        // The file holds messages, and may hold keys.
        create_private_file(&draft).map_err(unusable)?;
        fill(&draft)?;
        fs::rename(draft, self.data_path()).map_err(unusable)?;
        sync_directory(&self.path).map_err(unusable)?;
        if self.is_new {
            sync_directory(&self.path.join("..")).map_err(unusable)?;
        }
        Ok(())
    }

    /// Records that the directory has a data file, so that a loss of that file is noticed.
    pub(super) fn mark(&mut self) -> Result<()> {
        if !self.was_marked {
            self.lock_file.write_all(MARK).map_err(unusable)?;
            self.lock_file.sync_all().map_err(unusable)?;
        }
        Ok(())
    }
}

fn unusable(cause: io::Error) -> Error {
    failure("use it", cause)
}

fn check_is_ours(directory: &Path) -> Result<()> {
    let data_path = directory.join(DATA);
    for entry in fs::read_dir(directory).map_err(unusable)? {
        // This is asked for each entry, because another process may be creating the file just now.
        if data_path.exists() {
            break;
        }
        let name = entry.map_err(unusable)?.file_name();
        ensure!(
            EXPECTED_NAMES.iter().any(|expected| name == *expected),
            Storage,
            "it holds {name:?} and no {DATA}, so it is not a hearthbus directory; choose an empty \
             one"
        );
    }
    Ok(())
}

fn lock(path: &Path) -> Result<File> {
    let file = File::options().append(true).read(true).create(true).open(path).map_err(unusable)?;
    for _ in 0..LOCK_ATTEMPTS {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY_PAUSE),
            Err(TryLockError::Error(cause)) => return Err(failure("lock it", cause)),
        }
    }
    Err(error!(Storage, "another process or namespace has it open; close that one first"))
}

/// Creates an empty file that only its owner can read and write.
#[cfg(unix)]
fn create_private_file(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    File::create(path)?.set_permissions(fs::Permissions::from_mode(0o600))
}

/// Creates an empty file, which has the permissions that its directory gives it.
#[cfg(not(unix))]
fn create_private_file(path: &Path) -> io::Result<()> {
    File::create(path)?;
    Ok(())
}

/// Windows cannot open a directory, and keeps its entries safe by itself.
fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
