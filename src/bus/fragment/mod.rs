//! One fragment of a queue or topic, as a pure state machine.
//!
//! It holds the fragment's duplicate index and its share of the queue, or of every subscription.
//! It is told the time, reports what changed in its [`Context`], and names its next deadline.

mod context;
mod duplicates;
mod fanout;
mod forecast;
mod inspection;
mod intake;
mod invariants;
mod journal;
mod outbox;
mod queue;
mod requests;
mod stored;
mod subqueue;
mod undoing;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use context::{Context, Signal};
pub(crate) use duplicates::{Duplicates, Memory};
pub(crate) use intake::Shared;
pub(crate) use outbox::{Forward, Progress};
use queue::QueueState;
pub(crate) use queue::delivery::not_found;
pub(crate) use queue::settling::lock_lost;
pub(crate) use stored::{Restoration, ids_key, queue_key};
pub(crate) use subqueue::entry::Provenance;
use subqueue::indexes::Event;

use super::model::address::{SubQueueId, SubQueueKind};
use super::model::config::Config;
use crate::error::{Error, Result, ensure};
use crate::explain::Decision;
use crate::filter::{Rule, RuleId, RuleIndex};
use crate::routing::first_sequence_number;
use crate::time::Time;

/// Deadlines played in one hold of the fragment's lock.
const SLICE: usize = 256;

/// Which overdue deadlines could change the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CatchUp {
    All,
    /// A send waits for earlier scheduled messages, and for expiries that would make room.
    ForSend,
    /// A settlement checks its own lock's end.
    ForSettlement,
}

pub(crate) struct Fragment {
    /// The queue's messages, or the topic's scheduled ones. Its slot is zero.
    top_level: QueueState,
    /// By slot, less one.
    subscriptions: Vec<Option<QueueState>>,
    /// Queues with sessions, in which one expiry affects other messages.
    session_queues: usize,
    rules: RuleIndex,
    duplicates: Option<Duplicates>,
    trim_at: Time,
    next_transfer: u64,
    is_down: bool,
    /// An outage that only the present operation sees.
    seems_down: bool,
    /// The answer to every call once the entity is deleted or the namespace closed.
    end: Option<Error>,
    latest: Time,
    context: Context,
}

impl Fragment {
    pub(crate) fn new(config: Arc<Config>, index: usize, seed: u64, is_durable: bool) -> Fragment {
        let context = Context::new(config.fragments.map(|count| (index, count)), seed, is_durable);
        let is_shared = config.settings.has_entity_wide_duplicates;
        Fragment {
            subscriptions: Vec::new(),
            session_queues: usize::from(config.settings.requires_session),
            rules: RuleIndex::default(),
            duplicates: if is_shared { None } else { Duplicates::new(&config) },
            trim_at: Time::NEVER,
            next_transfer: first_sequence_number(context.index()),
            is_down: false,
            seems_down: false,
            end: None,
            latest: Time(0),
            top_level: QueueState::new(config, &context),
            context,
        }
    }

    /// Sets the scene for one operation. Time never goes back, whichever caller locks first.
    pub(crate) fn begin(&mut self, now: Time, is_recording: bool, seems_down: bool) {
        self.latest = self.latest.max(now);
        self.context.now = self.latest;
        self.context.is_recording = is_recording;
        self.seems_down = seems_down;
    }

    /// No later than the next thing that happens by itself.
    pub(crate) fn due(&self) -> Time {
        self.context.due
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.context.bytes
    }

    pub(crate) fn is_behind(&self, catch_up: CatchUp) -> bool {
        self.context.due <= self.latest && self.depends_on_backlog(catch_up)
    }

    fn depends_on_backlog(&self, catch_up: CatchUp) -> bool {
        let activation =
            || self.top_level.subqueues.get(SubQueueKind::Main)?.indexes.next_activation();
        match catch_up {
            _ if self.session_queues > 0 => true,
            CatchUp::All => true,
            CatchUp::ForSend => {
                self.is_full() || activation().is_some_and(|(at, _)| at <= self.latest)
            }
            CatchUp::ForSettlement => false,
        }
    }

    /// Plays a slice of the overdue deadlines, in order, each at its own instant.
    pub(crate) fn catch_up(&mut self) {
        for _ in 0..SLICE {
            let first = self.context.deadlines.first().copied();
            let Some((at, subqueue)) = first.filter(|(at, _)| *at <= self.latest) else { break };
            self.context.now = at;
            self.play(subqueue);
        }
        self.context.now = self.latest;
        if self.trim_at <= self.latest {
            self.trim_at =
                self.duplicates.as_mut().map_or(Time::NEVER, |own| own.trim(self.latest));
        }
        let first = self.context.deadlines.first().map_or(Time::NEVER, |(at, _)| *at);
        self.context.due = first.min(self.trim_at);
    }

