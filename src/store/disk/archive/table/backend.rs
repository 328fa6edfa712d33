//! A file of the volume, as redb wants it.

use redb::{BackendError, StorageBackend};

use crate::error::Error;
use crate::store::disk::volume::VolumeFile;

impl StorageBackend for VolumeFile {
    fn len(&self) -> Result<u64, BackendError> {
        VolumeFile::len(self).map_err(for_redb)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.read_into(offset, out).map_err(for_redb)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        VolumeFile::set_len(self, len).map_err(for_redb)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.sync().map_err(for_redb)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        VolumeFile::write(self, offset, data).map_err(for_redb)
    }
}

fn for_redb(error: Error) -> BackendError {
    std::io::Error::other(error.text().to_owned()).into()
}
