//! Persistence of opaque records, and of the blobs that they link to. In memory, a store does
//! nothing.
//!
//! A shell writes its changes while it still holds its lock, which only queues them and fixes their
//! order. The disk always holds a prefix of that order. Before a call returns, it waits for all that
//! was queued by then, so it reveals nothing that a crash could take back.
//!
//! Records are read only at opening. Blobs are read when they are needed, with no lock held.

mod batch;
mod change;
#[cfg(feature = "durable")]
pub(crate) mod disk;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub(crate) use batch::WriteBatch;
pub(crate) use change::{Change, Family, Held, Item, RecordKey};

use crate::blob::{Blob, Content};
use crate::codec::Codec;
use crate::error::{Error, Result, error};
use crate::wait::Reply;

const ONLY_DURABLE: &str = "only a durable namespace has blobs";

/// A namespace's store. Code that uses it needs no condition on the `durable` feature.
#[derive(Default)]
pub(crate) struct Store {
    backend: Option<Arc<dyn Backend>>,
}

/// Where a durable store keeps its records. [`Store`] says what each method does.
pub(crate) trait Backend: Send + Sync {
    fn submit(&self, changes: Vec<Change>) -> Ticket;
    fn serials(&self) -> &AtomicU64;
    fn save_time(&self);
    fn begin_atomic_commit(&self);
    fn end_atomic_commit(&self);
    fn visible(&self) -> Ticket;
    fn reserve(&self, new_bytes: u64) -> Reply<'_, Option<Room>>;
    fn reserve_for_cleaning(&self, new_bytes: u64) -> Reply<'_, Room>;
    fn commit(&self) -> Reply<'_, ()>;
    fn check_may_block(&self) -> Result<()>;
    fn load(&self, loads: Vec<Load>) -> Reply<'_, Vec<Content>>;
    fn read_ahead(&self, loads: Vec<Load>);
    fn read_ahead_bytes(&self) -> usize;
    fn scan(&self, from: RecordKey, to: RecordKey, visit: &mut LinkVisitor<'_>) -> Result<()>;
    fn tell_of_failure(&self, dependant: Weak<dyn Dependant>);
    fn back_up(&self, directory: &Path) -> Result<()>;
    fn close(&self) -> Result<()>;
}

/// The number of a write. Tickets rise in the order in which writes reach the disk.
pub(crate) type Ticket = u64;

/// Is shown a record's key, without its family, and the record's value. It answers `None` for a
/// record that makes no sense.
pub(crate) type Visitor<'a> = dyn FnMut(&mut &[u8], &mut &[u8]) -> Option<Result<()>> + 'a;

/// Like a [`Visitor`], and is also shown the blob that the record links to.
pub(crate) type LinkVisitor<'a> =
    dyn FnMut(&mut &[u8], &mut &[u8], Option<&Arc<Blob>>) -> Option<Result<()>> + 'a;

/// Something with sleeping callers, who must be told when the disk has failed.
pub(crate) trait Dependant: Send + Sync {
    fn fail(&self, error: Error);
}

/// A request to read a blob.
pub(crate) struct Load {
    pub(crate) blob: Arc<Blob>,
    /// Makes the content from the blob's items. An item that is damaged is `None`.
    pub(crate) decode: Box<dyn FnOnce(Vec<Option<Item>>) -> Content + Send>,
}

/// Room on the disk that is set aside for a call until this is dropped.
pub(crate) struct Room {
    /// The sum of all the rooms' bytes.
    set_aside: Arc<AtomicU64>,
    bytes: u64,
}

impl Room {
    fn new(set_aside: &Arc<AtomicU64>, bytes: u64) -> Room {
        set_aside.fetch_add(bytes, Ordering::SeqCst);
        Room { set_aside: set_aside.clone(), bytes }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.set_aside.fetch_sub(self.bytes, Ordering::SeqCst);
    }
}

pub(crate) struct AtomicCommit<'a>(&'a dyn Backend);

impl Drop for AtomicCommit<'_> {
    fn drop(&mut self) {
        self.0.end_atomic_commit();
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
        let mut batch = WriteBatch::new(backend.serials());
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
        self.write(|batch| batch.push(Change::delete_all()));
    }

    /// All the writes that are made while the guard lives reach the disk together.
    pub(crate) fn atomic_commit(&self) -> Option<AtomicCommit<'_>> {
        let backend = self.backend()?;
        backend.begin_atomic_commit();
        Some(AtomicCommit(backend))
    }

    /// The last write whose changes callers may be shown. It is `None` in memory, where nothing is
    /// written and everything may be shown.
    pub(crate) fn visible(&self) -> Option<Ticket> {
        self.backend().map(Backend::visible)
    }

    /// Waits until the store can take another call's changes. It fails if the store has stopped.
    ///
    /// A call that brings `new_bytes` is refused if the disk is full, and must keep the room that it
    /// is given until it has written them. A call that brings none is never refused for that.
    pub(crate) async fn reserve(&self, new_bytes: u64) -> Result<Option<Room>> {
        match self.backend() {
            Some(backend) => backend.reserve(new_bytes).await,
            None => Ok(None),
        }
    }

    /// Like `reserve`, for work that writes in order to free room. It may go on a little further
    /// than a send.
    pub(crate) async fn reserve_for_cleaning(&self, new_bytes: u64) -> Result<Option<Room>> {
        match self.backend() {
            Some(backend) => backend.reserve_for_cleaning(new_bytes).await.map(Some),
            None => Ok(None),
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

    /// Has the store's own thread read cold blobs. They stay warm while the answer is held. Hold no
    /// lock.
    pub(crate) fn load(&self, loads: Vec<Load>) -> Reply<'_, Vec<Content>> {
        self.backend().expect(ONLY_DURABLE).load(loads)
    }

    /// Starts reading blobs that will probably be needed soon.
    pub(crate) fn read_ahead(&self, loads: Vec<Load>) {
        self.backend().expect(ONLY_DURABLE).read_ahead(loads);
    }

    /// How far it is worth reading ahead of one receiver.
    pub(crate) fn read_ahead_bytes(&self) -> usize {
        self.backend().map_or(0, Backend::read_ahead_bytes)
    }

    /// Shows `visit` each record from one key up to another, and stops at the first error.
    pub(crate) fn scan(
        &self,
        from: RecordKey,
        to: RecordKey,
        visit: &mut Visitor<'_>,
    ) -> Result<()> {
        self.scan_linked(from, to, &mut |key, value, _link| visit(key, value))
    }

    /// Like `scan`, for records that may link to blobs.
    pub(crate) fn scan_linked(
        &self,
        from: RecordKey,
        to: RecordKey,
        visit: &mut LinkVisitor<'_>,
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

    /// Copies all that was written so far to a new directory. It blocks.
    pub(crate) fn back_up(&self, directory: &Path) -> Result<()> {
        match self.backend() {
            Some(backend) => backend.back_up(directory),
            None => Err(error!(InvalidOperation, "a namespace in memory has nothing to back up")),
        }
    }

    /// Writes what is queued, and lets go of the directory. It fails if any write has.
    pub(crate) fn close(&self) -> Result<()> {
        self.backend().map_or(Ok(()), Backend::close)
    }
}
