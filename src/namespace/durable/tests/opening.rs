//! Opening a namespace on the simulated drive.

use std::sync::Arc;
use std::time::Duration;

use super::drive::SimulatedDrive;
use super::workload;
use crate::namespace::durable::{open_disk, reopen};
use crate::store::disk::{DiskStore, GenerationSize, Sizes};
use crate::{Clock, ErrorKind, Namespace, Result, Tier};

/// Sizes so small that a few calls bring a checkpoint, a reused log, a new pack and a cold body.
pub(super) const TINY: Sizes = Sizes {
    generation: GenerationSize { changes: 8 << 10, log: 24 << 10 },
    small_generation: GenerationSize { changes: 4 << 10, log: 16 << 10 },
    backlog: 24 << 10,
    cache: 4 << 10,
    read_ahead: 8 << 10,
    pack: 8 << 10,
    least_reserve: 64 << 10,
};

/// The sizes of the least budget that users can set.
pub(super) fn least_budget() -> Sizes {
    Sizes::for_budget(1 << 20)
}

/// Sizes at which no call of a short test waits for a checkpoint.
fn roomy() -> Sizes {
    Sizes::for_budget(8 << 20)
}

impl SimulatedDrive {
    /// A drive whose namespace has the workload's entities, and is closed.
    pub(super) fn with_workload() -> SimulatedDrive {
        let drive = SimulatedDrive::default();
        workload::set_up(&drive.open_with(TINY)).unwrap();
        drive
    }

    pub(super) fn open(&self) -> Namespace {
        self.open_with(roomy())
    }

    #[track_caller]
    pub(super) fn open_with(&self, sizes: Sizes) -> Namespace {
        self.try_open(sizes).unwrap()
    }

    pub(super) fn try_open(&self, sizes: Sizes) -> Result<Namespace> {
        self.open_store(sizes, None).map(|(shop, _store)| shop)
    }

    pub(super) fn open_with_sync_interval(&self, sizes: Sizes, interval: Duration) -> Namespace {
        self.open_store(sizes, Some(interval)).unwrap().0
    }

    pub(super) fn open_store(
        &self,
        sizes: Sizes,
        sync_interval: Option<Duration>,
    ) -> Result<(Namespace, Arc<DiskStore>)> {
        self.open_on(Clock::manual(), sizes, sync_interval)
    }

    pub(super) fn open_on(
        &self,
        clock: Clock,
        sizes: Sizes,
        sync_interval: Option<Duration>,
    ) -> Result<(Namespace, Arc<DiskStore>)> {
        let builder = Namespace::builder("shop").tier(Tier::Unrestricted).clock(clock);
        let services = builder.into_services()?;
        let store = open_disk(Box::new(self.clone()), &services, sync_interval, sizes)?;
        Ok((reopen(services, store.clone())?, store))
    }
}

#[track_caller]
pub(super) fn assert_storage_failed<T>(result: Result<T>) {
    let error = result.err().expect("it did not fail");
    assert_eq!(error.kind(), ErrorKind::Storage, "{error}");
}
