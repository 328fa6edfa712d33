//! An exact index of the ids seen within a sliding window of time.
//!
//! ```
//! use std::time::Duration;
//! use hearthbus::dedup::DuplicateIndex;
//!
//! let at = Duration::from_secs;
//! let mut index = DuplicateIndex::new(at(600));
//! assert!(!index.check(b"order-17", at(0))?.is_duplicate());
//! assert!(index.check(b"order-17", at(599))?.is_duplicate());
//! assert!(!index.check(b"order-17", at(600))?.is_duplicate());
//! # Ok::<(), hearthbus::Error>(())
//! ```
//!
//! Ids are kept in arrival order, and a hash table holds their positions. Expiry only moves the
//! start of that order, many ids at a time, so it never touches the table. When the table is the
//! wrong size, a new one takes over and each later call moves a few ids across: no call does work
//! in proportion to the number of ids.

mod history;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use history::History;
use table::{Scrap, Table};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Result, ensure, rarely};
use crate::random::entropy;
use crate::time::{Time, nanos};

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 64 * 1024;
/// The default limit on live ids.
pub(crate) const DEFAULT_MAX_IDS: usize = 100_000_000;
/// Tables hold 32-bit offsets, which must span the live ids with room to spare.
const MOST_IDS: usize = 1 << 30;
/// Ids that each call moves to a new table. The old table is gone long before the new one fills.
const MOVED_PER_CALL: usize = 16;
/// Expired ids that may stay at the head of the history, so that few calls have to move it.
const LINGERING: u64 = 64;

/// What [`DuplicateIndex::check`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Verdict {
    first_seen: Option<Time>,
}

impl Verdict {
    /// Whether the id was already in the window.
    pub fn is_duplicate(self) -> bool {
        self.first_seen.is_some()
    }

    /// For a duplicate, when the first copy was seen.
    pub fn first_seen(self) -> Option<Duration> {
        self.first_seen.map(|time| Duration::from_nanos(time.0))
    }
}

/// Remembers each id for a window of time after it is first seen.
///
/// It reads no clock: `now` is the time since any origin that you keep to. If `now` goes back, the
/// latest one counts.
#[derive(Clone)]
pub struct DuplicateIndex {
    window: u64,
    max_ids: usize,
    /// Random, so that nobody can choose ids that collide, and unrelated to the routing hash.
    seed: u64,
    now: Time,
    /// Until then, at most `LINGERING` ids of the history have expired.
    sweep_at: Time,
    /// An id that arrives before this position has nothing to tidy.
    tidy_until: u64,
    history: History,
    table: Table,
    /// The table being replaced, and the positions that only it knows.
    outgoing: Table,
    unmoved: Range<u64>,
    /// What is left of earlier tables.
    scrap: Scrap,
}

impl DuplicateIndex {
    /// An empty index. It allocates nothing until the first id.
    pub fn new(window: Duration) -> DuplicateIndex {
        DuplicateIndex {
            window: nanos(window),
            max_ids: DEFAULT_MAX_IDS,
            seed: entropy(),
            now: Time(0),
            sweep_at: Time(0),
            tidy_until: 0,
            history: History::default(),
            table: Table::default(),
            outgoing: Table::default(),
            unmoved: 0..0,
            scrap: Scrap::default(),
        }
    }

    /// Limits the live ids: 100 million by default.
    ///
    /// # Errors
    /// `Argument` unless the limit is from 1 to 2^30.
    pub fn with_max_ids(mut self, max_ids: usize) -> Result<DuplicateIndex> {
        check_max_ids(max_ids)?;
        self.max_ids = max_ids;
        Ok(self)
    }

