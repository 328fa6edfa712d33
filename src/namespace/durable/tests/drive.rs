//! A disk in memory that can stall, fail, fill up and lose its power.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use redb::BackendError;

use super::workload;
use crate::namespace::durable::reopen;
use crate::random::Random;
use crate::store::{DataFile, DiskStore, Header};
use crate::{Clock, Namespace, Result, Tier};

const NAMESPACE: &str = "shop";
/// A power cut leaves each sector either wholly written or as it was.
const SECTOR_BYTES: usize = 512;

/// A drive that holds one file. Clones share it.
#[derive(Clone, Debug, Default)]
pub(super) struct Drive {
    platter: Arc<Mutex<Platter>>,
    /// A sync waits while this is locked.
    brake: Arc<Mutex<()>>,
}

#[derive(Debug, Default)]
struct Platter {
    /// What reads see.
    cached: Vec<u8>,
    /// What a power cut is sure to leave.
    synced: Vec<u8>,
    unsynced: Vec<UnsyncedWrite>,
    /// Writes and syncs fail once this many more have been made.
    operations_left: Option<usize>,
    /// The file cannot grow beyond this many bytes.
    capacity: Option<u64>,
}

#[derive(Debug)]
struct UnsyncedWrite {
    offset: usize,
    data: Vec<u8>,
}

impl Platter {
    fn count_operation(&mut self) -> io::Result<()> {
        match &mut self.operations_left {
            Some(0) => return Err(io::Error::other("the drive has failed")),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }
}

impl redb::StorageBackend for Drive {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.platter.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.platter.lock();
        let bytes = platter.cached.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.platter.lock();
        platter.count_operation()?;
        if platter.capacity.is_some_and(|capacity| len > capacity) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        platter.cached.resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        drop(self.brake.lock());
        let platter = &mut *self.platter.lock();
        platter.count_operation()?;
        platter.synced.clone_from(&platter.cached);
        platter.unsynced.clear();
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let offset = offset as usize;
        let mut platter = self.platter.lock();
        platter.count_operation()?;
        platter.cached[offset..offset + data.len()].copy_from_slice(data);
        platter.unsynced.push(UnsyncedWrite { offset, data: data.to_vec() });
        Ok(())
    }
}

impl Drive {
    /// A drive whose namespace has the workload's entities, and is closed.
    pub(super) fn with_workload() -> Drive {
        let drive = Drive::default();
        workload::set_up(&drive.open()).unwrap();
        drive
    }

    /// Opens the namespace so that every call waits for its sync.
    pub(super) fn open(&self) -> Namespace {
        self.try_open(None).unwrap()
    }

    pub(super) fn open_with_sync_interval(&self, sync_interval: Duration) -> Namespace {
        self.try_open(Some(sync_interval)).unwrap()
    }

    pub(super) fn try_open(&self, sync_interval: Option<Duration>) -> Result<Namespace> {
        let is_blank = self.platter.lock().cached.is_empty();
        let first = is_blank.then(|| Header::new(NAMESPACE).change());
        let file = DataFile::on_backend(self.clone(), first)?;
        let store = DiskStore::on(file, NAMESPACE, sync_interval)?;
        let builder = Namespace::builder(NAMESPACE).tier(Tier::Unrestricted).clock(Clock::manual());
        reopen(builder.into_services()?, store)
    }

    /// Lets this many more writes and syncs succeed, and fails all that follow.
    pub(super) fn fail_after(&self, operations: usize) {
        self.platter.lock().operations_left = Some(operations);
    }

    /// Stops the file from growing.
    pub(super) fn fill_up(&self) {
        let mut platter = self.platter.lock();
        platter.capacity = Some(platter.cached.len() as u64);
    }

    pub(super) fn make_room(&self) {
        self.platter.lock().capacity = None;
    }

    /// Runs `work`, during which no sync can finish.
    pub(super) fn while_stalled<T>(&self, work: impl FnOnce() -> T) -> T {
        let _brake = self.brake.lock();
        work()
    }

    /// A new drive with what is synced, and any choice of the sectors that were written since.
    pub(super) fn after_power_cut(&self, random: &mut Random) -> Drive {
        let platter = self.platter.lock();
        let mut bytes = platter.synced.clone();
        let keeps_growth = random.below(2) == 0;
        if keeps_growth {
            bytes.resize(bytes.len().max(platter.cached.len()), 0);
        }
        // From none to all four quarters of the sectors survive.
        let surviving_quarters = random.below(5);
        for write in &platter.unsynced {
            for (index, sector) in write.data.chunks(SECTOR_BYTES).enumerate() {
                let start = write.offset + index * SECTOR_BYTES;
                // The sector may lie in a part of the file whose growth was lost.
                let Some(target) = bytes.get_mut(start..start + sector.len()) else { continue };
                if random.below(4) < surviving_quarters {
                    target.copy_from_slice(sector);
                }
            }
        }
        let platter = Platter { cached: bytes.clone(), synced: bytes, ..Platter::default() };
        Drive { platter: Arc::new(Mutex::new(platter)), brake: Arc::default() }
    }
}
