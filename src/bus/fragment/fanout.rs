//! From one message of a topic to its subscriptions' copies.

use std::sync::Arc;

use super::Fragment;
use super::context::{DecisionSubject, FragmentPosition};
use super::intake::Accepted;
use super::subqueue::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::config::Config;
use crate::bus::model::dead_letter::Cause;
use crate::explain::DecisionKind;
use crate::filter::{Rule, RuleContext, RuleIndex, SqlAction};
use crate::message::Message;
use crate::random::Random;

/// The property in which a copy that an action made names the action's rule.
const RULE_NAME: &str = "RuleName";
/// The dead-letter source of a copy whose filter or action failed.
const FILTERING_ENGINE: &str = "FilteringEngine";

pub(super) const RULE_HAS_SUBSCRIPTION: &str = "a subscription's rules are removed before it is";

/// What the subscription in `slot` gets.
pub(super) struct SubscriptionCopy {
    pub(super) slot: u32,
    pub(super) message: Message,
    pub(super) failure: Option<CopyFailure>,
}

pub(super) enum CopyFailure {
    /// A filter or action failed. The subscription says whether the copy is dead-lettered.
    Rule(Cause),
    /// An action made a copy that cannot be delivered. It is always dead-lettered.
    Undeliverable(Cause),
}

impl SubscriptionCopy {
    /// Whether the subscription neither enqueues this copy nor dead-letters it.
    pub(super) fn is_dropped_by(&self, subscription: &Config) -> bool {
        matches!(self.failure, Some(CopyFailure::Rule(_)))
            && !subscription.settings.dead_letters_filter_errors
    }
}

/// Runs a topic's rules on one message. It changes nothing but the source of randomness.
pub(super) struct RuleRun<'a> {
    pub(super) message: &'a Message,
    pub(super) arrival: RuleContext,
    pub(super) position: Option<FragmentPosition>,
    pub(super) random: &'a mut Random,
}

impl RuleRun<'_> {
    /// A subscription gets one copy for all its matching rules that have no action, one for each
    /// matching rule that has an action, and one for each filter that fails.
    pub(super) fn copies(mut self, rules: &RuleIndex) -> Vec<SubscriptionCopy> {
        let mut copies = Vec::new();
        // The candidates come grouped by subscription, so it is enough to remember the last.
        let mut slot_with_plain_copy = None;
        for (id, rule) in rules.candidates(self.message) {
            let slot = id.subscription_slot;
            match (rule.matches(self.message, &self.arrival, self.random), rule.action()) {
                (Ok(false), _) => {}
                (Ok(true), None) => {
                    if slot_with_plain_copy != Some(slot) {
                        slot_with_plain_copy = Some(slot);
                        let message = self.message.clone();
                        copies.push(SubscriptionCopy { slot, message, failure: None });
                    }
                }
                (Ok(true), Some(action)) => copies.push(self.copy_by_action(slot, rule, action)),
                (Err(error), _) => {
                    let failure = Some(CopyFailure::Rule(Cause::filter_failed(&error)));
                    copies.push(SubscriptionCopy { slot, message: self.message.clone(), failure });
                }
            }
        }
        copies
    }

    fn copy_by_action(&mut self, slot: u32, rule: &Rule, action: &SqlAction) -> SubscriptionCopy {
        let unchanged = self.message.clone().with_property(RULE_NAME, rule.name());
        let mut changed = unchanged.clone();
        let applied = action.apply_on(&mut changed, &self.arrival, self.random);
        let is_oversized = changed.has_oversized_header();
        let failure = if let Err(error) = applied {
            Some(CopyFailure::Rule(Cause::action_failed(&error)))
        } else if is_oversized {
            Some(CopyFailure::Undeliverable(Cause::header_too_large()))
        } else if self.has_session_elsewhere(&changed) {
            Some(CopyFailure::Undeliverable(Cause::session_elsewhere()))
        } else {
            None
        };
        let message = if is_oversized { unchanged } else { changed };
        SubscriptionCopy { slot, message, failure }
    }

    /// A session lives in one fragment, and a copy never leaves the fragment that it was made in.
    fn has_session_elsewhere(&self, copy: &Message) -> bool {
        self.position.is_some_and(|position| position.has_session_elsewhere(copy))
    }
}

impl Fragment {
    /// What rules can know of a message that arrives now, beyond the message itself.
    pub(super) fn arrival_of(&self, accepted: &Accepted) -> RuleContext {
        RuleContext {
            sequence_number: accepted.number,
            enqueued: self.context.now,
            time_to_live: self.config().time_to_live,
            has_generated_id: accepted.has_generated_id,
        }
    }

    pub(super) fn fan_out(&mut self, accepted: Accepted, provenance: &Provenance) {
        let run = RuleRun {
            message: &accepted.message,
            arrival: self.arrival_of(&accepted),
            position: self.context.position,
            random: &mut self.context.random,
        };
        let copies = run.copies(&self.rules);
        if copies.is_empty() {
            let subject = self.queues.top_level.subject(accepted.number, &accepted.message);
            self.context.explain(
                DecisionKind::MatchedNoRule,
                subject,
                || "no subscription takes it, so it is dropped",
            );
        }
        let mut provenance = provenance.clone();
        provenance.keep_first_number(accepted.number);
        for copy in copies {
            self.store_copy(copy, &provenance);
        }
    }

    fn store_copy(&mut self, copy: SubscriptionCopy, provenance: &Provenance) {
        let topic_expiry = self.config().expiry_of(&copy.message, self.context.now);
        let context = &mut self.context;
        let subscription = self.queues.get_mut(copy.slot).expect(RULE_HAS_SUBSCRIPTION);
        if copy.is_dropped_by(&subscription.config) {
            let path = &subscription.config.path;
            let subject = DecisionSubject { path, number: None, message: &copy.message };
            context.explain_step(
                DecisionKind::MatchedNoRule,
                subject,
                || "a rule failed on it, and the subscription does not dead-letter those",
            );
            return;
        }
        subscription.totals_mut().accepted += 1;
        let number = subscription.issue_number();
        if context.is_recording {
            subscription.explain_copy(number, &copy.message, context);
        }
        let Some(failure) = copy.failure else {
            subscription.enqueue(number, copy.message, provenance, topic_expiry, context);
            return;
        };
        let mut entry = Entry::new(copy.message, provenance, context.now, topic_expiry);
        let cause = match failure {
            CopyFailure::Rule(cause) => {
                entry.other_entity = Some(Arc::new(FILTERING_ENGINE.to_owned()));
                cause
            }
            CopyFailure::Undeliverable(cause) => {
                entry.other_entity = None;
                cause
            }
        };
        subscription.store_dead_letter(SubQueueKind::Dead, number, entry, cause, context);
    }
}
