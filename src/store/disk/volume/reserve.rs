//! A file that only takes up room, and gives it up when the disk is full.
//!
//! A send is let in only while the reserve could take all that is still to be written. So when the
//! disk fills, what was acknowledged can be stored, and receiving and deleting go on.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::drive::DriveFile;

/// The reserve is given up in small steps, since others may take what a write leaves of one.
const LEAST_SLICE_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(crate) struct Reserve {
    /// `None` in a directory that is still being made, which has nothing to lose.
    file: Mutex<Option<Box<dyn DriveFile>>>,
    /// It changes only while `file` is locked.
    len: AtomicU64,
    is_short: AtomicBool,
}

impl Reserve {
    pub(super) fn keep_in(&self, file: Box<dyn DriveFile>) -> io::Result<()> {
        self.len.store(file.len()?, Ordering::SeqCst);
        *self.file.lock() = Some(file);
        Ok(())
    }

    pub(crate) fn len(&self) -> u64 {
        self.len.load(Ordering::SeqCst)
    }

    /// Whether the disk has been full since the reserve last grew.
    pub(crate) fn is_short(&self) -> bool {
        self.is_short.load(Ordering::SeqCst)
    }

    /// Tells whether the disk had the room.
    pub(crate) fn grow_to(&self, len: u64) -> io::Result<bool> {
        let file = self.file.lock();
        if len <= self.len() {
            return Ok(true);
        }
        let Some(file) = file.as_ref() else { return Ok(false) };
        let has_grown = match file.allocate(len) {
            Ok(()) => true,
            Err(cause) if is_full(&cause) => false,
            Err(cause) => return Err(cause),
        };
        if has_grown {
            self.len.store(len, Ordering::SeqCst);
        } else {
            // A failed attempt may have taken all that was left.
            file.set_len(self.len())?;
        }
        self.is_short.store(!has_grown, Ordering::SeqCst);
        Ok(has_grown)
    }

    pub(crate) fn shrink_to(&self, len: u64) -> io::Result<()> {
        let file = self.file.lock();
        if len >= self.len() {
            return Ok(());
        }
        let Some(file) = file.as_ref() else { return Ok(()) };
        self.len.store(len, Ordering::SeqCst);
        file.set_len(len)?;
        // Some file systems reuse room only once its release is on disk.
        file.sync()
    }

    /// Runs an operation that needs about `bytes` of room, and gives up as much of the reserve as it
    /// takes.
    pub(super) fn backing<T>(
        &self,
        bytes: usize,
        mut operation: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let slice = (bytes as u64).next_multiple_of(LEAST_SLICE_BYTES).max(LEAST_SLICE_BYTES);
        loop {
            match operation() {
                Err(cause) if is_full(&cause) => {
                    self.is_short.store(true, Ordering::SeqCst);
                    if self.len() == 0 {
                        return Err(cause);
                    }
                    self.shrink_to(self.len().saturating_sub(slice))?;
                }
                result => return result,
            }
        }
    }
}

fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
