//! Recognising, in a stream of decisions, the mistakes that Azure keeps quiet about.

use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::watchlist::Watchlist;
use super::{Clue, Decision, DecisionKind};
use crate::time::{Time, hours};

/// A schedule that is older than this is taken for a mistake. A test may well mean a younger one.
const LONG_PAST: Duration = hours(24);

/// Compares each accepted message with the last one that had the same id, body or key.
///
/// Each of those is known by a fingerprint: a hash of it and of its entity's identity.
#[derive(Default)]
pub(super) struct TrapDetector {
    latest: Watchlist<Sighting>,
}

/// What is remembered of the last message that had a fingerprint.
struct Sighting {
    time: Time,
    id_hash: Option<u64>,
    key: Option<String>,
    partition: Option<usize>,
}

impl Sighting {
    fn of(decision: &Decision) -> Sighting {
        Sighting {
            time: decision.time,
            id_hash: id_hash(decision),
            key: decision.key().map(str::to_owned),
            partition: decision.partition(),
        }
    }
}

impl TrapDetector {
    /// Takes note of a decision, and returns the warnings that it gives rise to.
    pub(super) fn watch(&mut self, decision: &Decision) -> Vec<Decision> {
        let mut warnings = Vec::new();
        match decision.clue {
            Clue::Checked { entity, window, body, .. } => {
                warnings.extend(self.id_under_two_keys(decision, entity, window));
                if let Some(body) = body {
                    warnings.extend(self.body_under_two_ids(decision, entity ^ body, window));
                }
            }
            Clue::Keyed { fingerprint, may_disorder, is_placed_by_hub } => {
                // The key's partition is noted even while a move could do no harm.
                let old_partition = self.partition_moved_from(decision, fingerprint);
                if may_disorder && let Some(old_partition) = old_partition {
                    let remedy = if is_placed_by_hub {
                        "Give the processors ordered_growth"
                    } else {
                        "Its client places it, so let consumers catch up before growing the hub"
                    };
                    warnings.push(key_moved(decision, old_partition, remedy));
                }
            }
            _ => {}
        }
        warnings
    }

    /// Records a sighting of the fingerprint, and returns the one before it.
    fn sight(&mut self, fingerprint: u64, decision: &Decision) -> Option<Sighting> {
        self.latest.replace(fingerprint, Sighting::of(decision))
    }

    fn id_under_two_keys(
        &mut self,
        decision: &Decision,
        entity: u64,
        window: Duration,
    ) -> Option<Decision> {
        let fingerprint = xxh3_64_with_seed(decision.message_id()?.as_bytes(), entity);
        let earlier = self.sight(fingerprint, decision)?;
        let age = decision.time.since(earlier.time);
        let is_partitioned = decision.partition().is_some();
        let has_same_key = earlier.key.as_deref() == decision.key();
        if age >= window || has_same_key || !is_partitioned {
            return None;
        }
        let earlier_key = match earlier.key {
            Some(key) => format!("the key {key:?}"),
            None => "no key".to_owned(),
        };
        let detail = format!(
            "this id was accepted {age:?} ago under {earlier_key}, and on a partitioned entity an \
             id is a duplicate only under the same key. Send every retry with the same key, or \
             create the entity with entity_wide_duplicate_detection"
        );
        Some(decision.turned_into(DecisionKind::IdUnderTwoKeys, detail))
    }

    fn body_under_two_ids(
        &mut self,
        decision: &Decision,
        fingerprint: u64,
        window: Duration,
    ) -> Option<Decision> {
        let earlier = self.sight(fingerprint, decision)?;
        let age = decision.time.since(earlier.time);
        // Two missing ids are not the same id: neither message can be recognised as a retry.
        let has_same_id = earlier.id_hash.is_some() && earlier.id_hash == id_hash(decision);
        if age >= window || has_same_id {
            return None;
        }
        let detail = format!(
            "an equal body was accepted {age:?} ago, and both ids look generated, so a retry \
             cannot be recognised. Give the message an id that stays the same on a retry, such \
             as the order's number"
        );
        Some(decision.turned_into(DecisionKind::BodyUnderTwoIds, detail))
    }

    /// The partition of the key's previous event, if this event went to another.
    fn partition_moved_from(&mut self, decision: &Decision, fingerprint: u64) -> Option<usize> {
        let earlier = self.sight(fingerprint, decision)?;
        if earlier.partition == decision.partition() { None } else { earlier.partition }
    }
}

/// The warning for a message that was scheduled by another clock than the namespace's manual one.
pub(super) fn schedule_long_past(decision: &Decision) -> Option<Decision> {
    let Clue::Overdue { by } = decision.clue else { return None };
    if by <= LONG_PAST {
        return None;
    }
    let detail = format!(
        "its scheduled time was {} hours ago by the namespace's manual clock, so it is enqueued \
         at once. Schedule from clock().now(), and not from SystemTime::now()",
        by.as_secs() / hours(1).as_secs()
    );
    Some(decision.turned_into(DecisionKind::ScheduleLongPast, detail))
}

fn key_moved(decision: &Decision, old_partition: usize, remedy: &str) -> Decision {
    let detail = format!(
        "the hub has grown, and this key's earlier events are in partition {old_partition}, so \
         they may be processed after this one. {remedy}"
    );
    decision.turned_into(DecisionKind::KeyMoved, detail)
}

fn id_hash(decision: &Decision) -> Option<u64> {
    decision.message_id().map(|id| xxh3_64(id.as_bytes()))
}
