//! The durable store.
//!
//! ```text
//! callers ──> queue ──writer──> log ──checkpointer──> archive: the table, and the packs
//!    ^                                                             │
//!    └─────────────────────── cache <──loader──────────────────────┘
//! ```
//!
//! A call is answered once its changes are in the log. They also stay in memory until their
//! checkpoint, so the log is read only after a crash.
//!
//! | Job | Files |
//! |---|---|
//! | The three threads | `writer` and its `queue`, `checkpointer`, `loader`; `threads` and `milestone` serve all |
//! | What is on disk | `log`, `archive`, `header`, and under them `volume` |
//! | Limits of memory and disk | `sizes`, `cache`, `admission`, `space` |
//! | Whole directories | `opening`, `upgrade`, `backup` |

mod admission;
mod archive;
mod backup;
mod cache;
mod checkpointer;
mod header;
mod loader;
mod log;
mod milestone;
mod opening;
mod queue;
mod sizes;
mod space;
mod threads;
mod upgrade;
pub(crate) mod volume;
mod writer;

use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use admission::deletion_bytes;
use archive::Archive;
use cache::Cache;
use header::Header;
use loader::Loader;
use log::LogFile;
use milestone::Milestone;
use parking_lot::{Condvar, Mutex};
use queue::{Write, WriteQueue};
#[cfg(test)]
pub(crate) use sizes::GenerationSize;
pub(crate) use sizes::Sizes;
use threads::{Role, current_role};
pub(crate) use upgrade::Upgrader;
use volume::{Directory, Drive, Volume};
use writer::Writer;

use super::{Backend, Change, Dependant, LinkVisitor, Load, RecordKey, Room, Ticket};
use crate::blob::Content;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::shield::{report, shielded};
use crate::wait::Reply;

/// Each opening has serial numbers of its own, which start at its count shifted by this.
const SERIAL_BITS: u32 = 40;

pub(crate) struct DiskOptions {
    /// The namespace's name and clock.
    pub(crate) name: String,
    pub(crate) clock: Clock,
    pub(crate) sync_interval: Option<Duration>,
    pub(crate) sizes: Sizes,
}

pub(crate) struct DiskStore {
    shared: Arc<Shared>,
    /// The header as it was found at opening.
    pub(crate) header: Header,
    serials: AtomicU64,
    /// The file that the writer will start with, until it is started.
    first_log: Mutex<Option<LogFile>>,
    writer: Mutex<Option<JoinHandle<()>>>,
    /// The table is the draft of an upgrade, which takes the old one's place only at the start.
    is_upgrading: bool,
    /// Whether `submit` waits for room.
    is_paced: AtomicBool,
}

/// What the callers and the store's threads share.
struct Shared {
    /// `None` once the store has closed or failed. It comes first, so that it is closed before the
    /// volume lets go of the directory.
    archive: Mutex<Option<Archive>>,
    volume: Arc<Volume>,
    cache: Cache,
    loader: Loader,
    clock: Clock,
    sync_interval: Option<Duration>,
    sizes: Sizes,
    inbox: Mutex<Inbox>,
    /// Tells the writer that its inbox has changed.
    work: Condvar,
    /// The tickets of the last write, of the last that is in the log, and of the last that is in
    /// the archive.
    submitted: AtomicU64,
    committed: Milestone,
    checkpointed: Milestone,
    /// The size of the changes that have been submitted, and are not yet in the archive.
    backlog: AtomicU64,
    /// The part of the backlog that deletes records.
    deletion_backlog: AtomicU64,
    /// The bytes that calls have been promised room for.
    set_aside: Arc<AtomicU64>,
    /// The archive's `most_growth`, readable without its lock.
    table_growth: AtomicU64,
    /// Why the store has stopped.
    end: OnceLock<Error>,
}

/// What the writer is told.
#[derive(Default)]
struct Inbox {
    queue: WriteQueue,
    /// The latest write whose checkpoint a caller has waited for.
    awaited_ticket: Ticket,
    /// The log's other file, unless it is waiting for its checkpoint.
    spare_log: Option<LogFile>,
    dependants: Vec<Weak<dyn Dependant>>,
    is_closing: bool,
}

