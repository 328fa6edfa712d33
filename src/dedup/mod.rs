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
//!
//! ```text
//! id ──hash──> table                     history
//!              ┌───────────────┐         ┌─────────────────────┐
//!              │ tag, position │         │ expired             │
//!              │ tag, position ┼──┐      ├─────────────────────┤ <── head
//!              │ ...           │  └────> │ id, when first seen │
//!              └───────────────┘         │ id, when first seen │
//!                                        └─────────────────────┘ <── new ids
//! ```
//!
//! A tag is only part of a hash, so every hit is confirmed against the id's bytes in the history.

mod bucket;
mod history;
mod lookup;
mod table;
#[cfg(test)]
mod tests;
mod upkeep;

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use history::History;
use table::{RetiredSegments, Table};

use crate::error::{Result, ensure};
use crate::random::entropy;
use crate::time::{Time, nanos};

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 64 * 1024;
/// The default limit on live ids.
pub(crate) const DEFAULT_MAX_IDS: usize = 100_000_000;
/// The highest limit on live ids that can be set. Tables hold 32-bit offsets, which must span the
/// live ids with room to spare.
const HIGHEST_MAX_IDS: usize = 1 << 30;
/// The steps of upkeep that one call of `trim` takes.
const STEPS_PER_TRIM: usize = 16;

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
    window_nanos: u64,
    max_ids: usize,
    /// The seed is random, so that nobody can choose ids that collide, and so that the hash is
    /// unrelated to the routing hash.
    seed: u64,
    /// The latest time that a caller has given.
    now: Time,
    /// Until this time, at most `LINGERING_IDS` of the ids that the history holds have expired.
    sweep_at: Time,
    /// An id that arrives before this position finds nothing to tidy.
    tidy_until: u64,
    history: History,
    table: Table,
    /// The table that is being replaced.
    outgoing: Table,
    /// The positions that only the outgoing table knows.
    unmoved: Range<u64>,
    /// What is left to free of earlier tables.
    retired: RetiredSegments,
}

impl DuplicateIndex {
    /// An empty index. It allocates nothing until the first id.
    pub fn new(window: Duration) -> DuplicateIndex {
        DuplicateIndex {
            window_nanos: nanos(window),
            max_ids: DEFAULT_MAX_IDS,
            seed: entropy(),
            now: Time(0),
            sweep_at: Time(0),
            tidy_until: 0,
            history: History::default(),
            table: Table::default(),
            outgoing: Table::default(),
            unmoved: 0..0,
            retired: RetiredSegments::default(),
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
        // A full index still answers for a duplicate, which needs no room.
        if !self.has_room(1) && self.first_seen(id).is_none() {
            self.check_room(1)?;
        }
        Ok(Verdict { first_seen: self.record(id) })
    }

    /// What [`check`](DuplicateIndex::check) would say, without recording anything.
    pub fn peek(&self, id: &[u8], now: Duration) -> Verdict {
        let now = self.now.max(Time(nanos(now)));
        let first_seen = self.first_seen(id).filter(|seen| self.is_live(*seen, now));
        Verdict { first_seen }
    }

    /// Changes the window for live and future ids. Ids that had expired by `now` stay expired.
    pub fn set_window(&mut self, window: Duration, now: Duration) {
        self.advance(Time(nanos(now)));
        // The first sweep drops the ids that linger, which a longer window would revive. The second
        // applies the new window.
        self.sweep();
        self.window_nanos = nanos(window);
        self.sweep();
    }

    /// Frees a bounded amount of the memory of expired ids, and tells whether more is left.
    /// Checks do the same as they go, so only an index that falls idle needs this.
    pub fn trim(&mut self, now: Duration) -> bool {
        self.advance(Time(nanos(now)));
        self.sweep();
        for _ in 0..STEPS_PER_TRIM {
            self.tidy();
        }
        self.is_untidy()
    }

    /// The ids that were live at the latest `now`.
    pub fn len(&self) -> usize {
        (self.history.end() - self.first_live_position()) as usize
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
            + self.retired.heap_bytes()
    }
}

/// Refuses a limit on live ids that no index can have.
pub(crate) fn check_max_ids(max_ids: usize) -> Result<()> {
    ensure!(
        (1..=HIGHEST_MAX_IDS).contains(&max_ids),
        Argument,
        "the limit on live duplicate ids must be 1 to {HIGHEST_MAX_IDS}, not {max_ids}"
    );
    Ok(())
}

impl fmt::Debug for DuplicateIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DuplicateIndex")
            .field("window", &Duration::from_nanos(self.window_nanos))
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
