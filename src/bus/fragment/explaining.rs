//! What the decision log is told of a message that arrives. Call these only while recording.

use super::Fragment;
use super::context::DecisionSubject;
use super::intake::Accepted;
use super::subqueue::Provenance;
use crate::bus::model::config::Config;
use crate::explain::{Clue, DecisionKind, Outline};
use crate::message::Message;
use crate::routing::{KeySource, key_of};
use crate::time::{Time, rfc3339};

impl Fragment {
    /// Records why the message came to this fragment, and when it is to be enqueued.
    pub(super) fn explain_acceptance(&mut self, accepted: &Accepted, provenance: &Provenance) {
        let Accepted { number, ref message, has_generated_id } = *accepted;
        if has_generated_id {
            // It was routed as it was sent, without an id. Its history needs an entry with one.
            self.explain_routing(number, &message.clone().with_message_id(""));
            let subject = self.queues.top_level.subject(number, message);
            self.context.explain_step(
                DecisionKind::Routed,
                subject,
                || "it was sent without an id, and was given this one",
            );
        } else {
            self.explain_routing(number, message);
        }
        // A forwarded message still has the time that its first entity has dealt with.
        if let Some(at) = message.scheduled_enqueue_time()
            && !provenance.is_forwarded()
        {
            self.explain_schedule(number, message, at.into());
        }
    }

    fn explain_routing(&mut self, number: u64, message: &Message) {
        let config = self.config();
        let subject = self.queues.top_level.subject(number, message);
        let detail = routing_reason(config, message);
        let mut decision = self.context.decision(DecisionKind::Routed, subject, detail);
        if let Some(window) = config.settings.duplicate_window {
            decision = decision.with_clue(Clue::checked(config.identity, window, message));
        }
        self.context.effects.record(decision);
    }

    fn explain_schedule(&mut self, number: u64, message: &Message, at: Time) {
        let has_passed = at <= self.context.now;
        let remark = if has_passed { ", which has passed, so it is enqueued at once" } else { "" };
        let detail = format!("for {}{remark}", rfc3339(at.into()));
        let subject = self.queues.top_level.subject(number, message);
        let mut step = self.context.decision(DecisionKind::Scheduled, subject, detail).routine();
        // The epoch stands for no time at all, and a received message's copy keeps its old time.
        let is_chosen_by_sender = at != Time(0) && !message.keeps_old_schedule();
        if has_passed && is_chosen_by_sender {
            step = step.with_clue(Clue::Overdue { by: self.context.now.since(at) });
        }
        self.context.effects.record(step);
    }

    pub(super) fn explain_duplicate(
        &mut self,
        message: &Message,
        provenance: &Provenance,
        first_seen: Time,
    ) {
        let subject = DecisionSubject { path: &self.config().path, number: None, message };
        let detail = format!("a copy of the message accepted at {}", rfc3339(first_seen.into()));
        let outline = Outline::of(message);
        let clue = Clue::Dropped { outline, is_forwarded: provenance.is_forwarded() };
        let decision = self.context.decision(DecisionKind::DroppedDuplicate, subject, detail);
        self.context.effects.record(decision.with_clue(clue));
    }
}

fn routing_reason(config: &Config, message: &Message) -> &'static str {
    if config.fragments.is_none() {
        return "the entity is not partitioned";
    }
    let detects_duplicates = config.settings.duplicate_window.is_some();
    match key_of(message, detects_duplicates).map(|key| key.source()) {
        Some(KeySource::SessionId) => "by its SessionId",
        Some(KeySource::PartitionKey) => "by its PartitionKey",
        Some(KeySource::MessageId) => "by its MessageId",
        None => "in turn, having no key",
    }
}
