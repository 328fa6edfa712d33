//! Persistence of opaque records.
//!
//! A shell submits its changes while it still holds its lock, which only queues them and fixes
//! their order. The disk always holds a prefix of that order. Before a call returns, it waits for
//! all that was submitted by then, so it reveals nothing that a crash could take back.

mod disk;
mod header;
mod record;
mod writer;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub(crate) use disk::Disk;
pub(crate) use header::Header;
use parking_lot::{Condvar, Mutex, RwLock};
pub(crate) use record::{Change, Family, Key};

use crate::clock::{Clock, Standstill};
use crate::codec::Codec;
use crate::error::{Error, ErrorKind, Result, ensure, error};

/// A call does not start while the queue holds this much.
const QUEUE_BYTES: usize = 16 << 20;

/// Something with sleepers, who must be told when the disk has failed.
pub(crate) trait Dependant: Send + Sync {
    fn fail(&self, error: Error);
}

pub(crate) struct Store {
    shared: Arc<Shared>,
    /// As it was found.
    pub(crate) header: Header,
    serials: AtomicU64,
    /// The namespace's, once the store has started.
    clock: OnceLock<Clock>,
    writer: Mutex<Option<JoinHandle<()>>>,
}

struct Shared {
    /// `None` once it is closed.
    disk: RwLock<Option<Disk>>,
    sync_interval: Option<Duration>,
    state: Mutex<State>,
    work: Condvar,
    /// Held for reading while several submissions must go into one commit.
    atomic_commits: RwLock<()>,
    /// The tickets of the last submission, and of the last that is on disk.
    submitted: AtomicU64,
    committed: AtomicU64,
    /// Why the writer has stopped.
    end: OnceLock<Error>,
}

#[derive(Default)]
struct State {
    queue: Vec<Change>,
    queued_bytes: usize,
    /// By ticket and serial number.
    waiters: BTreeMap<(u64, u64), Sleeper>,
    dependants: Vec<Weak<dyn Dependant>>,
    is_urgent: bool,
    is_closing: bool,
}

/// A call that is waiting for the disk.
struct Sleeper {
    waker: Waker,
    /// Dropped after the call is woken, so that virtual time cannot jump in between.
    _standstill: Option<Standstill>,
}

impl Store {
    pub(crate) fn open(
        directory: &Path,
        name: &str,
        sync_interval: Option<Duration>,
    ) -> Result<Store> {
        Store::on(Disk::open(directory, Header::new(name).change())?, name, sync_interval)
    }

    /// Nothing is written until `start`.
    pub(crate) fn on(disk: Disk, name: &str, sync_interval: Option<Duration>) -> Result<Store> {
        let header = Header::read(&disk, name)?;
        let (state, work, atomic_commits, submitted, committed, end) = Default::default();
        let disk = RwLock::new(Some(disk));
        let shared = Arc::new(Shared {
            disk,
            sync_interval,
            state,
            work,
            atomic_commits,
            submitted,
            committed,
            end,
        });
        Ok(Store {
            shared,
            serials: (header.openings << 40).into(),
            header,
            clock: OnceLock::new(),
            writer: Mutex::default(),
        })
    }

    /// Counts this opening on disk before it returns, so that the next has another seed.
    pub(crate) async fn start(&self, clock: Clock) -> Result<()> {
        let (shared, mut header) = (self.shared.clone(), self.header.clone());
        header.openings += 1;
        header.has_manual_clock = clock.is_manual();
        self.submit(vec![header.change()]);
        self.clock.get_or_init(|| clock.clone());
        let write = move || writer::run(&shared, header, &clock);
        let spawned = thread::Builder::new().name("hearthbus-writer".into()).spawn(write);
        *self.writer.lock() =
            Some(spawned.map_err(|cause| error!(Storage, "cannot start its writer: {cause}"))?);
        self.sync().await
    }

    pub(crate) fn tell_of_failure(&self, dependant: Weak<dyn Dependant>) {
        let dependants = &mut self.shared.state.lock().dependants;
        dependants.retain(|own| own.strong_count() > 0);
        dependants.push(dependant);
    }

