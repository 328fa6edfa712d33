//! Giving a namespace a directory, and reading it back from there.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::catalog::Catalog;
use super::{Namespace, NamespaceBuilder};
use crate::bus::restoring::{LastCommit, restore_entities};
use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, error};
use crate::random::derive;
use crate::shield::report;
use crate::store::{Dependant, DiskStore, Store};
use crate::tier::check_range;
use crate::time::{Time, hours, minutes};
use crate::wait::Wait;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Storage {
    directory: Option<PathBuf>,
    sync_interval: Option<Duration>,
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
}

impl Storage {
    pub(super) fn open(self, services: Services) -> Result<Namespace> {
        let directory =
            self.directory.ok_or_else(|| error!(Argument, "a sync interval needs a directory"))?;
        if let Some(interval) = self.sync_interval {
            check_range("the sync interval", interval, Duration::from_millis(1), hours(1))?;
        }
        DiskStore::open(&directory, &services.name, self.sync_interval)
            .and_then(|disk| reopen(services, disk))
            .map_err(|error| name_directory(&error, &directory))
    }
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

/// Reads the namespace back. The disk is left as it is unless all of it can be read.
fn reopen(mut services: Services, disk: DiskStore) -> Result<Namespace> {
    let disk = Arc::new(disk);
    let header = &disk.header;
    let clock = services.clock.clone();
    header.check_clock(&clock)?;
    reconcile(&clock, header.time);
    // Each opening has its own seed, so that no id or token repeats.
    if header.openings > 0 {
        services.seed = derive(!services.seed, header.openings);
    }
    services.store = Store::backed_by(disk.clone());
    let catalog = Catalog::new(Arc::new(services));
    let store = &catalog.services.store;
    let last_commit = LastCommit { time: header.time, was_closing: header.is_closed };
    catalog.with_admin_lock(|call| -> Result<()> {
        let entities = restore_entities(call, |config, call| catalog.insert(config, call))?;
        catalog.hubs.restore(store)?;
        for entity in entities {
            entity.resume(last_commit, call);
        }
        Ok(())
    })?;
    clock.play_due();
    store.tell_of_failure(Arc::downgrade(&catalog) as _);
    disk.start(clock).wait()?;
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
