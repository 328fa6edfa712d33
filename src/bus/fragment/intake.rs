//! Taking messages in: first every check, then changes that cannot fail.

use std::sync::Arc;

use super::Fragment;
use super::duplicates::Memory;
use super::journal::Dirty;
use super::subqueue::entry::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::receipt::Receipt;
use crate::error::{Result, ensure, rarely};
use crate::explain::{Clue, DecisionKind};
use crate::message::{Message, MessageId, check_size};
use crate::routing::key_of;
use crate::time::{Time, rfc3339};

/// The entity-wide memory of duplicates, where there is one.
pub(crate) type Shared<'a, 'b> = Option<&'a mut (dyn Memory + 'b)>;

impl Fragment {
    /// Whether the messages may be stored, all of them. Their sizes are checked separately,
    /// because a transaction admits several batches at once.
    pub(crate) fn admit(&mut self, messages: &[Message], shared: Shared<'_, '_>) -> Result<()> {
        self.check_open_for_sends()?;
        self.check_room()?;
        match (shared, &mut self.duplicates) {
            (Some(shared), _) => shared.reserve(messages, self.context.now),
            (None, Some(own)) => own.reserve(messages, self.context.now),
            (None, None) => Ok(()),
        }
    }

    /// Every check of a batch that is sent on its own.
    pub(crate) fn admit_batch(
        &mut self,
        messages: &[Message],
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Result<()> {
        if provenance.is_forwarded() {
            // An id or a cause that the broker added must not make a message too large to move.
            let most = self.top_level.config.message_bytes;
            messages.iter().try_for_each(|own| check_size("message", own.body().len(), most))?;
        } else {
            self.check_sizes(messages)?;
        }
        self.admit(messages, shared)
    }

    /// Whether the messages are a batch that this entity takes.
    pub(crate) fn check_batch(&self, messages: &[Message]) -> Result<()> {
        self.check_sizes(messages)?;
        self.top_level.config.check_send()
    }

    /// Like `check_batch`, whatever the entity's status.
    pub(crate) fn check_sizes(&self, messages: &[Message]) -> Result<()> {
        self.check_exists()?;
        self.top_level.config.check_batch(messages)
    }

    pub(crate) fn check_open_for_sends(&self) -> Result<()> {
        self.check_exists()?;
        self.top_level.config.check_send()?;
        self.check_up()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.context.bytes >= self.top_level.config.fragment_bytes
    }

    pub(crate) fn check_room(&self) -> Result<()> {
        let config = &self.top_level.config;
        ensure!(
            !self.is_full(),
            QuotaExceeded,
            "The maximum entity size has been reached or exceeded for {:?}: '{}'. Size of entity \
             in bytes:{}, Max entity size in bytes: {}. Receive messages or dead letters, or raise \
             the size",
            config.kind,
            config.path,
            self.context.bytes,
            config.fragment_bytes
        );
        Ok(())
    }

    /// Stores an admitted message, unless it is a duplicate.
    pub(crate) fn store(
        &mut self,
        message: Message,
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Receipt {
        let first_seen = match (shared, &mut self.duplicates) {
            (Some(shared), _) => shared.record(&message),
            (None, Some(own)) => own.record(&message),
            (None, None) => None,
        };
        self.expect_trim();
        self.store_recorded(message, first_seen, provenance)
    }

    /// Like `store` for each in turn.
    pub(crate) fn store_all(
        &mut self,
        messages: Vec<Message>,
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Vec<Receipt> {
        let first_seen = match (shared, &mut self.duplicates) {
            (Some(shared), _) => messages.iter().map(|message| shared.record(message)).collect(),
            (None, Some(own)) => own.record_all(&messages),
            (None, None) => Vec::new(),
        };
        self.expect_trim();
        let mut first_seen = first_seen.into_iter();
        let store = |message| self.store_recorded(message, first_seen.next().flatten(), provenance);
        messages.into_iter().map(store).collect()
    }

    pub(crate) fn expect_trim(&mut self) {
        if let (Time::NEVER, Some(own)) = (self.trim_at, &self.duplicates) {
            self.trim_at = own.first_trim();
            self.context.due = self.context.due.min(self.trim_at);
        }
    }

    fn store_recorded(
        &mut self,
        mut message: Message,
        first_seen: Option<Time>,
        provenance: &Provenance,
    ) -> Receipt {
        if let Some(first_seen) = first_seen {
            return self.drop_duplicate(&message, first_seen);
        }
        if self.context.journal.is_on() && self.top_level.config.settings.duplicate_window.is_some()
        {
            self.context.journal.note(|| Dirty::Id(message.clone()));
        }
        let number = self.top_level.issue_number();
        if self.context.is_recording {
            self.note_routed(&message, number);
        }
        let has_generated_id = self.give_id(&mut message);
        match message.scheduled_enqueue_time().map(Time::from) {
            Some(at) if at > self.context.now => {
                self.schedule(number, message, provenance, at, has_generated_id)
            }
            _ => self.publish(number, message, provenance, has_generated_id),
        }
        Receipt::stored(number)
    }

    /// Tells whether the message had no id of its own.
    fn give_id(&mut self, message: &mut Message) -> bool {
        let lacks_id = message.id_bytes().is_empty();
        if lacks_id {
            rarely(|| {
                message.set_message_id(MessageId::generated(self.context.random.next_u128()))
            });
        }
        lacks_id
    }

    fn schedule(
        &mut self,
        number: u64,
        message: Message,
        provenance: &Provenance,
        at: Time,
        has_generated_id: bool,
    ) {
        let expires = self.top_level.config.expiry_of(&message, at);
        let entry = Entry {
            has_generated_id,
            ..Entry::new(message, provenance, self.context.now, expires)
        };
        self.top_level.subqueue(SubQueueKind::Main).put_scheduled(
            number,
            entry,
            at,
            &mut self.context,
        );
    }

    fn drop_duplicate(&mut self, message: &Message, first_seen: Time) -> Receipt {
        let detail = || format!("a copy of the message accepted at {}", rfc3339(first_seen.into()));
        self.context.note(
            DecisionKind::DroppedDuplicate,
            (&self.top_level.config.path, None),
            message,
            detail,
        );
        // Azure answers a schedule call with a fresh number even when it drops the message.
        let number = message.scheduled_enqueue_time().map(|_| self.top_level.issue_number());
        Receipt::duplicate(number, self.context.index())
    }

    #[cold]
    fn note_routed(&mut self, message: &Message, number: u64) {
        let config = &self.top_level.config;
        let detail = || match key_of(message, config.settings.duplicate_window.is_some()) {
            _ if config.fragments.is_none() => "the entity is not partitioned".to_owned(),
            Some(key) => format!("by its {:?}", key.source()),
            None => "in turn, having no key".to_owned(),
        };
        self.context.note(DecisionKind::Routed, (&config.path, Some(number)), message, detail);
        if let Some(window) = config.settings.duplicate_window {
            let clue = Clue::checked(config.identity, window, message);
            let noted = self.context.decisions.pop();
            self.context.decisions.extend(noted.map(|decision| decision.with_clue(clue)));
        }
    }

    /// A scheduled message joins the tail, as if it had just been sent.
    pub(crate) fn activate(&mut self, number: u64) {
        if let Some(entry) =
            self.top_level.subqueue(SubQueueKind::Main).take(number, &mut self.context)
        {
            let (number, provenance) = (self.top_level.issue_number(), entry.provenance());
            self.publish(number, entry.message, &provenance, entry.has_generated_id);
        }
    }

    fn publish(
        &mut self,
        number: u64,
        message: Message,
        provenance: &Provenance,
        has_generated_id: bool,
    ) {
        if self.top_level.config.is_topic() {
            self.fan_out(message, provenance, self.arrival(number, has_generated_id));
        } else {
            self.top_level.enqueue(number, message, provenance, Time::NEVER, &mut self.context);
        }
    }

    /// Holds a message of a transaction for another entity. It is not checked for duplicates
    /// here, and takes none of this entity's sequence numbers.
    pub(crate) fn store_in_transfer(&mut self, mut message: Message, target: &str) -> Receipt {
        self.give_id(&mut message);
        let mut entry = Entry::new(message, &Provenance::default(), self.context.now, Time::NEVER);
        entry.other_entity = Some(Arc::new(target.to_owned()));
        let number = self.next_transfer;
        self.next_transfer += 1;
        self.top_level.subqueue(SubQueueKind::Transfer).put(number, || entry, &mut self.context);
        Receipt::PENDING
    }
}
