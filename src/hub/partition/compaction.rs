//! Keeping only the newest event of each key.

use std::collections::HashSet;
use std::time::Duration;

use super::Partition;
use super::segment::{Answer, Sifting, StoredEvent};
use crate::hub::model::options::HubOptions;
use crate::message::BodyKind;
use crate::tier::MIB;
use crate::time::{Time, minutes};

/// A partition is compacted once this much is new, and as much is new as old. So the work stays in
/// proportion to the sends, and a small test never meets a compaction that it did not ask for.
const LEAST_NEW_BYTES: u64 = MIB as u64;
/// A full partition is compacted again once one part in this many is new.
const NEW_PART_DIVISOR: u64 = 16;
/// It is also compacted again after this long, since its events have aged meanwhile.
const RETRY_INTERVAL: Duration = minutes(1);

/// The compactions that a partition asks for by itself.
#[derive(Default)]
pub(super) struct Compactions {
    under_way: Option<Box<Compaction>>,
    /// Where the log ended when the last one began, and when that was.
    next_offset: u64,
    time: Time,
    /// The bytes of the events that the last one spared for their youth.
    spared_bytes: u64,
}

/// How much a partition wants to be compacted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// The background can see to it.
    Low,
    /// The background is not keeping up, so each send should take a few steps.
    Behind,
    /// The partition is full, and compacting it could let a send in.
    Full,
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
    /// A damaged segment may hold any key's old value, so no tombstone may go.
    has_met_damage: bool,
    removed: usize,
    spared_bytes: u64,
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
            self.spared_bytes += event.charge();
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
                !self.old_tombstones.is_empty() && !self.has_met_damage
            }
            Pass::Superseded => true,
            Pass::OldTombstones => !has_pass_ended && !self.old_tombstones.is_empty(),
        }
    }
}

impl Partition {
    /// Compacts one segment, and tells whether there is more to do.
    pub(crate) fn compact(&mut self, compaction: &mut Compaction) -> Answer<bool> {
        let end = compaction.done_from.unwrap_or(u64::MAX);
        let sifted = self.log.sift_before(end, |event| {
            let keeps = compaction.keeps(event, self.now, &self.config.options);
            compaction.removed += usize::from(!keeps);
            keeps
        })?;
        compaction.has_met_damage |=
            sifted.is_some_and(|sifted| sifted.outcome == Sifting::Damaged);
        if let Some(sifted) = sifted.filter(|sifted| sifted.outcome == Sifting::Changed)
            && let Some(journal) = &mut self.journal
        {
            journal.note_sifted(sifted.first_sequence);
        }
        Ok(compaction.advance(sifted.map(|sifted| sifted.first_sequence)))
    }

    /// Takes one step of the partition's own compaction, if one is under way or due. It tells
    /// whether there is more to do.
    pub(crate) fn compact_if_due(&mut self) -> Answer<bool> {
        if self.compaction_due() > self.now {
            return Ok(false);
        }
        let mut compaction = self.compactions.under_way.take().unwrap_or_else(|| {
            self.compactions.next_offset = self.log.next_offset;
            self.compactions.time = self.now;
            Box::default()
        });
        let answer = self.compact(&mut compaction);
        match answer {
            Ok(false) => self.compactions.spared_bytes = compaction.spared_bytes,
            _ => self.compactions.under_way = Some(compaction),
        }
        answer
    }

    /// When `compact_if_due` next has something to do, unless more is sent.
    pub(crate) fn compaction_due(&self) -> Time {
        if !self.config.compacts() {
            return Time::NEVER;
        }
        let last = &self.compactions;
        if last.under_way.is_some() || self.has_grown_by(1) || self.is_full_and_worth_a_try() {
            return self.now;
        }
        if last.spared_bytes >= LEAST_NEW_BYTES.max(self.log.bytes / 2) {
            return last.time.plus(self.config.options.min_compaction_lag);
        }
        Time::NEVER
    }

    pub(crate) fn compaction_urgency(&self) -> Urgency {
        if self.is_full() && self.compaction_due() <= self.now {
            Urgency::Full
        } else if self.has_grown_by(2) || self.is_overtaken() {
            Urgency::Behind
        } else {
            Urgency::Low
        }
    }

    fn new_bytes(&self) -> u64 {
        self.log.next_offset - self.compactions.next_offset
    }

    /// Whether the new events make up this many times what makes a compaction due.
    fn has_grown_by(&self, times: u64) -> bool {
        // Some of the new events may have expired, or been cleared.
        let new_bytes = self.new_bytes().min(self.log.bytes);
        let old_bytes = self.log.bytes - new_bytes;
        new_bytes >= times * old_bytes.max(LEAST_NEW_BYTES)
    }

    /// Whether much has come since the compaction that is under way began.
    fn is_overtaken(&self) -> bool {
        self.compactions.under_way.is_some() && self.new_bytes() >= 2 * LEAST_NEW_BYTES
    }

    /// Waiting for new events or for time to pass bounds the cost of refused sends.
    fn is_full_and_worth_a_try(&self) -> bool {
        let has_changed = self.new_bytes() >= self.log.bytes / NEW_PART_DIVISOR;
        let has_aged = self.now >= self.compactions.time.plus(RETRY_INTERVAL);
        self.is_full() && (has_changed || has_aged)
    }
}