    /// Tells whether `id` was seen within the window, and records it if not. A duplicate does not
    /// restart the window, and at exactly first-seen plus the window an id is new again.
    ///
    /// # Errors
    /// `QuotaExceeded` for a new id when the index is at its limit, since no id is forgotten
    /// early. `Argument` for an id above [`MAX_ID_BYTES`].
    pub fn check(&mut self, id: &[u8], now: Duration) -> Result<Verdict> {
        ensure!(id.len() <= MAX_ID_BYTES, Argument, "an id may take at most {MAX_ID_BYTES} bytes");
        self.advance(Time(nanos(now)));
        if !self.has_room(1) && self.first_seen(id).is_none() {
            self.check_room(1)?;
        }
        Ok(Verdict { first_seen: self.record(id) })
    }

    /// What [`check`](DuplicateIndex::check) would say, without recording anything.
    pub fn peek(&self, id: &[u8], now: Duration) -> Verdict {
        let now = self.now.max(Time(nanos(now)));
        let first_seen = self.first_seen(id).filter(|seen| now.0 - seen.0 < self.window);
        Verdict { first_seen }
    }

    /// Changes the window for live and future ids. Ids that had expired by `now` stay expired.
    pub fn set_window(&mut self, window: Duration, now: Duration) {
        self.advance(Time(nanos(now)));
        self.sweep();
        self.window = nanos(window);
        self.sweep();
    }

    /// Frees a bounded amount of the memory of expired ids, and tells whether more is left.
    /// Checks do the same as they go, so only an index that falls idle needs this.
    pub fn trim(&mut self, now: Duration) -> bool {
        self.advance(Time(nanos(now)));
        self.sweep();
        for _ in 0..16 {
            self.tidy();
        }
        self.is_untidy()
    }

    /// The ids that were live at the latest `now`.
    pub fn len(&self) -> usize {
        (self.history.live().end - self.first_live()) as usize
    }

    /// Whether no id was live at the latest `now`.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of heap that the index holds. This walks its chunks.
    pub fn heap_bytes(&self) -> usize {
        self.history.heap_bytes()
            + self.table.heap_bytes()
            + self.outgoing.heap_bytes()
            + self.scrap.heap_bytes()
    }

