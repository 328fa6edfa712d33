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

#[derive(Debug, Default)]
pub(super) struct Platter {
    /// What reads see, and what a power cut is sure to leave.
    pub(super) cached: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    /// Writes and syncs fail once this many have been made.
    pub(super) operations_left: Option<usize>,
    pub(super) capacity: Option<u64>,
    /// A sync waits while this is locked.
    pub(super) brake: Arc<Mutex<()>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Drive(pub(super) Arc<Mutex<Platter>>);

impl Platter {
    fn operate(&mut self) -> io::Result<()> {
        if self.operations_left == Some(0) {
            return Err(io::Error::other("the drive has failed"));
        }
        self.operations_left = self.operations_left.map(|left| left - 1);
        Ok(())
    }
}

impl redb::StorageBackend for Drive {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.0.lock();
        let bytes = platter.cached.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.0.lock();
        platter.operate()?;
        if platter.capacity.is_some_and(|capacity| len > capacity) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        platter.cached.resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let brake = self.0.lock().brake.clone();
        drop(brake.lock());
        let platter = &mut *self.0.lock();
        platter.operate()?;
        platter.synced.clone_from(&platter.cached);
        platter.unsynced.clear();
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut platter = self.0.lock();
        platter.operate()?;
        platter.cached[offset as usize..][..data.len()].copy_from_slice(data);
        platter.unsynced.push((offset as usize, data.to_vec()));
        Ok(())
    }
}

impl Drive {
    pub(super) fn open(&self, sync_interval: Option<Duration>) -> Result<Namespace> {
        let first = self.0.lock().cached.is_empty().then(|| Header::new("shop").change());
        let store =
            DiskStore::on(DataFile::on_backend(self.clone(), first)?, "shop", sync_interval)?;
        reopen(
            Namespace::builder("shop")
                .tier(Tier::Unrestricted)
                .clock(Clock::manual())
                .into_services()?,
            store,
        )
    }

    pub(super) fn set_up(sync_interval: Option<Duration>) -> (Drive, Namespace) {
        let drive = Drive::default();
        workload::set_up(&drive.open(None).unwrap()).unwrap();
        (drive.clone(), drive.open(sync_interval).unwrap())
    }

    /// What is synced, and any choice of the sectors that were written since.
    pub(super) fn after_power_cut(&self, random: &mut Random) -> Drive {
        let platter = self.0.lock();
        let mut bytes = platter.synced.clone();
        if random.below(2) == 0 {
            bytes.resize(bytes.len().max(platter.cached.len()), 0);
        }
        let share = random.below(5);
        for (offset, data) in &platter.unsynced {
            for (at, sector) in (*offset..).step_by(512).zip(data.chunks(512)) {
                if let Some(own) =
                    bytes.get_mut(at..at + sector.len()).filter(|_| random.below(4) < share)
                {
                    own.copy_from_slice(sector);
                }
            }
        }
        Drive(Arc::new(Mutex::new(Platter {
            cached: bytes.clone(),
            synced: bytes,
            ..Platter::default()
        })))
    }
}
