//! One fragment's share of a queue or subscription: how messages enter, expire and die.

pub(super) mod delivery;
mod session_locks;
pub(super) mod settling;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::Context;
use super::subqueue::SubQueue;
use super::subqueue::entry::{Entry, Provenance, State};
use super::subqueue::indexes::Indexes;
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::bus::model::dead_letter::Cause;
use crate::collections::seq_map::SeqMap;
use crate::explain::DecisionKind;
use crate::message::Message;
use crate::routing::first_sequence_number;
use crate::time::Time;

/// Subqueues are made on first use, since most dead-letter queues stay empty.
#[derive(Default)]
pub(crate) struct SubQueues([Option<Box<SubQueue>>; 4]);

impl SubQueues {
    pub(crate) fn get(&self, kind: SubQueueKind) -> Option<&SubQueue> {
        self.0[kind as usize].as_deref()
    }

    pub(crate) fn open(&mut self, kind: SubQueueKind, config: &Config) -> &mut SubQueue {
        self.0[kind as usize].get_or_insert_with(|| new_subqueue(kind, config))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut SubQueue> {
        self.0.iter_mut().flatten().map(|subqueue| &mut **subqueue)
    }
}

#[cold]
fn new_subqueue(kind: SubQueueKind, config: &Config) -> Box<SubQueue> {
    let has_sessions = kind == SubQueueKind::Main && config.settings.requires_session;
    let mut indexes =
        Indexes::new(SubQueueId { slot: config.slot, kind }, has_sessions, config.target(kind));
    if kind == SubQueueKind::Main && config.pauses_schedule() {
        indexes.activates_from = Time::NEVER;
    }
    Box::new(SubQueue { entries: SeqMap::default(), indexes })
}

pub(crate) struct QueueState {
    pub(crate) config: Arc<Config>,
    pub(crate) subqueues: SubQueues,
    pub(crate) next_number: u64,
    /// Recently cancelled numbers, because cancelling one again succeeds.
    pub(crate) cancelled: BTreeSet<u64>,
    pub(crate) saved: super::stored::Saved,
}

impl QueueState {
    pub(crate) fn new(config: Arc<Config>, context: &Context) -> QueueState {
        let next_number = first_sequence_number(context.index());
        QueueState {
            config,
            subqueues: SubQueues::default(),
            next_number,
            cancelled: BTreeSet::new(),
            saved: super::stored::Saved::at(next_number),
        }
    }

    pub(crate) fn subqueue(&mut self, kind: SubQueueKind) -> &mut SubQueue {
        self.subqueues.open(kind, &self.config)
    }

    pub(crate) fn issue_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    pub(crate) fn reconfigure(&mut self, config: Arc<Config>, context: &mut Context) {
        let was_paused = self.config.pauses_schedule();
        self.config = config;
        for subqueue in self.subqueues.iter_mut() {
            subqueue.redirect(self.config.target(subqueue.indexes.id.kind), context);
        }
        if was_paused != self.config.pauses_schedule() {
            let from = if was_paused { context.now } else { Time::NEVER };
            let subqueue = self.subqueue(SubQueueKind::Main);
            subqueue.indexes.activates_from = from;
            subqueue.indexes.expect(from, context);
        }
    }

    /// `cap` is when the message expires at the latest, whatever this entity's setting.
    pub(crate) fn enqueue(
        &mut self,
        number: u64,
        message: Message,
        provenance: &Provenance,
        cap: Time,
        context: &mut Context,
    ) {
        let (now, config) = (context.now, &*self.config);
        let expires = cap.min(config.expiry_of(&message, now));
        if config.lacks_session(&message) {
            let entry = Entry::new(message, provenance, now, expires);
            return self.store_dead_letter(
                number,
                entry,
                SubQueueKind::Dead,
                Some(Cause::no_session()),
                context,
            );
        }
        self.subqueue(SubQueueKind::Main).put(
            number,
            move || Entry::new(message, provenance, now, expires),
            context,
        );
    }

    /// Moves a message from the main subqueue to the dead-letter queue.
    pub(crate) fn dead_letter(&mut self, number: u64, cause: Option<Cause>, context: &mut Context) {
        if let Some(entry) = self.subqueue(SubQueueKind::Main).take(number, context) {
            self.store_dead_letter(number, entry, SubQueueKind::Dead, cause, context);
        }
    }

    /// Stores a loose entry as a dead letter, under the number that it had.
    pub(crate) fn store_dead_letter(
        &mut self,
        number: u64,
        mut entry: Entry,
        kind: SubQueueKind,
        cause: Option<Cause>,
        context: &mut Context,
    ) {
        if let Some(cause) = cause {
            cause.write_on(&mut entry.message);
        }
        let subject = (&*self.config.path, Some(number));
        context.note(DecisionKind::DeadLettered, subject, &entry.message, || {
            Cause::read(&entry.message)
        });
        self.subqueue(kind).put(number, || entry, context);
    }

    /// Ends a message's lock without completing it. `is_counted` says whether that uses up one of
    /// its deliveries.
    pub(crate) fn release(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        is_counted: bool,
        context: &mut Context,
    ) {
        let most = self.config.settings.max_delivery_count;
        let subqueue = self.subqueue(kind);
        let Some(entry) = subqueue.entries.get_mut(number) else { return };
        let state = entry.state;
        subqueue.indexes.unindex(number, entry, context);
        let is_live = kind == SubQueueKind::Main;
        entry.deliveries += u32::from(is_live && is_counted);
        if is_live && is_counted && entry.deliveries >= most {
            self.dead_letter(number, Some(Cause::too_many_deliveries(most)), context);
        } else if state == (State::Locked { is_deferred: true }) {
            entry.state = State::Deferred;
        } else {
            let has_expired = is_live && entry.expires <= context.now;
            subqueue.indexes.make_available(number, entry, context);
            if has_expired {
                self.expire(number, context);
            }
        }
    }

    pub(crate) fn lose_lock(&mut self, kind: SubQueueKind, number: u64, context: &mut Context) {
        if let Some(entry) =
            self.subqueues.get(kind).and_then(|subqueue| subqueue.entries.get(number))
        {
            let detail = || "the lock ended before the message was settled".to_owned();
            context.note(
                DecisionKind::LockLost,
                (&self.config.path, Some(number)),
                &entry.message,
                detail,
            );
        }
        self.release(kind, number, true, context);
    }

    /// A ready message's time to live is over.
    pub(crate) fn expire(&mut self, number: u64, context: &mut Context) {
        if self.config.settings.requires_session {
            self.expire_in_session(number, context);
        } else {
            self.discard_expired(number, context);
        }
    }

    pub(crate) fn discard_expired(&mut self, number: u64, context: &mut Context) {
        let Some(entry) = self.subqueue(SubQueueKind::Main).take(number, context) else { return };
        let subject = (&*self.config.path, Some(number));
        context.note(DecisionKind::Expired, subject, &entry.message, || {
            "its time to live ended".into()
        });
        if self.config.settings.dead_letters_expired {
            self.store_dead_letter(
                number,
                entry,
                SubQueueKind::Dead,
                Some(Cause::expired()),
                context,
            );
        }
    }
}
