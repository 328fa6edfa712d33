//! Finding and recording ids: the steps of `DuplicateIndex::check`.
//!
//! The broker takes the steps itself, so that it can make room for a whole batch before it records
//! any id of it.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::DuplicateIndex;
use crate::error::{Result, ensure};
use crate::time::Time;

/// Time.
impl DuplicateIndex {
    /// Sets the time at which the other steps act. It never goes back.
    #[inline]
    pub(crate) fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
        if self.now >= self.sweep_at {
            self.sweep();
        }
    }

    /// Whether an id that was first seen at `seen` is still in the window at `now`.
    pub(super) fn is_live(&self, seen: Time, now: Time) -> bool {
        now.0 - seen.0 < self.window_nanos
    }

    pub(super) fn expiry_of(&self, seen: Time) -> Time {
        Time(seen.0.saturating_add(self.window_nanos))
    }

    pub(super) fn first_live_position(&self) -> u64 {
        match self.now.0.checked_sub(self.window_nanos) {
            Some(cutoff) => self.history.first_after(Time(cutoff)),
            // The first window has not ended yet.
            None => self.history.head(),
        }
    }
}

/// The limit on live ids.
impl DuplicateIndex {
    /// The number of live ids and of expired ones that linger. Unlike `len`, it needs no search.
    pub(crate) fn held(&self) -> usize {
        self.history.len()
    }

    pub(crate) fn has_room(&self, new_ids: usize) -> bool {
        // The cheap count is never too low, so only an index near its limit needs the exact one.
        self.held() + new_ids <= self.max_ids || self.len() + new_ids <= self.max_ids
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

    /// When an index that is at its limit next has room. For any other it is `Time::NEVER`.
    pub(crate) fn full_until(&self) -> Time {
        if self.has_room(1) {
            return Time::NEVER;
        }
        let oldest = self.history.seen(self.first_live_position());
        self.expiry_of(oldest.expect("the limit is at least one, so a full index has a live id"))
    }
}

/// Finding and recording.
impl DuplicateIndex {
    pub(crate) fn hash(&self, id: &[u8]) -> u64 {
        xxh3_64_with_seed(id, self.seed)
    }

    /// When the id was first seen, if it is live.
    pub(crate) fn first_seen(&self, id: &[u8]) -> Option<Time> {
        self.find(id, self.hash(id))
    }

    /// Records a new id, or returns when a duplicate was first seen. The caller has called
    /// `advance` and `check_room`.
    pub(crate) fn record(&mut self, id: &[u8]) -> Option<Time> {
        self.record_hashed(id, self.hash(id))
    }

    /// Starts loading what `record_hashed` will need into the processor's cache.
    pub(crate) fn touch(&self, hash: u64) {
        self.table.prefetch(hash);
    }

    /// Like `record`, for a caller that has the id's `hash` already.
    #[inline]
    pub(crate) fn record_hashed(&mut self, id: &[u8], hash: u64) -> Option<Time> {
        // Most ids are new, and one look at one bucket both shows that and records them. While the
        // index is tidy there is no outgoing table to search.
        let position = self.history.end();
        let is_tidy = position < self.tidy_until;
        if is_tidy && self.table.insert_if_plainly_new(hash, position, self.history.head()) {
            self.history.push(id, self.now);
            return None;
        }
        self.search_and_record(id, hash)
    }

    fn search_and_record(&mut self, id: &[u8], hash: u64) -> Option<Time> {
        let first_seen = self.find(id, hash);
        if first_seen.is_none() {
            self.insert(id, hash);
        }
        first_seen
    }

    fn find(&self, id: &[u8], hash: u64) -> Option<Time> {
        // A table offers positions whose tag matches. The id there may be another, or have expired.
        let confirm = |position| {
            let candidate = self.history.seen_id(position);
            (candidate.id == id && self.is_live(candidate.seen, self.now)).then_some(candidate.seen)
        };
        let head = self.history.head();
        let first_seen = self.table.find(hash, head, confirm);
        if first_seen.is_none() && !self.unmoved.is_empty() {
            return self.outgoing.find(hash, head, confirm);
        }
        first_seen
    }

    /// Records an id that is known to be new, and pays for it with one step of upkeep.
    fn insert(&mut self, id: &[u8], hash: u64) {
        if self.is_untidy() {
            self.tidy();
        } else {
            self.tidy_until = self.table.too_full_at(self.history.head());
        }
        let position = self.history.push(id, self.now);
        self.table.insert(hash, position, self.history.head());
    }
}
