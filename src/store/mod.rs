//! Persistence of opaque records. In memory, a store does nothing.
//!
//! A shell writes its changes while it still holds its lock, which only queues them and fixes their
//! order. The disk always holds a prefix of that order. Before a call returns, it waits for all that
//! was queued by then, so it reveals nothing that a crash could take back.

mod change;
#[cfg(feature = "durable")]
mod disk;

use std::sync::{Arc, Weak};

pub(crate) use change::{Change, Family, RecordKey};
#[cfg(feature = "durable")]
pub(crate) use disk::DiskStore;
#[cfg(all(test, feature = "durable"))]
pub(crate) use disk::{file::DataFile, header::Header};
use parking_lot::RwLockReadGuard;

use crate::codec::Codec;
use crate::error::{Error, Result};
use crate::wait::Reply;

/// A namespace's store. Code that uses it needs no condition on the `durable` feature.
#[derive(Default)]
pub(crate) struct Store {
    backend: Option<Arc<dyn Backend>>,
}

/// Where a durable store keeps its records. [`Store`] says what each method does.
pub(crate) trait Backend: Send + Sync {
    fn submit(&self, changes: Vec<Change>) -> Ticket;
    fn next_serial(&self) -> u64;
    fn save_time(&self);
    fn atomic_commit(&self) -> RwLockReadGuard<'_, ()>;
    fn progress(&self) -> Progress;
    fn reserve(&self) -> Reply<'_, ()>;
    fn commit(&self) -> Reply<'_, ()>;
    fn check_may_block(&self) -> Result<()>;
    fn scan(&self, from: RecordKey, to: RecordKey, visit: &mut Visitor<'_>) -> Result<()>;
    fn tell_of_failure(&self, dependant: Weak<dyn Dependant>);
    fn close(&self) -> Result<()>;
}

/// The number of a write. Tickets rise in the order in which writes reach the disk.
pub(crate) type Ticket = u64;

/// How far the writes have come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// The last write whose changes can be read back.
    pub(crate) committed: Ticket,
    /// The last write whose changes callers may be shown.
    pub(crate) visible: Ticket,
}

/// Is shown a record's key, without its family, and the record's value. It answers `None` for a
/// record that makes no sense.
pub(crate) type Visitor<'a> = dyn FnMut(&mut &[u8], &mut &[u8]) -> Option<Result<()>> + 'a;

/// Something with sleeping callers, who must be told when the disk has failed.
pub(crate) trait Dependant: Send + Sync {
    fn fail(&self, error: Error);
}

/// Changes that are made together or not at all.
pub(crate) struct WriteBatch<'a> {
    backend: &'a dyn Backend,
    changes: Vec<Change>,
}

impl WriteBatch<'_> {
    pub(crate) fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// A number above any that was given out before, in any opening.
    pub(crate) fn next_serial(&self) -> u64 {
        self.backend.next_serial()
    }
}

impl Extend<Change> for WriteBatch<'_> {
    fn extend<I: IntoIterator<Item = Change>>(&mut self, changes: I) {
        self.changes.extend(changes);
    }
}

impl Store {
    pub(crate) fn backed_by(backend: Arc<dyn Backend>) -> Store {
        Store { backend: Some(backend) }
    }

    /// The default build has no backend. Saying so lets the compiler drop all code that writes.
    fn backend(&self) -> Option<&dyn Backend> {
        if cfg!(feature = "durable") { self.backend.as_deref() } else { None }
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.backend().is_some()
    }

    /// Queues the changes that `fill` makes, and gives their ticket. In memory `fill` is not run.
    pub(crate) fn write(&self, fill: impl FnOnce(&mut WriteBatch<'_>)) -> Ticket {
        let Some(backend) = self.backend() else { return 0 };
        let mut batch = WriteBatch { backend, changes: Vec::new() };
        fill(&mut batch);
        backend.submit(batch.changes)
    }

    /// Stores the clock's time, as every write does.
    pub(crate) fn save_time(&self) {
        if let Some(backend) = self.backend() {
            backend.save_time();
        }
    }

    /// Deletes all that the namespace holds.
    pub(crate) fn erase_all(&self) {
        self.write(|batch| batch.push(Change::delete_all_but_header()));
    }

    /// All the writes that are made while the guard lives reach the disk together.
    pub(crate) fn atomic_commit(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.backend().map(Backend::atomic_commit)
    }

    /// `None` in memory, where nothing is written and everything may be shown.
    pub(crate) fn progress(&self) -> Option<Progress> {
        self.backend().map(Backend::progress)
    }

    /// Waits until the queue of writes has room. It fails if the store has stopped.
    pub(crate) async fn reserve(&self) -> Result<()> {
        match self.backend() {
            Some(backend) => backend.reserve().await,
            None => Ok(()),
        }
    }

    /// Waits until all that was written so far is on disk, unless syncing is by interval. Hold no
    /// lock.
    pub(crate) async fn commit(&self) -> Result<()> {
        match self.backend() {
            Some(backend) => backend.commit().await,
            None => Ok(()),
        }
    }

    /// Fails on a thread where a wait for the disk could never end.
    pub(crate) fn check_may_block(&self) -> Result<()> {
        self.backend().map_or(Ok(()), Backend::check_may_block)
    }

    /// Shows `visit` each record from one key up to another, and stops at the first error.
    pub(crate) fn scan(
        &self,
        from: RecordKey,
        to: RecordKey,
        visit: &mut Visitor<'_>,
    ) -> Result<()> {
        self.backend().map_or(Ok(()), |backend| backend.scan(from, to, visit))
    }

    /// Like `scan`, for a whole family whose keys and values each have one shape.
    pub(crate) fn each<K: Codec, V: Codec>(
        &self,
        family: Family,
        mut visit: impl FnMut(K, V) -> Option<Result<()>>,
    ) -> Result<()> {
        let all = RecordKey::of(family);
        self.scan(all.clone(), all.end(), &mut |key, value| visit(K::get(key)?, V::get(value)?))
    }

    pub(crate) fn tell_of_failure(&self, dependant: Weak<dyn Dependant>) {
        if let Some(backend) = self.backend() {
            backend.tell_of_failure(dependant);
        }
    }

    /// Writes what is queued, and lets go of the directory. It fails if any write has.
    pub(crate) fn close(&self) -> Result<()> {
        self.backend().map_or(Ok(()), Backend::close)
    }
}
