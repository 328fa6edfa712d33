//! The durable store: a queue of changes, and one thread that writes them to a directory.

pub(super) mod file;
pub(super) mod header;
mod sync;
mod writer;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use file::DataFile;
use header::Header;
use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use sync::{Sleeper, SleeperId};

use super::{Backend, Change, Dependant, Progress, RecordKey, Ticket, Visitor};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::wait::Reply;

/// A call does not start while the queue holds this much.
const QUEUE_BYTES: usize = 16 << 20;
/// Each opening has serial numbers of its own, which start at its count shifted by this.
const SERIAL_BITS: u32 = 40;

pub(crate) struct DiskStore {
    shared: Arc<Shared>,
    /// The header as it was found at opening.
    pub(crate) header: Header,
    serials: AtomicU64,
    /// The namespace's clock, once the store has started.
    clock: OnceLock<Clock>,
    writer: Mutex<Option<JoinHandle<()>>>,
}

/// What the callers and the writer share.
#[derive(Default)]
struct Shared {
    /// `None` once the store is closed.
    file: RwLock<Option<DataFile>>,
    sync_interval: Option<Duration>,
    queue: Mutex<WriteQueue>,
    /// Tells the writer that the queue has changed.
    work: Condvar,
    /// Callers hold it for reading while several writes must go into one commit.
    atomic_commits: RwLock<()>,
    /// The ticket of the last write.
    submitted: AtomicU64,
    /// The ticket of the last write that is on disk.
    committed: AtomicU64,
    /// Why the writer has stopped.
    end: OnceLock<Error>,
}

#[derive(Default)]
struct WriteQueue {
    changes: Vec<Change>,
    bytes: usize,
    sleepers: BTreeMap<SleeperId, Sleeper>,
    dependants: Vec<Weak<dyn Dependant>>,
    /// A caller is waiting, so the writer must not wait for the end of its interval.
    is_urgent: bool,
    is_closing: bool,
}

impl DiskStore {
    pub(crate) fn open(
        directory: &Path,
        name: &str,
        sync_interval: Option<Duration>,
    ) -> Result<DiskStore> {
        let file = DataFile::open(directory, Header::new(name).change())?;
        DiskStore::on(file, name, sync_interval)
    }

    /// Nothing is written until `start`.
    pub(crate) fn on(
        file: DataFile,
        name: &str,
        sync_interval: Option<Duration>,
    ) -> Result<DiskStore> {
        let header = Header::read(&file, name)?;
        let shared = Shared { file: RwLock::new(Some(file)), sync_interval, ..Shared::default() };
        Ok(DiskStore {
            shared: Arc::new(shared),
            serials: AtomicU64::new(header.openings << SERIAL_BITS),
            header,
            clock: OnceLock::new(),
            writer: Mutex::default(),
        })
    }

    /// Counts this opening on disk before it returns, so that the next opening has another seed.
    pub(crate) async fn start(&self, clock: Clock) -> Result<()> {
        let mut header = self.header.clone();
        header.openings += 1;
        header.has_manual_clock = clock.is_manual();
        self.submit(vec![header.change()]);
        self.clock.get_or_init(|| clock.clone());
        let shared = self.shared.clone();
        let writer = thread::Builder::new()
            .name("hearthbus-writer".into())
            .spawn(move || writer::run(&shared, header, &clock))
            .map_err(|cause| error!(Storage, "cannot start its writer: {cause}"))?;
        *self.writer.lock() = Some(writer);
        self.sync().await
    }

    fn check_running(&self) -> Result<()> {
        self.shared.end.get().cloned().map_or(Ok(()), Err)
    }
}

impl Backend for DiskStore {
    fn submit(&self, mut changes: Vec<Change>) -> Ticket {
        // The writer sleeps while its queue is empty, so it would never answer a ticket for nothing.
        if changes.is_empty() {
            return self.shared.submitted.load(Ordering::SeqCst);
        }
        let mut queue = self.shared.queue.lock();
        if self.shared.end.get().is_none() {
            queue.bytes += changes.iter().map(Change::size).sum::<usize>();
            queue.changes.append(&mut changes);
        }
        let ticket = self.shared.submitted.fetch_add(1, Ordering::SeqCst) + 1;
        drop(queue);
        self.shared.work.notify_one();
        ticket
    }

    fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed)
    }

    fn save_time(&self) {
        // Any change makes a commit, which the writer ends with an up-to-date header.
        self.submit(vec![self.header.change()]);
    }

    fn atomic_commit(&self) -> RwLockReadGuard<'_, ()> {
        self.shared.atomic_commits.read_recursive()
    }

    fn progress(&self) -> Progress {
        let committed = self.shared.committed.load(Ordering::SeqCst);
        let visible = if self.shared.sync_interval.is_some() { Ticket::MAX } else { committed };
        Progress { committed, visible }
    }

    fn reserve(&self) -> Reply<'_, ()> {
        Reply::new(async {
            self.check_running()?;
            while self.shared.queue.lock().bytes >= QUEUE_BYTES {
                self.sync().await?;
            }
            Ok(())
        })
    }

    fn commit(&self) -> Reply<'_, ()> {
        Reply::new(async {
            match self.shared.sync_interval {
                Some(_) => self.check_running(),
                None => self.sync().await,
            }
        })
    }

    fn check_may_block(&self) -> Result<()> {
        ensure!(
            !writer::is_this_thread(),
            InvalidOperation,
            "a management call waits for the disk, so it cannot be made from inside a waker"
        );
        Ok(())
    }

    fn scan(&self, from: RecordKey, to: RecordKey, visit: &mut Visitor<'_>) -> Result<()> {
        let file = self.shared.file.read();
        let Some(file) = file.as_ref() else { return self.check_running() };
        let mut result = Ok(());
        file.scan(&from, &to, |key, mut value| {
            let damaged = || Err(error!(Storage, "the record {key:02x?} is damaged"));
            let mut key_without_family = &key[1..];
            result = visit(&mut key_without_family, &mut value).unwrap_or_else(damaged);
            result.is_ok()
        })?;
        result
    }

    fn tell_of_failure(&self, dependant: Weak<dyn Dependant>) {
        let dependants = &mut self.shared.queue.lock().dependants;
        dependants.retain(|known| known.strong_count() > 0);
        dependants.push(dependant);
    }

    fn close(&self) -> Result<()> {
        self.shared.queue.lock().is_closing = true;
        self.shared.work.notify_one();
        // A waker that the writer runs may drop the last handle, and a thread cannot join itself.
        if !writer::is_this_thread()
            && let Some(writer) = self.writer.lock().take()
        {
            let _ = writer.join();
        }
        match self.check_running() {
            Err(end) if end.kind() != ErrorKind::Closed => Err(end),
            _ => Ok(()),
        }
    }
}

impl Drop for DiskStore {
    fn drop(&mut self) {
        // The writer has logged any failure.
        let _ = self.close();
    }
}
