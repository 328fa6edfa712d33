//! Recognising, in a stream of decisions, the mistakes that Azure keeps quiet about.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::decision::{Decision, DecisionKind};
use crate::message::Message;
use crate::time::Time;

/// How many ids, bodies and keys are watched at once. The oldest make way.
const WATCHED: usize = 100_000;

/// What the watcher needs to know of an accepted message, beyond its decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Clue {
    #[default]
    None,
    /// The entity with this identity detects duplicates. The body is hashed if the id is random.
    Checked { entity: u64, window: Duration, body: Option<u64> },
    /// A hub stored an event. The fingerprint stands for the hub, the key and who placed it.
    Keyed { fingerprint: u64, may_disorder: bool, is_placed_by_hub: bool },
}

impl Clue {
    pub(crate) fn keyed(
        hub: u64,
        event: &Message,
        may_disorder: bool,
        is_placed_by_hub: bool,
    ) -> Clue {
        let fingerprint = |key| xxh3_64_with_seed(key, hub ^ u64::from(is_placed_by_hub));
        event.any_event_key().map_or(Clue::None, |key| Clue::Keyed {
            fingerprint: fingerprint(key),
            may_disorder,
            is_placed_by_hub,
        })
    }

    pub(crate) fn checked(entity: u64, window: Duration, message: &Message) -> Clue {
        let digits = || message.id_bytes().iter().filter(|byte| **byte != b'-');
        let is_random = message.id_bytes().is_empty()
            || (digits().count() == 32 && digits().all(u8::is_ascii_hexdigit));
        let body = (is_random && !message.body().is_empty()).then(|| xxh3_64(message.body()));
        Clue::Checked { entity, window, body }
    }
}

#[derive(Clone)]
struct Sighting {
    time: Time,
    id: Option<u64>,
    key: Option<String>,
    partition: Option<usize>,
}

#[derive(Default)]
pub(super) struct Traps {
    latest: HashMap<u64, Sighting>,
    arrivals: VecDeque<u64>,
}

impl Traps {
    /// The warnings that a decision gives rise to.
    pub(super) fn watch(&mut self, decision: &Decision) -> Vec<Decision> {
        let warnings = match decision.clue {
            Clue::None => [None, None],
            Clue::Checked { entity, window, body } => [
                self.id_under_two_keys(decision, entity, window),
                body.and_then(|body| self.body_under_two_ids(decision, entity ^ body, window)),
            ],
            Clue::Keyed { fingerprint, may_disorder, is_placed_by_hub } => [
                self.key_moved(decision, fingerprint, is_placed_by_hub).filter(|_| may_disorder),
                None,
            ],
        };
        warnings.into_iter().flatten().collect()
    }

    /// Records a sighting, and gives the one before it.
    fn sight(&mut self, fingerprint: u64, decision: &Decision) -> Option<Sighting> {
        let (key, partition) = (decision.key().map(str::to_owned), decision.partition());
        let earlier = self.latest.insert(
            fingerprint,
            Sighting { time: decision.time, id: id_of(decision), key, partition },
        );
        if earlier.is_none() {
            self.arrivals.push_back(fingerprint);
        }
        if self.arrivals.len() > WATCHED {
            self.latest.remove(&self.arrivals.pop_front()?);
        }
        earlier
    }

    fn id_under_two_keys(
        &mut self,
        decision: &Decision,
        entity: u64,
        window: Duration,
    ) -> Option<Decision> {
        let earlier =
            self.sight(xxh3_64_with_seed(decision.message_id()?.as_bytes(), entity), decision)?;
        let age = decision.time.since(earlier.time);
        let other =
            earlier.key.as_ref().map_or("no key".to_owned(), |key| format!("the key {key:?}"));
        (age < window && earlier.key.as_deref() != decision.key() && decision.partition().is_some()).then(|| {
            let detail = format!(
                "this id was accepted {age:?} ago under {other}, and on a partitioned entity an id \
                 is a duplicate only under the same key. Send every retry with the same key, or \
                 create the entity with entity_wide_duplicate_detection"
            );
            decision.turned_into(DecisionKind::IdUnderTwoKeys, detail)
        })
    }

    fn body_under_two_ids(
        &mut self,
        decision: &Decision,
        fingerprint: u64,
        window: Duration,
    ) -> Option<Decision> {
        let earlier = self.sight(fingerprint, decision)?;
        let age = decision.time.since(earlier.time);
        (age < window && earlier.id.is_none_or(|id| Some(id) != id_of(decision))).then(|| {
            let detail = format!(
                "an equal body was accepted {age:?} ago, and both ids look generated, so a retry \
                 cannot be recognised. Give the message an id that stays the same on a retry, such \
                 as the order's number"
            );
            decision.turned_into(DecisionKind::BodyUnderTwoIds, detail)
        })
    }

    fn key_moved(
        &mut self,
        decision: &Decision,
        fingerprint: u64,
        is_placed_by_hub: bool,
    ) -> Option<Decision> {
        let before = self.sight(fingerprint, decision)?.partition?;
        let remedy = if is_placed_by_hub {
            "Give the processors ordered_growth"
        } else {
            "Its client places it, so let consumers catch up before growing the hub"
        };
        (Some(before) != decision.partition()).then(|| {
            let detail = format!(
                "the hub has grown, and this key's earlier events are in partition {before}, so \
                 they may be processed after this one. {remedy}"
            );
            decision.turned_into(DecisionKind::KeyMoved, detail)
        })
    }
}

fn id_of(decision: &Decision) -> Option<u64> {
    decision.message_id().map(|id| xxh3_64(id.as_bytes()))
}
