//! From one message of a topic to its subscriptions' copies.

use std::sync::Arc;

use super::Fragment;
use super::subqueue::entry::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::dead_letter::Cause;
use crate::explain::DecisionKind;
use crate::filter::{Arrival, Rule, RuleIndex, SqlAction};
use crate::message::Message;
use crate::random::Random;
use crate::routing;

/// What one subscription gets.
pub(crate) struct Copy {
    pub(crate) slot: u32,
    pub(crate) message: Message,
    pub(crate) failure: Option<Failure>,
}

pub(crate) enum Failure {
    /// A filter or action failed. The subscription says whether the copy is kept.
    Rule(Cause),
    /// The action made a copy that cannot be delivered. It is always kept.
    Undeliverable(Cause),
}

/// Runs a topic's rules on a message, and changes nothing.
pub(crate) fn copies(
    rules: &RuleIndex,
    message: &Message,
    arrival: &Arrival,
    place: Option<(usize, usize)>,
    random: &mut Random,
) -> Vec<Copy> {
    let mut copies = Vec::new();
    let mut has_plain_copy = None;
    for ((slot, _), rule) in rules.candidates(message) {
        let (message, failure) = match (rule.matches(message, arrival, random), rule.action()) {
            (Ok(false), _) => continue,
            (Ok(true), None) if has_plain_copy.replace(slot) == Some(slot) => continue,
            (Ok(true), None) => (message.clone(), None),
            (Ok(true), Some(action)) => act(rule, action, message, arrival, place, random),
            (Err(error), _) => (message.clone(), Some(Failure::Rule(Cause::filter_failed(&error)))),
        };
        copies.push(Copy { slot, message, failure });
    }
    copies
}

fn act(
    rule: &Rule,
    action: &SqlAction,
    message: &Message,
    arrival: &Arrival,
    place: Option<(usize, usize)>,
    random: &mut Random,
) -> (Message, Option<Failure>) {
    let named = message.clone().with_property("RuleName", rule.name());
    let mut copy = named.clone();
    let applied = action.apply_on(&mut copy, arrival, random);
    let is_oversized = copy.has_oversized_header();
    if let Err(error) = applied {
        let failure = Failure::Rule(Cause::action_failed(&error));
        return (if is_oversized { named } else { copy }, Some(failure));
    }
    if is_oversized {
        return (named, Some(Failure::Undeliverable(Cause::header_too_large())));
    }
    let Some(session_id) = copy.session_id() else { return (copy, None) };
    // A session lives in one fragment, and a copy never leaves the one that it was made in.
    if place.is_some_and(|(index, count)| routing::fragment(session_id, count) != index) {
        return (copy, Some(Failure::Undeliverable(Cause::session_elsewhere())));
    }
    (copy, None)
}

impl Fragment {
    pub(crate) fn arrival(&self, sequence_number: u64, has_generated_id: bool) -> Arrival {
        let (enqueued, time_to_live) = (self.context.now, self.top_level.config.time_to_live);
        Arrival { sequence_number, enqueued, time_to_live, has_generated_id }
    }

    pub(crate) fn fan_out(&mut self, message: Message, provenance: &Provenance, arrival: Arrival) {
        let number = arrival.sequence_number;
        let context = &mut self.context;
        let copies = copies(&self.rules, &message, &arrival, context.place, &mut context.random);
        if copies.is_empty() {
            let subject = (&*self.top_level.config.path, Some(number));
            let detail = || "no subscription takes it, so it is dropped".to_owned();
            context.note(DecisionKind::MatchedNoRule, subject, &message, detail);
        }
        let mut provenance = provenance.clone();
        if provenance.first_number == 0 {
            provenance.first_number = number;
        }
        for Copy { slot, message, failure } in copies {
            let Some(Some(queue)) = self.subscriptions.get_mut(slot as usize - 1) else {
                continue;
            };
            let expires = self.top_level.config.expiry_of(&message, context.now);
            let (cause, requester) = match failure {
                None => {
                    let number = queue.issue_number();
                    queue.enqueue(number, message, &provenance, expires, context);
                    continue;
                }
                Some(Failure::Rule(_)) if !queue.config.settings.dead_letters_filter_errors => {
                    continue;
                }
                Some(Failure::Rule(cause)) => (cause, Some(Arc::new("FilteringEngine".to_owned()))),
                Some(Failure::Undeliverable(cause)) => (cause, None),
            };
            let copy = Entry {
                other_entity: requester,
                ..Entry::new(message, &provenance, context.now, expires)
            };
            let number = queue.issue_number();
            queue.store_dead_letter(number, copy, SubQueueKind::Dead, Some(cause), context);
        }
    }
}