impl DiskStore {
    /// Makes the directory ready to be read. What is submitted is written only after `start`.
    pub(crate) fn open(
        drive: Box<dyn Drive>,
        options: DiskOptions,
        upgrader: &mut dyn Upgrader,
    ) -> Result<DiskStore> {
        let volume = Volume::new(drive);
        let opened = opening::open(&volume, &options, upgrader)?;
        let shared = Shared {
            loader: Loader::new(opened.archive.new_reader()),
            table_growth: AtomicU64::new(opened.archive.most_growth()),
            archive: Mutex::new(Some(opened.archive)),
            volume,
            cache: Cache::new(options.sizes.cache),
            clock: options.clock,
            sync_interval: options.sync_interval,
            sizes: options.sizes,
            inbox: Mutex::new(Inbox { spare_log: Some(opened.spare_log), ..Inbox::default() }),
            work: Condvar::new(),
            submitted: AtomicU64::new(0),
            committed: Milestone::default(),
            checkpointed: Milestone::default(),
            backlog: AtomicU64::new(0),
            deletion_backlog: AtomicU64::new(0),
            set_aside: Arc::default(),
            end: OnceLock::new(),
        };
        Ok(DiskStore {
            shared: Arc::new(shared),
            serials: AtomicU64::new(opened.header.openings << SERIAL_BITS),
            header: opened.header,
            first_log: Mutex::new(Some(opened.next_log)),
            writer: Mutex::default(),
            is_upgrading: opened.is_upgrading,
            is_paced: AtomicBool::new(false),
        })
    }

    /// Counts this opening on disk before it returns, so that the next opening has another seed.
    pub(crate) async fn start(&self) -> Result<()> {
        let log = self.first_log.lock().take().expect("a store is started once");
        if self.is_upgrading {
            opening::rename_draft(&self.shared.volume)?;
        }
        self.shared.fit_reserve()?;
        let mut header = self.header.clone();
        header.openings += 1;
        header.has_manual_clock = self.shared.clock.is_manual();
        let ticket = self.submit(vec![header.change()]);
        if self.shared.sync_interval.is_some() {
            self.shared.hurry(ticket);
        }
        self.start_threads(header, log).inspect_err(|cause| self.shared.fail(cause))?;
        self.shared.committed.wait_for(ticket, &self.shared.clock).await
    }

    /// Runs work that may write without limit, and makes each of its writes wait for room. It waits
    /// under the shells' locks, so nobody else may have the namespace yet.
    pub(crate) fn paced(&self, work: impl FnOnce()) {
        self.is_paced.store(true, Ordering::SeqCst);
        work();
        self.is_paced.store(false, Ordering::SeqCst);
    }

    fn start_threads(&self, header: Header, log: LogFile) -> Result<()> {
        let shared = self.shared.clone();
        threads::spawn(Role::Loader, move || loader::run(&shared))?;

        let (to_checkpointer, generations) = mpsc::channel();
        let shared = self.shared.clone();
        let checkpointer =
            threads::spawn(Role::Checkpointer, move || checkpointer::run(&shared, &generations))?;

        let writer = Writer::new(header, log, to_checkpointer);
        let shared = self.shared.clone();
        let writer = threads::spawn(Role::Writer, move || writer.run(&shared, checkpointer))?;
        *self.writer.lock() = Some(writer);
        Ok(())
    }

    #[cfg(test)]
    pub(crate) fn back_up_to(&self, drive: Box<dyn Drive>) -> Result<()> {
        self.shared.back_up_to(drive)
    }
}

impl Shared {
    fn check_running(&self) -> Result<()> {
        self.end.get().cloned().map_or(Ok(()), Err)
    }

    /// Work that fails may leave the archive halfway through a change, so nobody gets it again.
    fn with_archive<T>(&self, work: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        self.check_running()?;
        let mut slot = self.archive.lock();
        let archive = slot.as_mut().ok_or_else(closed)?;
        let result = work(archive);
        self.table_growth.store(archive.most_growth(), Ordering::SeqCst);
        if result.is_err() {
            *slot = None;
        }
        result
    }

    fn fail(&self, cause: &Error) {
        self.stop(error!(Storage, "{}. Open the namespace again", cause.text()));
    }

    /// Answers every waiting and later call with `end`, unless the store has stopped already.
    fn stop(&self, end: Error) {
        let end = self.end.get_or_init(|| end);
        let _unwritten = self.inbox.lock().queue.take(u64::MAX);
        self.work.notify_one();
        self.loader.end(end);
        self.committed.end(end);
        self.checkpointed.end(end);
        self.cache.clear();
    }

    /// `None` while the store runs, and after it has closed in good order.
    fn failure(&self) -> Option<&Error> {
        self.end.get().filter(|end| end.kind() != ErrorKind::Closed)
    }

    fn tell_dependants_of_failure(&self) {
        let Some(error) = self.failure() else { return };
        report!(error, target: "hearthbus", %error, "the namespace has stopped");
        let dependants = std::mem::take(&mut self.inbox.lock().dependants);
        for dependant in dependants.iter().filter_map(Weak::upgrade) {
            shielded(|| dependant.fail(error.clone()));
        }
    }
}

