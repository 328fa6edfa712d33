//! All that the store asks of a file system. Tests put a simulated drive behind it.

use std::io;

/// One directory, which nobody else uses meanwhile.
pub(crate) trait Drive: Send + Sync {
    fn names(&self) -> io::Result<Vec<String>>;

    fn open(&self, name: &str) -> io::Result<Box<dyn DriveFile>>;

    /// Creates an empty file, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Box<dyn DriveFile>>;

    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes the creations, renamings and removals so far survive a power cut.
    fn sync_names(&self) -> io::Result<()>;

    /// Whether `mark` has ever been called.
    fn is_marked(&self) -> bool;

    /// Records that the directory has data, so that a loss of it is never taken for a fresh start.
    fn mark(&self) -> io::Result<()>;

    /// Lets others use the directory.
    fn release(&self);
}

pub(crate) trait DriveFile: Send + Sync {
    fn len(&self) -> io::Result<u64>;

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()>;

    /// It lengthens the file if need be.
    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    fn set_len(&self, len: u64) -> io::Result<()>;

    /// Lengthens the file, and takes the room for it from the disk now.
    fn allocate(&self, len: u64) -> io::Result<()>;

    /// Makes the file's bytes and length survive a power cut.
    fn sync(&self) -> io::Result<()>;
}
