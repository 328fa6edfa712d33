//! The write-ahead log, from which calls are acknowledged.
//!
//! It has two files that take turns. Each commit is one numbered *frame*. A file is filled from its
//! start with one *generation* of frames, and is written over once a checkpoint has stored them.
//! Writing over blocks that a file already has spares the file system's own journal a sync.

mod records;
mod recovery;

use records::{BLOCK_BYTES, FramePlace, put_head, put_payload};
pub(super) use recovery::recover;

use super::header::Header;
use super::volume::{Volume, VolumeFile, names};
use crate::error::Result;
use crate::store::Change;

/// No file of the log is ever shorter than this.
const LEAST_FILE_BYTES: u64 = 16 << 10;
/// A file doubles as it grows, but by no more than this, since callers wait for the growth.
const MOST_GROWTH_BYTES: u64 = 512 << 10;
/// The buffer of a frame that was larger than this is not kept for the next.
const MOST_KEPT_BUFFER_BYTES: usize = 1 << 20;

pub(super) struct LogFile {
    file: VolumeFile,
    /// Where the next frame goes.
    end: u64,
    /// A power cut would leave the file at least this long.
    len: u64,
    buffer: Vec<u8>,
}

/// Creates the files of an empty log.
pub(super) fn create(volume: &Volume) -> Result<()> {
    for name in names::LOGS {
        let file = volume.create(name)?;
        file.write(0, &[0; LEAST_FILE_BYTES as usize])?;
        file.sync()?;
    }
    Ok(())
}

impl LogFile {
    /// How much of the file its present generation has used.
    pub(super) fn used(&self) -> u64 {
        self.end
    }

    /// Writes the changes and the header as the frame that the header names, and syncs it.
    pub(super) fn commit(&mut self, changes: &[Change], header: &Header) -> Result<()> {
        let place = FramePlace { salt: header.salt, offset: self.end };
        let header_change = header.change();
        let changes = changes.iter().chain([&header_change]);
        put_payload(changes, &mut self.buffer);
        let end = self.end + self.buffer.len().next_multiple_of(BLOCK_BYTES) as u64;
        let written_end = if end < self.len { end } else { self.grow_past(end)? };
        put_head(place, header.frame, self.len, &mut self.buffer);
        self.buffer.resize((written_end - self.end) as usize, 0);
        self.file.write(self.end, &self.buffer)?;
        self.file.sync()?;
        self.end = end;
        if self.buffer.capacity() > MOST_KEPT_BUFFER_BYTES {
            self.buffer = Vec::new();
        }
        Ok(())
    }

    /// Gives the new length, up to which the caller writes zeros. The length is synced first, so
    /// that a frame can promise a file that goes on after it, and any cut is noticed.
    fn grow_past(&mut self, end: u64) -> Result<u64> {
        let len = (end + self.len.min(MOST_GROWTH_BYTES)).next_multiple_of(LEAST_FILE_BYTES);
        self.file.set_len(len)?;
        self.file.sync()?;
        self.len = len;
        Ok(len)
    }

    /// Starts the file again, and keeps at most `most_bytes` of it. A checkpoint must have stored
    /// all of its frames.
    pub(super) fn recycle(&mut self, most_bytes: u64) -> Result<()> {
        self.end = 0;
        let len = most_bytes.max(LEAST_FILE_BYTES);
        if len < self.len {
            self.file.set_len(len)?;
            self.len = len;
        }
        Ok(())
    }
}
