//! Expiring ids, freeing their memory and replacing the table, all in bounded steps.
//!
//! A *sweep* moves the history's head past the expired ids, which frees their slots in the table.
//! *Tidying* gives memory back and resizes the table. Growing, shrinking and running out of offsets
//! are one mechanism:
//!
//! ```text
//! table ── no longer suits ──> outgoing ── all its ids moved ──> retired ──> freed
//!                              still searched                    one segment at a time
//! ```

use super::DuplicateIndex;
use super::table::Table;
use crate::time::Time;

/// The ids that each step moves to a new table. The old table is gone long before the new one
/// fills.
pub(super) const MOVED_PER_STEP: usize = 16;
/// The expired ids that may stay at the head of the history, so that few calls have to move it.
const LINGERING_IDS: u64 = 64;

impl DuplicateIndex {
    /// Moves the history's head past every expired id.
    pub(super) fn sweep(&mut self) {
        self.history.expire_before(self.first_live_position());
        // The next sweep is due when one id too many has expired. If that id has yet to arrive, it
        // will be seen no sooner than now.
        let one_too_many = self.history.head() + LINGERING_IDS;
        let seen = self.history.seen(one_too_many).unwrap_or(self.now);
        self.sweep_at = self.expiry_of(seen);
        // With the head moved there may be garbage, so the next insert must look.
        self.tidy_until = 0;
    }

    pub(super) fn is_untidy(&self) -> bool {
        self.history.has_garbage()
            || !self.retired.is_empty()
            || !self.unmoved.is_empty()
            || !self.table.suits(self.history.held())
    }

    /// Takes one bounded step towards holding only what the live ids need.
    pub(super) fn tidy(&mut self) {
        self.history.free_garbage();
        self.retired.free_one();
        if self.unmoved.is_empty() && !self.table.suits(self.history.held()) {
            self.replace_table();
        }
        self.move_some_ids();
        if self.unmoved.is_empty() {
            self.retired.take_from(&mut self.outgoing);
        }
    }

    fn replace_table(&mut self) {
        let new_table = Table::sized_for(self.history.held());
        self.outgoing = std::mem::replace(&mut self.table, new_table);
        self.unmoved = self.history.held();
    }

    /// Enters the next few ids that only the outgoing table knows in the new one.
    fn move_some_ids(&mut self) {
        let head = self.history.head();
        // Ids that have expired meanwhile need no moving.
        let first = self.unmoved.start.max(head);
        let count = self.unmoved.end.saturating_sub(first).min(MOVED_PER_STEP as u64);
        let positions = first..first + count;
        self.unmoved.start = positions.end;

        // Hashing all the ids and then asking for all their buckets lets the cache misses overlap.
        let mut buffer = [0; MOVED_PER_STEP];
        let hashes = &mut buffer[..count as usize];
        for (hash, position) in hashes.iter_mut().zip(positions.clone()) {
            *hash = self.hash(self.history.seen_id(position).id);
        }
        for hash in hashes.iter() {
            self.table.prefetch(*hash);
        }
        for (hash, position) in hashes.iter().zip(positions) {
            self.table.insert(*hash, position, head);
        }
    }

    /// When `trim` next has much to free: once half of the ids have expired.
    pub(crate) fn next_trim(&self) -> Time {
        if self.is_untidy() {
            return self.now;
        }
        match self.history.median_time() {
            Some(seen) => self.expiry_of(seen),
            None => Time::NEVER,
        }
    }
}