    pub(crate) fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
        if self.now >= self.sweep_at {
            self.sweep();
        }
    }

    /// Moves the history's head past every expired id.
    #[cold]
    fn sweep(&mut self) {
        self.history.expire_before(self.first_live());
        let seen = self.history.seen(self.history.head() + LINGERING).unwrap_or(self.now);
        self.sweep_at = self.expiry_of(seen);
        self.tidy_until = 0;
    }

    fn first_live(&self) -> u64 {
        let cutoff = self.now.0.checked_sub(self.window);
        cutoff.map_or(self.history.head(), |cutoff| self.history.first_after(Time(cutoff)))
    }

    fn expiry_of(&self, seen: Time) -> Time {
        Time(seen.0.saturating_add(self.window))
    }

    /// The live ids and the few that linger. Unlike `len`, it needs no search.
    pub(crate) fn held(&self) -> usize {
        self.history.len()
    }

    pub(crate) fn first_seen(&self, id: &[u8]) -> Option<Time> {
        self.find(id, self.hash(id))
    }

    /// Like `check`, for a caller that has called `advance` and `check_room`.
    pub(crate) fn record(&mut self, id: &[u8]) -> Option<Time> {
        self.record_hashed(id, self.hash(id))
    }

    /// Starts loading what `record_hashed` will need.
    pub(crate) fn touch(&self, hash: u64) {
        self.table.touch(hash);
    }

    pub(crate) fn record_hashed(&mut self, id: &[u8], hash: u64) -> Option<Time> {
        let Range { start: head, end: position } = self.history.live();
        if position < self.tidy_until && self.table.insert_if_plainly_new(hash, position, head) {
            self.history.push(id, self.now);
            return None;
        }
        self.search_and_record(id, hash)
    }

    #[inline(never)]
    fn search_and_record(&mut self, id: &[u8], hash: u64) -> Option<Time> {
        let first_seen = self.find(id, hash);
        if first_seen.is_none() {
            self.insert(id, hash);
        }
        first_seen
    }

    pub(crate) fn has_room(&self, new_ids: usize) -> bool {
        let fits = move |ids| ids + new_ids <= self.max_ids;
        fits(self.held()) || rarely(move || fits(self.len()))
    }

    pub(crate) fn check_room(&self, new_ids: usize) -> Result<()> {
        ensure!(
            self.has_room(new_ids),
            QuotaExceeded,
            "the duplicate index is at its limit of {} live ids; wait for some to expire, shorten \
             the window or raise the limit",
            self.max_ids
        );
        Ok(())
    }

    /// When an index that is at its limit next has room. Never, for any other.
    pub(crate) fn full_until(&self) -> Time {
        let oldest = self.history.seen(self.first_live()).filter(|_| !self.has_room(1));
        oldest.map_or(Time::NEVER, |seen| self.expiry_of(seen))
    }

    /// When `trim` next has much to free: once half of the ids have expired.
    pub(crate) fn next_trim(&self) -> Time {
        if self.is_untidy() {
            return self.now;
        }
        self.history.median_time().map_or(Time::NEVER, |seen| self.expiry_of(seen))
    }

    pub(crate) fn hash(&self, id: &[u8]) -> u64 {
        xxh3_64_with_seed(id, self.seed)
    }

    fn find(&self, id: &[u8], hash: u64) -> Option<Time> {
        let head = self.history.head();
        let is_match =
            |(own, seen): &(&[u8], Time)| *own == id && self.now.0 - seen.0 < self.window;
        let seen = |position| self.history.get(position).filter(is_match);
        let found = self.table.find(hash, head, seen);
        if found.is_some() || self.unmoved.is_empty() {
            return found.map(|(_, time)| time);
        }
        self.outgoing.find(hash, head, seen).map(|(_, time)| time)
    }

    fn insert(&mut self, id: &[u8], hash: u64) {
        if self.is_untidy() {
            self.tidy();
        } else {
            self.tidy_until = self.table.limit(self.history.head());
        }
        let position = self.history.push(id, self.now);
        self.table.insert(hash, position, self.history.head());
    }

    fn is_untidy(&self) -> bool {
        self.history.has_garbage()
            || !self.scrap.is_empty()
            || !self.unmoved.is_empty()
            || !self.table.suits(self.history.live())
    }

    /// One bounded step towards holding only what the live ids need.
    #[cold]
    fn tidy(&mut self) {
        self.history.free_garbage();
        self.scrap.free_some();
        let live = self.history.live();
        if self.unmoved.is_empty() && !self.table.suits(live.clone()) {
            self.outgoing = std::mem::replace(&mut self.table, Table::sized_for(live.clone()));
            self.unmoved = live.clone();
        }
        self.unmoved.start = self.unmoved.start.max(live.start);
        // Hashing first lets the table's cache misses overlap.
        let mut moving = [(0, 0); MOVED_PER_CALL];
        let mut count = 0;
        for position in self.unmoved.by_ref().take(MOVED_PER_CALL) {
            if let Some((id, _)) = self.history.get(position) {
                moving[count] = (xxh3_64_with_seed(id, self.seed), position);
                count += 1;
            }
        }
        moving[..count].iter().for_each(|(hash, _)| self.table.touch(*hash));
        for (hash, position) in &moving[..count] {
            self.table.insert(*hash, *position, live.start);
        }
        if self.unmoved.is_empty() {
            self.scrap.take_apart(&mut self.outgoing);
        }
    }
}

pub(crate) fn check_max_ids(max_ids: usize) -> Result<()> {
    ensure!(
        (1..=MOST_IDS).contains(&max_ids),
        Argument,
        "the limit on live duplicate ids must be 1 to {MOST_IDS}, not {max_ids}"
    );
    Ok(())
}

impl fmt::Debug for DuplicateIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DuplicateIndex")
            .field("window", &Duration::from_nanos(self.window))
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
