//! Giving a namespace a directory, and reading it back from there.

#[cfg(test)]
mod tests;
mod upgrading;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use upgrading::RecordUpgrader;

use super::catalog::Catalog;
use super::{Namespace, NamespaceBuilder};
use crate::bus::restoring::{LastCommit, restore_entities};
use crate::call::Call;
use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, error};
use crate::random::derive;
use crate::shield::report;
use crate::store::disk::volume::{Directory, Drive};
use crate::store::disk::{DiskOptions, DiskStore, Sizes};
use crate::store::{Dependant, Store};
use crate::tier::check_range;
use crate::time::{Time, hours, minutes};
use crate::wait::Wait;

const DEFAULT_MEMORY_MEGABYTES: u64 = 64;
const MOST_MEMORY_MEGABYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Storage {
    directory: Option<PathBuf>,
    sync_interval: Option<Duration>,
    memory_megabytes: Option<u64>,
}

impl NamespaceBuilder {
    /// Keeps the namespace in a directory, which is created if it is missing. Building reads back
    /// all that it holds.
    ///
    /// When a call returns, its effect survives a kill or a power cut. Locks do not survive, and a
    /// message that was locked counts that delivery.
    pub fn directory(mut self, directory: impl Into<PathBuf>) -> NamespaceBuilder {
        self.storage.directory = Some(directory.into());
        self
    }

    /// Lets calls return before they are on disk, which is synced this often in real time: from a
    /// millisecond to an hour.
    ///
    /// A kill or a power cut then undoes the last interval's calls, and those of a sync that was
    /// under way: sent messages are gone, completed ones are back, and sequence numbers are given
    /// out again. What is left is the namespace as it was at one moment.
    /// [`Namespace::close`] writes the rest, and fails if it cannot.
    pub fn sync_interval(mut self, interval: Duration) -> NamespaceBuilder {
        self.storage.sync_interval = Some(interval);
        self
    }

    /// The memory in which a namespace with a directory keeps bodies and events: 64 MiB by default,
    /// and at least 1. The rest are read from the disk when they are needed.
    ///
    /// Each queued message also takes about 400 bytes and its properties, wherever its body is.
    pub fn memory_budget_in_megabytes(mut self, megabytes: u64) -> NamespaceBuilder {
        self.storage.memory_megabytes = Some(megabytes);
        self
    }
}

impl Namespace {
    /// Copies the namespace to a directory that is new or empty, while other calls go on. The copy
    /// has the effect of every call that returned before this one began, and is as of one moment.
    ///
    /// To restore it, open the copy as the namespace's directory. This call blocks until the copy
    /// is on disk.
    ///
    /// # Errors
    /// `InvalidOperation` for a namespace in memory. `Storage` if the directory is not empty, or the
    /// copy cannot be written. The namespace is unharmed, and a part of a copy refuses to open.
    pub fn back_up(&self, directory: impl AsRef<Path>) -> Result<()> {
        self.0.check_open()?;
        self.0.services.store.back_up(directory.as_ref())
    }
}

impl Storage {
    pub(super) fn open(self, services: Services) -> Result<Namespace> {
        let setting = if self.sync_interval.is_some() { "sync interval" } else { "memory budget" };
        let directory =
            self.directory.ok_or_else(|| error!(Argument, "a {setting} needs a directory"))?;
        if let Some(interval) = self.sync_interval {
            check_range("the sync interval", interval, Duration::from_millis(1), hours(1))?;
        }
        let megabytes = self.memory_megabytes.unwrap_or(DEFAULT_MEMORY_MEGABYTES);
        check_range("the memory budget in megabytes", megabytes, 1, MOST_MEMORY_MEGABYTES)?;
        let sizes = Sizes::for_budget(megabytes << 20);
        Directory::open(&directory)
            .and_then(|drive| open_disk(Box::new(drive), &services, self.sync_interval, sizes))
            .and_then(|disk| reopen(services, disk))
            .map_err(|error| name_directory(&error, &directory))
    }
}

fn open_disk(
    drive: Box<dyn Drive>,
    services: &Services,
    sync_interval: Option<Duration>,
    sizes: Sizes,
) -> Result<Arc<DiskStore>> {
    let name = services.name.clone();
    let options = DiskOptions { name, clock: services.clock.clone(), sync_interval, sizes };
    DiskStore::open(drive, options, &mut RecordUpgrader::new()).map(Arc::new)
}

/// Any failure but the disk's own is a limit of the namespace that the stored entities pass.
fn name_directory(error: &Error, directory: &Path) -> Error {
    let directory = directory.display();
    let text = error.text();
    if error.kind() == ErrorKind::Storage {
        return error!(Storage, "the directory '{directory}': {text}");
    }
    let culprit = error.entity().unwrap_or("The namespace");
    let text = format!(
        "the directory '{directory}' holds more than this namespace allows; open it with the tier \
         and limits that it had. {culprit}: {text}"
    );
    Error::new(error.kind(), text)
}

/// Reads the namespace back. No record is changed unless all of them can be read.
fn reopen(mut services: Services, disk: Arc<DiskStore>) -> Result<Namespace> {
    let header = &disk.header;
    let clock = services.clock.clone();
    reconcile(&clock, header.time);
    // Each opening has its own seed, so that no id or token repeats.
    if header.openings > 0 {
        services.seed = derive(!services.seed, header.openings);
    }
    services.store = Store::backed_by(disk.clone());
    let catalog = Catalog::new(Arc::new(services));
    let store = &catalog.services.store;
    let last_commit = LastCommit { time: header.time, was_closing: header.is_closed };
    let entities = catalog.with_admin_lock(|call| {
        let entities = restore_entities(call, |config, call| catalog.insert(config, call))?;
        catalog.hubs.restore(store).map(|()| entities)
    })?;
    store.tell_of_failure(Arc::downgrade(&catalog) as _);
    disk.start().wait()?;
    // A whole backlog may have expired while the namespace was closed.
    disk.paced(|| {
        let mut call = Call::internal(&catalog.services);
        for entity in entities {
            entity.resume(last_commit, &mut call);
        }
        drop(call);
        clock.play_due();
    });
    store.commit().wait()?;
    Ok(Namespace(catalog))
}

/// Decides whose time holds when the clock is behind the directory's.
///
/// If the clock is left as it is, whatever the directory has from a later time is read back as if
/// it had happened now. So it lasts its whole span again, and nothing ends early.
fn reconcile(clock: &Clock, stored: Time) {
    /// A correction this small is not worth telling anyone about.
    const SLIGHT: Duration = minutes(1);
    /// 2026-01-01. A clock before it has not been set yet, as on a machine that has just booted.
    const EARLIEST_PLAUSIBLE: Time = Time(1_767_225_600 * 1_000_000_000);

    let behind = stored.since(clock.time());
    if clock.is_manual() || behind <= SLIGHT {
        clock.advance(behind);
    } else if clock.time() < EARLIEST_PLAUSIBLE {
        report!(warn, target: "hearthbus", ?behind, "the clock is not set, and is advanced to the directory's time");
        clock.advance(behind);
    } else {
        report!(warn, target: "hearthbus", ahead = ?behind, "the directory's time is ahead of the clock, and goes back to it");
    }
}

impl Dependant for Catalog {
    fn fail(&self, error: Error) {
        self.end(error);
    }
}
