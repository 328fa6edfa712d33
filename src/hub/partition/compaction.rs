//! Keeping only the newest event of each key.

use std::collections::HashSet;

use super::Partition;
use super::log::{Cold, Stored};
use crate::message::BodyKind;
use crate::time::minutes;

/// One compaction of a partition, from its newest segment to its oldest.
#[derive(Default)]
pub(crate) struct Compaction {
    /// The segments that reach this number are done.
    end: Option<u64>,
    newer_keys: HashSet<Box<[u8]>>,
    /// These go in a second pass, or a reader could get a value and miss its tombstone.
    old_tombstones: HashSet<u64>,
    is_second_pass: bool,
    pub(crate) removed: usize,
}

impl Partition {
    /// Compacts one segment, and tells whether there is more to do.
    pub(crate) fn compact(&mut self, pass: &mut Compaction) -> Result<bool, Cold> {
        let (now, options, end) = (self.now, &self.config.options, pass.end.unwrap_or(u64::MAX));
        self.compacted = (self.log.next_offset, now);
        let keeps = |Stored { message, stamp }: &Stored| {
            let age = now.since(stamp.time);
            let key = message.any_event_key().filter(|_| age >= options.min_compaction_lag);
            let Some(key) = key else { return true };
            let is_kept = if pass.is_second_pass {
                !pass.old_tombstones.remove(&stamp.sequence)
            } else {
                !pass.newer_keys.contains(key) && pass.newer_keys.insert(key.into())
            };
            let is_old =
                message.body_kind() == BodyKind::Null && age >= options.tombstone_retention;
            if is_kept && is_old && !pass.is_second_pass {
                pass.old_tombstones.insert(stamp.sequence);
            }
            pass.removed += usize::from(!is_kept);
            if let Some(journal) = self.journal.as_mut().filter(|_| !is_kept) {
                journal.removed.push(stamp.sequence);
            }
            is_kept
        };
        pass.end = self.log.sift_before(end, keeps)?;
        match (pass.end, pass.is_second_pass) {
            (Some(_), false) => return Ok(true),
            (None, true) => return Ok(false),
            _ => pass.is_second_pass = true,
        }
        Ok(!pass.old_tombstones.is_empty())
    }

    /// Whether compacting a full partition could pay. Waiting for a sixteenth of it to be new,
    /// or for a minute in which events age, bounds the cost of refused sends.
    pub(crate) fn wants_compaction(&self) -> bool {
        let (offset, time) = self.compacted;
        let has_changed = self.log.next_offset - offset >= self.log.bytes / 16
            || self.now >= time.plus(minutes(1));
        self.config.compacts() && self.is_full() && has_changed
    }
}