    /// A number above any that was given out before, in any opening.
    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed)
    }

    /// Queues changes that are made together or not at all, and gives their ticket.
    pub(crate) fn submit(&self, mut changes: Vec<Change>) -> u64 {
        // The writer sleeps while its queue is empty, so it would never answer a ticket for nothing.
        if changes.is_empty() {
            return self.shared.submitted.load(Ordering::SeqCst);
        }
        let mut state = self.shared.state.lock();
        if self.shared.end.get().is_none() {
            state.queued_bytes += changes.iter().map(Change::size).sum::<usize>();
            state.queue.append(&mut changes);
        }
        let ticket = self.shared.submitted.fetch_add(1, Ordering::SeqCst) + 1;
        drop(state);
        self.shared.work.notify_one();
        ticket
    }

    /// Deletes every record but the header.
    pub(crate) fn erase_all(&self) {
        self.submit(vec![Change::DeleteRange(
            Key::of(Family::Namespace).end(),
            Key(vec![u8::MAX]),
        )]);
    }

    /// All that is submitted while this lives goes into one commit.
    pub(crate) fn atomic_commit(&self) -> impl Sized + use<'_> {
        self.shared.atomic_commits.read_recursive()
    }

    /// The last ticket whose changes can be read back.
    pub(crate) fn committed(&self) -> u64 {
        self.shared.committed.load(Ordering::SeqCst)
    }

    /// The last ticket whose changes callers may be shown.
    pub(crate) fn visible(&self) -> u64 {
        if self.shared.sync_interval.is_some() { u64::MAX } else { self.committed() }
    }

    fn check_running(&self) -> Result<()> {
        self.shared.end.get().cloned().map_or(Ok(()), Err)
    }

    /// Waits until the queue has room, and fails if the writer has stopped.
    pub(crate) async fn reserve(&self) -> Result<()> {
        self.check_running()?;
        while self.shared.state.lock().queued_bytes >= QUEUE_BYTES {
            self.sync().await?;
        }
        Ok(())
    }

    /// Waits for what was submitted so far, unless syncing is by interval.
    pub(crate) async fn commit(&self) -> Result<()> {
        if self.shared.sync_interval.is_some() { self.check_running() } else { self.sync().await }
    }

    /// Waits for what was submitted so far.
    pub(crate) async fn sync(&self) -> Result<()> {
        let ticket = self.shared.submitted.load(Ordering::SeqCst);
        let answer = || {
            if self.committed() >= ticket {
                Some(Ok(()))
            } else {
                self.check_running().err().map(Err)
            }
        };
        let mut waiter = None;
        poll_fn(|context| {
            if let Some(answer) = answer() {
                return Poll::Ready(answer);
            }
            let new = || Waiter(&self.shared, (ticket, self.next_serial()));
            let key = waiter.get_or_insert_with(new).1;
            let sleeper = Sleeper {
                waker: context.waker().clone(),
                _standstill: self.clock.get().and_then(Clock::stand_still),
            };
            let mut state = self.shared.state.lock();
            let replaced = state.waiters.insert(key, sleeper);
            state.is_urgent = !state.queue.is_empty();
            drop((state, replaced));
            self.shared.work.notify_one();
            answer().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Decodes each record of a range, and stops at the first error. `visit` gets the key without
    /// its family, and answers `None` for a record that makes no sense.
    pub(crate) fn scan(
        &self,
        from: Key,
        to: Key,
        mut visit: impl FnMut(&mut &[u8], &mut &[u8]) -> Option<Result<()>>,
    ) -> Result<()> {
        let (disk, mut result) = (self.shared.disk.read(), Ok(()));
        let Some(disk) = disk.as_ref() else { return self.check_running() };
        disk.scan(&from, &to, |key, mut value| {
            let damaged = || Err(error!(Storage, "the record {key:02x?} is damaged"));
            result = visit(&mut &key[1..], &mut value).unwrap_or_else(damaged);
            result.is_ok()
        })?;
        result
    }

    /// Like `scan`, for a whole family whose keys and values each have one shape.
    pub(crate) fn each<K: Codec, V: Codec>(
        &self,
        family: Family,
        mut visit: impl FnMut(K, V) -> Option<Result<()>>,
    ) -> Result<()> {
        self.scan(Key::of(family), Key::of(family).end(), |key, value| {
            visit(K::get(key)?, V::get(value)?)
        })
    }

    /// Writes what is queued, and lets go of the directory. It fails if any write has.
    pub(crate) fn close(&self) -> Result<()> {
        self.shared.state.lock().is_closing = true;
        self.shared.work.notify_one();
        // A waker that the writer runs may drop the last handle.
        if !writer::is_this_thread()
            && let Some(writer) = self.writer.lock().take()
        {
            let _ = writer.join();
        }
        self.check_running()
            .or_else(|end| if end.kind() == ErrorKind::Closed { Ok(()) } else { Err(end) })
    }

    /// A call that blocks on the disk must not be made by the thread that writes it.
    pub(crate) fn check_may_block() -> Result<()> {
        ensure!(
            !writer::is_this_thread(),
            InvalidOperation,
            "a management call waits for the disk, so it cannot be made from inside a waker"
        );
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The writer has logged any failure.
        let _ = self.close();
    }
}

/// A place among the waiters, which a dropped call gives up.
struct Waiter<'a>(&'a Shared, (u64, u64));

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let sleeper = self.0.state.lock().waiters.remove(&self.1);
        drop(sleeper);
    }
}
