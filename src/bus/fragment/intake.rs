//! Storing messages that `admission` has let in. Nothing here can fail.
//!
//! A message is dropped if it is a duplicate. Otherwise it gets a sequence number, and an id if it
//! has none, and is enqueued now or at its scheduled time.

use std::sync::Arc;

use super::Fragment;
use super::context::DecisionSubject;
use super::duplicates::{DuplicateMemory, EntityWideMemory};
use super::subqueue::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::receipt::Receipt;
use crate::explain::DecisionKind;
use crate::message::Message;
use crate::random::Random;
use crate::time::Time;

/// A message that is no duplicate, with its sequence number and an id.
pub(super) struct Accepted {
    pub(super) number: u64,
    pub(super) message: Message,
    /// The broker made up the id, so a rule's action may still replace it.
    pub(super) has_generated_id: bool,
}

impl Accepted {
    #[inline]
    pub(super) fn new(number: u64, mut message: Message, random: &mut Random) -> Accepted {
        let lacks_id = !message.has_id();
        if lacks_id {
            message.generate_id(random.next_u128());
        }
        Accepted { number, message, has_generated_id: lacks_id }
    }
}

impl Fragment {
    /// Stores an admitted message, unless it is a duplicate.
    pub(crate) fn store(
        &mut self,
        message: Message,
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Receipt {
        let first_seen = match (entity_wide, &mut self.duplicates) {
            (Some(entity_wide), _) => entity_wide.record(&message),
            (None, Some(duplicates)) => duplicates.record(&message),
            (None, None) => None,
        };
        self.plan_first_trim();
        match first_seen {
            Some(first_seen) => self.drop_duplicate(&message, provenance, first_seen),
            None => self.accept(message, provenance),
        }
    }

    /// Like `store` for each message in turn.
    pub(crate) fn store_all(
        &mut self,
        messages: Vec<Message>,
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Vec<Receipt> {
        // One for each message, or empty if the entity detects no duplicates.
        let first_seen: Vec<Option<Time>> = match (entity_wide, &mut self.duplicates) {
            (Some(entity_wide), _) => {
                messages.iter().map(|message| entity_wide.record(message)).collect()
            }
            (None, Some(duplicates)) => duplicates.record_all(&messages),
            (None, None) => Vec::new(),
        };
        self.plan_first_trim();
        let mut receipts = Vec::with_capacity(messages.len());
        for (position, message) in messages.into_iter().enumerate() {
            receipts.push(match first_seen.get(position) {
                Some(&Some(first_seen)) => self.drop_duplicate(&message, provenance, first_seen),
                _ => self.accept(message, provenance),
            });
        }
        receipts
    }

    /// Holds a message of a transaction for another entity. It is not checked for duplicates
    /// here, and takes none of this entity's sequence numbers.
    pub(crate) fn store_in_transfer(&mut self, mut message: Message, target: &str) -> Receipt {
        let context = &mut self.context;
        context.effects.journal.adopt_body(&mut message);
        let accepted = Accepted::new(self.next_transfer, message, &mut context.random);
        self.next_transfer += 1;
        let path = &self.queues.top_level.config.path;
        let subject = DecisionSubject { path, number: None, message: &accepted.message };
        context.explain_step(DecisionKind::Routed, subject, || {
            format!("by a transaction, on its way to '{target}'")
        });
        let mut entry =
            Entry::new(accepted.message, Provenance::FIRST_HAND, context.now, Time::NEVER);
        entry.other_entity = Some(Arc::new(target.to_owned()));
        let transfers = self.queues.top_level.subqueue_mut(SubQueueKind::Transfer);
        transfers.put(accepted.number, entry, context);
        Receipt::UNKNOWN
    }

    /// A scheduled message whose time has come joins the tail, as if it had just been sent.
    pub(super) fn activate(&mut self, scheduled_number: u64) {
        let queue = &mut self.queues.top_level;
        let entry =
            queue.subqueue_mut(SubQueueKind::Main).take(scheduled_number, &mut self.context);
        let provenance = entry.provenance();
        let accepted = Accepted {
            number: queue.issue_number(),
            message: entry.message,
            has_generated_id: entry.has_generated_id,
        };
        let subject = queue.subject(accepted.number, &accepted.message);
        self.context.explain_step(
            DecisionKind::Activated,
            subject,
            || "its scheduled time has come",
        );
        self.enqueue(accepted, &provenance);
    }

    fn drop_duplicate(
        &mut self,
        message: &Message,
        provenance: &Provenance,
        first_seen: Time,
    ) -> Receipt {
        if self.context.is_recording {
            self.explain_duplicate(message, provenance, first_seen);
        }
        let queue = &mut self.queues.top_level;
        queue.totals_mut().duplicates_dropped += 1;
        // Azure answers a schedule call with a fresh number even when it drops the message.
        let is_scheduled = message.scheduled_enqueue_time().is_some();
        let number = if is_scheduled { Some(queue.issue_number()) } else { None };
        Receipt::duplicate(number, self.context.fragment_index())
    }

    #[inline(always)]
    fn accept(&mut self, mut message: Message, provenance: &Provenance) -> Receipt {
        self.context.effects.journal.adopt_body(&mut message);
        if self.config().settings.duplicate_window.is_some() {
            self.context.effects.journal.note_id(&message);
        }
        self.queues.top_level.totals_mut().accepted += 1;
        let number = self.queues.top_level.issue_number();
        let accepted = Accepted::new(number, message, &mut self.context.random);
        if self.context.is_recording {
            self.explain_acceptance(&accepted, provenance);
        }
        match accepted.message.scheduled_enqueue_time().map(Time::from) {
            Some(at) if at > self.context.now => self.schedule(accepted, provenance, at),
            _ => self.enqueue(accepted, provenance),
        }
        Receipt::stored(number)
    }

    fn schedule(&mut self, accepted: Accepted, provenance: &Provenance, at: Time) {
        let expires = self.config().expiry_of(&accepted.message, at);
        let mut entry = Entry::new(accepted.message, provenance, self.context.now, expires);
        entry.has_generated_id = accepted.has_generated_id;
        let subqueue = self.queues.top_level.subqueue_mut(SubQueueKind::Main);
        subqueue.put_scheduled(accepted.number, entry, at, &mut self.context);
    }

    /// Puts the message in the queue, or its copies in the topic's subscriptions.
    #[inline(always)]
    fn enqueue(&mut self, accepted: Accepted, provenance: &Provenance) {
        if self.config().is_topic() {
            self.fan_out(accepted, provenance);
        } else {
            let Accepted { number, message, .. } = accepted;
            let queue = &mut self.queues.top_level;
            queue.enqueue(number, message, provenance, Time::NEVER, &mut self.context);
        }
    }
}