impl Backend for DiskStore {
    fn submit(&self, changes: Vec<Change>) -> Ticket {
        let shared = &self.shared;
        // The writer sleeps while its queue is empty, so it would never answer a ticket for nothing.
        if changes.is_empty() {
            return shared.submitted.load(Ordering::SeqCst);
        }
        let bytes = changes.iter().map(Change::size).sum::<usize>() as u64;
        let deleted = deletion_bytes(&changes);
        let mut inbox = shared.inbox.lock();
        let ticket = shared.submitted.fetch_add(1, Ordering::SeqCst) + 1;
        let is_first = inbox.queue.ready_since().is_none();
        if shared.end.get().is_none() {
            shared.deletion_backlog.fetch_add(deleted, Ordering::SeqCst);
            shared.backlog.fetch_add(bytes, Ordering::SeqCst);
            inbox.queue.push(Write { changes, bytes, ticket });
        }
        let is_news = is_first || inbox.queue.ready_bytes() >= shared.sizes.generation.changes;
        drop(inbox);
        if is_news {
            shared.work.notify_one();
        }
        if self.is_paced.load(Ordering::SeqCst) && current_role().is_none() {
            shared.wait_for_room();
        }
        ticket
    }

    fn serials(&self) -> &AtomicU64 {
        &self.serials
    }

    fn save_time(&self) {
        // Any change makes a commit, which the writer ends with an up-to-date header.
        self.submit(vec![self.header.change()]);
    }

    fn begin_atomic_commit(&self) {
        self.shared.inbox.lock().queue.begin_atomic_commit();
    }

    fn end_atomic_commit(&self) {
        self.shared.inbox.lock().queue.end_atomic_commit();
        self.shared.work.notify_one();
    }

    fn visible(&self) -> Ticket {
        match self.shared.sync_interval {
            Some(_) => Ticket::MAX,
            None => self.shared.committed.reached(),
        }
    }

    fn reserve(&self, new_bytes: u64) -> Reply<'_, Option<Room>> {
        Reply::new(self.shared.admit(new_bytes))
    }

    fn reserve_for_cleaning(&self, new_bytes: u64) -> Reply<'_, Room> {
        Reply::new(self.shared.admit_cleaning(new_bytes))
    }

    fn commit(&self) -> Reply<'_, ()> {
        let shared = &self.shared;
        Reply::new(async {
            if shared.sync_interval.is_some() {
                return shared.check_running();
            }
            let ticket = shared.submitted.load(Ordering::SeqCst);
            shared.committed.wait_for(ticket, &shared.clock).await
        })
    }

    fn check_may_block(&self) -> Result<()> {
        ensure!(
            current_role().is_none(),
            InvalidOperation,
            "a management call waits for the disk, so it cannot be made from inside a waker"
        );
        Ok(())
    }

    fn load(&self, loads: Vec<Load>) -> Reply<'_, Vec<Content>> {
        Reply::new(
            self.shared.run_on_loader(|loading| {
                loads.into_iter().map(|load| loading.load(load)).collect()
            }),
        )
    }

    fn read_ahead(&self, loads: Vec<Load>) {
        self.shared.loader.read_ahead(loads);
    }

    fn read_ahead_bytes(&self) -> usize {
        self.shared.sizes.read_ahead as usize
    }

    fn scan(&self, from: RecordKey, to: RecordKey, visit: &mut LinkVisitor<'_>) -> Result<()> {
        self.shared.with_archive(|archive| archive.scan(from..to, visit))
    }

    fn tell_of_failure(&self, dependant: Weak<dyn Dependant>) {
        let dependants = &mut self.shared.inbox.lock().dependants;
        dependants.retain(|known| known.strong_count() > 0);
        dependants.push(dependant);
    }

    fn back_up(&self, directory: &Path) -> Result<()> {
        self.check_may_block()?;
        self.shared.check_running()?;
        let copied = Directory::open_empty(directory)
            .and_then(|directory| self.shared.back_up_to(Box::new(directory)));
        copied.map_err(|cause| {
            let text = format!("cannot back up to '{}': {}", directory.display(), cause.text());
            Error::new(cause.kind(), text)
        })
    }

    fn close(&self) -> Result<()> {
        self.shared.inbox.lock().is_closing = true;
        self.shared.work.notify_one();
        self.shared.volume.stop_waiting_for_descriptors();
        let was_never_started = self.first_log.lock().take().is_some();
        if was_never_started && self.is_upgrading {
            drop(self.shared.archive.lock().take());
            upgrade::remove_leftovers(&self.shared.volume)?;
        }
        // A waker that one of the store's threads runs may drop the last handle, and must not wait.
        if current_role().is_none()
            && let Some(writer) = self.writer.lock().take()
        {
            let _ = writer.join();
        }
        self.shared.failure().cloned().map_or(Ok(()), Err)
    }
}

impl Drop for DiskStore {
    fn drop(&mut self) {
        // The writer has logged any failure.
        let _ = self.close();
    }
}

fn closed() -> Error {
    error!(Closed, "the namespace is closed")
}

fn failure(action: &str, cause: impl Display) -> Error {
    error!(Storage, "cannot {action}: {cause}")
}
