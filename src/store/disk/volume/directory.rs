//! A real directory, locked against other processes and namespaces.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

use super::drive::{Drive, DriveFile};
use super::names::{LOCK, TABLE, is_ours};
use crate::error::{Error, Result, ensure, error};
use crate::store::disk::failure;

/// What the lock file holds once the directory has data.
const MARK: &[u8] = b"hearthbus\n";
/// The root of a volume has this.
const LOST_AND_FOUND: &str = "lost+found";

/// A namespace that was just dropped may need a moment to let go of the lock.
const LOCK_ATTEMPTS: usize = 20;
const LOCK_RETRY_PAUSE: Duration = Duration::from_millis(10);

pub(crate) struct Directory {
    path: PathBuf,
    lock_file: File,
    /// Whether the lock file had its mark when it was locked.
    was_marked: bool,
}

struct DirectoryFile {
    file: File,
    /// Held from a seek until the read or write that it is for has ended.
    cursor: Mutex<()>,
}

impl Directory {
    /// Creates the directory if it is missing. Refuses one that holds only someone else's files.
    pub(crate) fn open(path: &Path) -> Result<Directory> {
        let is_new = !path.exists();
        fs::create_dir_all(path).map_err(unusable)?;
        if is_new {
            sync_directory(&path.join("..")).map_err(unusable)?;
        }
        check_is_ours(path)?;
        let lock_file = lock(&path.join(LOCK))?;
        let was_marked = lock_file.metadata().map_err(unusable)?.len() > 0;
        Ok(Directory { path: path.to_owned(), lock_file, was_marked })
    }

    /// Like `open`, for a directory that must be missing or empty.
    pub(crate) fn open_empty(path: &Path) -> Result<Directory> {
        if path.exists() {
            let names = names_in(path).map_err(unusable)?;
            if let Some(name) = names.iter().find(|name| *name != LOST_AND_FOUND) {
                return Err(error!(Storage, "it holds {name:?}; choose a new or empty one"));
            }
        }
        Directory::open(path)
    }

    fn open_file(&self, name: &str, options: &OpenOptions) -> io::Result<Box<dyn DriveFile>> {
        let file = options.open(self.path.join(name))?;
        Ok(Box::new(DirectoryFile { file, cursor: Mutex::new(()) }))
    }
}

impl Drive for Directory {
    fn names(&self) -> io::Result<Vec<String>> {
        names_in(&self.path)
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DriveFile>> {
        self.open_file(name, File::options().read(true).write(true))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DriveFile>> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(true);
        // The files hold messages, and may hold keys.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        self.open_file(name, &options)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync_names(&self) -> io::Result<()> {
        sync_directory(&self.path)
    }

    fn is_marked(&self) -> bool {
        self.was_marked
    }

    fn mark(&self) -> io::Result<()> {
        if !self.was_marked {
            (&self.lock_file).write_all(MARK)?;
            self.lock_file.sync_all()?;
        }
        Ok(())
    }

    fn release(&self) {
        // If this fails, the lock goes when the file is closed.
        let _ = self.lock_file.unlock();
    }
}

impl DriveFile for DirectoryFile {
    fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let _cursor = self.cursor.lock();
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).read_exact(out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let _cursor = self.cursor.lock();
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).write_all(bytes)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.file.set_len(len)
    }

    fn allocate(&self, len: u64) -> io::Result<()> {
        match fs4::FileExt::allocate(&self.file, len) {
            // A file system that cannot set room aside must still take sends.
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => self.file.set_len(len),
            result => result,
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

fn unusable(cause: io::Error) -> Error {
    failure("use it", cause)
}

fn names_in(directory: &Path) -> io::Result<Vec<String>> {
    let name_of = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    fs::read_dir(directory)?.map(|entry| entry.map(name_of)).collect()
}

fn check_is_ours(directory: &Path) -> Result<()> {
    let names = names_in(directory).map_err(unusable)?;
    if names.iter().any(|name| name == TABLE) {
        return Ok(());
    }
    for name in names {
        ensure!(
            is_ours(&name) || name == LOST_AND_FOUND,
            Storage,
            "it holds {name:?} and no {TABLE}, so it is not a hearthbus directory; choose an empty \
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

/// Windows cannot open a directory, and keeps its entries safe by itself.
fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