    fn play(&mut self, id: SubQueueId) {
        let Some((queue, context)) = self.slot_mut(id.slot) else { return };
        let subqueue = queue.subqueue(id.kind);
        if !subqueue.indexes.locks.seek(&subqueue.entries) {
            // The subqueue stays first in the deadlines, so the search goes on.
            return;
        }
        match subqueue.indexes.next_event(&subqueue.entries) {
            Some((at, event)) if at <= context.now => match event {
                Event::LockEnds(number) => queue.lose_lock(id.kind, number, context),
                Event::SessionLockEnds(session) => queue.unlock_session(&session, true, context),
                Event::Expires(number) => queue.expire(number, context),
                Event::Activates(number) => self.activate(number),
            },
            later => subqueue.indexes.set_due(later.map_or(Time::NEVER, |(at, _)| at), context),
        }
    }

    fn slot(&self, slot: u32) -> Option<&QueueState> {
        match slot.checked_sub(1) {
            None => Some(&self.top_level),
            Some(index) => self.subscriptions.get(index as usize)?.as_ref(),
        }
    }

    fn slot_mut(&mut self, slot: u32) -> Option<(&mut QueueState, &mut Context)> {
        let queue = match slot.checked_sub(1) {
            None => &mut self.top_level,
            Some(index) => self.subscriptions.get_mut(index as usize)?.as_mut()?,
        };
        Some((queue, &mut self.context))
    }

    fn check_exists(&self) -> Result<()> {
        self.end.as_ref().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub(crate) fn is_up(&self) -> bool {
        !self.is_down && !self.seems_down
    }

    fn check_up(&self) -> Result<()> {
        ensure!(
            self.is_up(),
            ServiceBusy,
            "fragment {} is unavailable; try again later. Messages without a key go to the others",
            self.context.index().unwrap_or(0)
        );
        Ok(())
    }
}

/// What the fragment reports to the shell.
impl Fragment {
    /// How many messages or sessions became available to any receiver of the queue.
    pub(crate) fn take_arrivals(&mut self) -> usize {
        std::mem::take(&mut self.context.arrivals)
    }

    /// Whether there is a signal to relay, a decision to record or a record to save. A durable
    /// fragment always says so, because its counters move without a note in the journal.
    pub(crate) fn has_effects(&self) -> bool {
        !self.context.signals.is_empty()
            || !self.context.decisions.is_empty()
            || self.context.journal.is_on()
    }

    pub(crate) fn drain_signals(&mut self) -> impl Iterator<Item = Signal> {
        self.context.signals.drain(..)
    }

    pub(crate) fn drain_decisions(&mut self) -> impl Iterator<Item = Decision> {
        self.context.decisions.drain(..)
    }
}

/// Administration.
impl Fragment {
    pub(crate) fn add_rule(&mut self, id: RuleId, rule: Arc<Rule>) {
        self.rules.insert(id, rule);
    }

    pub(crate) fn remove_rule(&mut self, id: RuleId, rule: &Rule) {
        self.rules.remove(id, rule);
    }

    /// Adds a subscription, or changes the settings of whatever is in the slot.
    pub(crate) fn configure(&mut self, config: Arc<Config>) {
        if let (0, Some(window), Some(own)) =
            (config.slot, config.settings.duplicate_window, &mut self.duplicates)
        {
            own.index.set_window(window, Duration::from_nanos(self.latest.0));
            self.trim_at = self.trim_at.min(self.latest);
            self.context.due = self.context.due.min(self.trim_at);
        }
        if let Some((queue, context)) = self.slot_mut(config.slot) {
            return queue.reconfigure(config, context);
        }
        let index = config.slot as usize - 1;
        self.subscriptions.resize_with(self.subscriptions.len().max(index + 1), || None);
        self.session_queues += usize::from(config.settings.requires_session);
        self.subscriptions[index] = Some(QueueState::new(config, &self.context));
    }

    /// Gives back the subscription's messages, for the caller to free outside its lock.
    pub(crate) fn remove_subscription(&mut self, slot: u32) -> Option<impl Sized + use<>> {
        let mut queue = self.subscriptions.get_mut(slot as usize - 1)?.take()?;
        self.session_queues -= usize::from(queue.config.settings.requires_session);
        for subqueue in queue.subqueues.iter_mut() {
            subqueue.indexes.recharge(subqueue.indexes.bytes, 0, &mut self.context);
            subqueue.indexes.set_due(Time::NEVER, &mut self.context);
        }
        Some(queue)
    }

    pub(crate) fn set_down(&mut self, is_down: bool) {
        self.is_down = is_down;
        self.signal_outbox();
    }

    /// Answers every later call with `error`, and gives back all that the fragment held.
    pub(crate) fn end(&mut self, error: Error) -> Fragment {
        let mut empty = Fragment::new(self.top_level.config.clone(), 0, 0, false);
        empty.end = Some(error);
        std::mem::replace(self, empty)
    }
}
