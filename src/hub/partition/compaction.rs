//! Keeping only the newest event of each key.

use std::collections::HashSet;
use std::time::Duration;

use super::Partition;
use super::segment::{Answer, StoredEvent};
use crate::hub::model::options::HubOptions;
use crate::message::BodyKind;
use crate::time::{Time, minutes};

/// A full partition is compacted again once one part in this many is new.
const NEW_PART_DIVISOR: u64 = 16;
/// It is also compacted again after this long, since its events have aged meanwhile.
const RETRY_INTERVAL: Duration = minutes(1);

/// Where the log ended at the last compaction, and when that was.
#[derive(Default)]
pub(super) struct LastCompaction {
    next_offset: u64,
    time: Time,
}

/// One compaction of a partition. Each of its passes goes from the newest segment to the oldest.
#[derive(Default)]
pub(crate) struct Compaction {
    pass: Pass,
    /// The present pass is done with the segments that reach this sequence number.
    done_from: Option<u64>,
    /// The keys of the events that the first pass has kept so far.
    newer_keys: HashSet<Box<[u8]>>,
    /// The sequence numbers of the tombstones that the second pass has yet to remove.
    old_tombstones: HashSet<u64>,
    removed: usize,
}

#[derive(Clone, Copy, Default)]
enum Pass {
    /// Removes each event that has a newer one with the same key.
    #[default]
    Superseded,
    /// Removes the tombstones that are past their retention. They go last, or a reader could get a
    /// value and miss its tombstone.
    OldTombstones,
}

impl Compaction {
    /// How many events it has removed so far.
    pub(crate) fn removed(&self) -> usize {
        self.removed
    }

    fn keeps(&mut self, event: &StoredEvent, now: Time, options: &HubOptions) -> bool {
        let age = now.since(event.stamp.time);
        let Some(key) = event.message.any_event_key() else { return true };
        if age < options.min_compaction_lag {
            return true;
        }
        match self.pass {
            Pass::Superseded => {
                if self.newer_keys.contains(key) {
                    return false;
                }
                self.newer_keys.insert(key.into());
                let is_tombstone = event.message.body_kind() == BodyKind::Null;
                if is_tombstone && age >= options.tombstone_retention {
                    self.old_tombstones.insert(event.stamp.sequence);
                }
                true
            }
            Pass::OldTombstones => !self.old_tombstones.remove(&event.stamp.sequence),
        }
    }

    /// Moves on after one segment, or after the end of a pass if `done_from` is `None`. It tells
    /// whether there is more to do.
    fn advance(&mut self, done_from: Option<u64>) -> bool {
        self.done_from = done_from;
        let has_pass_ended = done_from.is_none();
        match self.pass {
            Pass::Superseded if has_pass_ended => {
                self.pass = Pass::OldTombstones;
                !self.old_tombstones.is_empty()
            }
            Pass::Superseded => true,
            Pass::OldTombstones => !has_pass_ended && !self.old_tombstones.is_empty(),
        }
    }
}

impl Partition {
    /// Compacts one segment, and tells whether there is more to do.
    pub(crate) fn compact(&mut self, compaction: &mut Compaction) -> Answer<bool> {
        self.last_compaction = LastCompaction { next_offset: self.log.next_offset, time: self.now };
        let end = compaction.done_from.unwrap_or(u64::MAX);
        let done_from = self.log.sift_before(end, |event| {
            if compaction.keeps(event, self.now, &self.config.options) {
                return true;
            }
            compaction.removed += 1;
            if let Some(journal) = &mut self.journal {
                journal.note_removed(event.stamp.sequence);
            }
            false
        })?;
        Ok(compaction.advance(done_from))
    }

    /// Whether the partition is full, and compacting it could let a send in. Waiting for new events
    /// or for time to pass bounds the cost of refused sends.
    pub(crate) fn wants_compaction(&self) -> bool {
        let new_bytes = self.log.next_offset - self.last_compaction.next_offset;
        let has_changed = new_bytes >= self.log.bytes / NEW_PART_DIVISOR;
        let has_aged = self.now >= self.last_compaction.time.plus(RETRY_INTERVAL);
        self.config.compacts() && self.is_full() && (has_changed || has_aged)
    }
}
