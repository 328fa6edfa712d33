//! One fragment of a queue or topic, as a pure state machine.
//!
//! It holds the fragment's duplicate index and its share of the queue, or of every subscription.
//! It is told the time, reports what changed in its [`Books`], and names its next deadline.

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
#[cfg(feature = "durable")]
mod stored;
mod subqueue;
#[cfg(any(feature = "amqp", feature = "durable"))]
mod undoing;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use context::{ANYONE, Books, Signal};
pub(crate) use duplicates::{Duplicates, Memory};
pub(crate) use intake::Shared;
pub(crate) use outbox::{Parcel, Progress};
use queue::Mailbox;
pub(crate) use queue::delivery::not_found;
pub(crate) use queue::settling::lock_lost;
#[cfg(feature = "durable")]
pub(crate) use stored::{Restoration, ids_key, mailbox_key};
pub(crate) use subqueue::entry::Trail;
use subqueue::indexes::Event;

use super::model::address::{LaneId, LaneKind};
use super::model::config::Config;
use crate::error::{Error, Result, ensure};
use crate::filter::RuleIndex;
use crate::routing::first_sequence_number;
use crate::time::Time;

/// Deadlines played in one hold of the fragment's lock.
const SLICE: usize = 256;

/// Which overdue deadlines could change the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    All,
    /// A send waits for earlier scheduled messages, and for expiries that would make room.
    Send,
    /// A settlement checks its own lock's end.
    Settle,
}

pub(crate) struct Fragment {
    /// The queue's messages, or the topic's scheduled ones. Its slot is zero.
    home: Mailbox,
    /// By slot, less one.
    subscriptions: Vec<Option<Mailbox>>,
    /// Mailboxes with sessions, in which one expiry affects other messages.
    session_mailboxes: usize,
    pub(crate) rules: RuleIndex,
    duplicates: Option<Duplicates>,
    trim_at: Time,
    next_transfer: u64,
    is_down: bool,
    /// An outage that only the present operation sees.
    seems_down: bool,
    /// The answer to every call once the entity is deleted or the namespace closed.
    end: Option<Error>,
    latest: Time,
    pub(crate) books: Books,
}

impl Fragment {
    pub(crate) fn new(config: Arc<Config>, index: usize, seed: u64, is_durable: bool) -> Fragment {
        let books = Books::new(config.fragments.map(|count| (index, count)), seed, is_durable);
        let is_shared = config.settings.has_entity_wide_duplicates;
        Fragment {
            subscriptions: Vec::new(),
            session_mailboxes: usize::from(config.settings.requires_session),
            rules: RuleIndex::default(),
            duplicates: if is_shared { None } else { Duplicates::new(&config) },
            trim_at: Time::NEVER,
            next_transfer: first_sequence_number(books.index()),
            is_down: false,
            seems_down: false,
            end: None,
            latest: Time(0),
            home: Mailbox::new(config, &books),
            books,
        }
    }

    /// Sets the scene for one operation. Time never goes back, whichever caller locks first.
    #[inline(always)]
    pub(crate) fn begin(&mut self, now: Time, is_recording: bool, seems_down: bool) {
        self.latest = self.latest.max(now);
        self.books.now = self.latest;
        self.books.is_recording = is_recording;
        self.seems_down = seems_down;
    }

    /// No later than the next thing that happens by itself.
    #[inline(always)]
    pub(crate) fn due(&self) -> Time {
        self.books.due
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> u64 {
        self.books.bytes
    }

    #[inline(always)]
    pub(crate) fn is_behind(&self, need: Need) -> bool {
        self.books.due <= self.latest && self.depends_on_backlog(need)
    }

    fn depends_on_backlog(&self, need: Need) -> bool {
        let activation = || self.home.lanes.get(LaneKind::Main)?.indexes.next_activation();
        match need {
            _ if self.session_mailboxes > 0 => true,
            Need::All => true,
            Need::Send => self.is_full() || activation().is_some_and(|(at, _)| at <= self.latest),
            Need::Settle => false,
        }
    }

    /// Plays a slice of the overdue deadlines, in order, each at its own instant.
    pub(crate) fn catch_up(&mut self) {
        for _ in 0..SLICE {
            let first = self.books.agenda.first().copied();
            let Some((at, lane)) = first.filter(|(at, _)| *at <= self.latest) else { break };
            self.books.now = at;
            self.play(lane);
        }
        self.books.now = self.latest;
        if self.trim_at <= self.latest {
            self.trim_at =
                self.duplicates.as_mut().map_or(Time::NEVER, |own| own.trim(self.latest));
        }
        let first = self.books.agenda.first().map_or(Time::NEVER, |(at, _)| *at);
        self.books.due = first.min(self.trim_at);
    }

    fn play(&mut self, id: LaneId) {
        let Some((mailbox, books)) = self.slot_mut(id.slot) else { return };
        let lane = mailbox.lane(id.kind);
        if !lane.indexes.locks.seek(&lane.entries) {
            // The lane stays first in the agenda, so the search goes on.
            return;
        }
        match lane.indexes.next_event(&lane.entries) {
            Some((at, event)) if at <= books.now => match event {
                Event::LockEnds(number) => mailbox.lose_lock(id.kind, number, books),
                Event::SessionLockEnds(session) => mailbox.unlock_session(&session, true, books),
                Event::Expires(number) => mailbox.expire(number, books),
                Event::Activates(number) => self.activate(number),
            },
            later => lane.indexes.set_due(later.map_or(Time::NEVER, |(at, _)| at), books),
        }
    }

    #[inline(always)]
    fn slot(&self, slot: u32) -> Option<&Mailbox> {
        match slot.checked_sub(1) {
            None => Some(&self.home),
            Some(index) => self.subscriptions.get(index as usize)?.as_ref(),
        }
    }

    #[inline(always)]
    fn slot_mut(&mut self, slot: u32) -> Option<(&mut Mailbox, &mut Books)> {
        let mailbox = match slot.checked_sub(1) {
            None => &mut self.home,
            Some(index) => self.subscriptions.get_mut(index as usize)?.as_mut()?,
        };
        Some((mailbox, &mut self.books))
    }

    #[inline(always)]
    fn check_exists(&self) -> Result<()> {
        self.end.as_ref().map_or(Ok(()), |error| Err(error.clone()))
    }

    #[inline(always)]
    pub(crate) fn is_up(&self) -> bool {
        !self.is_down && !self.seems_down
    }

    #[inline(always)]
    fn check_up(&self) -> Result<()> {
        ensure!(
            self.is_up(),
            ServiceBusy,
            "fragment {} is unavailable; try again later. Messages without a key go to the others",
            self.books.index().unwrap_or(0)
        );
        Ok(())
    }
}

/// Administration.
impl Fragment {
    /// Adds a subscription, or changes the settings of whatever is in the slot.
    pub(crate) fn configure(&mut self, config: Arc<Config>) {
        if let (0, Some(window), Some(own)) =
            (config.slot, config.settings.duplicate_window, &mut self.duplicates)
        {
            own.index.set_window(window, Duration::from_nanos(self.latest.0));
            self.trim_at = self.trim_at.min(self.latest);
            self.books.due = self.books.due.min(self.trim_at);
        }
        if let Some((mailbox, books)) = self.slot_mut(config.slot) {
            return mailbox.reconfigure(config, books);
        }
        let index = config.slot as usize - 1;
        self.subscriptions.resize_with(self.subscriptions.len().max(index + 1), || None);
        self.session_mailboxes += usize::from(config.settings.requires_session);
        self.subscriptions[index] = Some(Mailbox::new(config, &self.books));
    }

    /// Gives back the subscription's messages, for the caller to free outside its lock.
    pub(crate) fn remove_subscription(&mut self, slot: u32) -> Option<impl Sized + use<>> {
        let mut mailbox = self.subscriptions.get_mut(slot as usize - 1)?.take()?;
        self.session_mailboxes -= usize::from(mailbox.config.settings.requires_session);
        for lane in mailbox.lanes.iter_mut() {
            lane.indexes.recharge(lane.indexes.bytes, 0, &mut self.books);
            lane.indexes.set_due(Time::NEVER, &mut self.books);
        }
        Some(mailbox)
    }

    pub(crate) fn set_down(&mut self, is_down: bool) {
        self.is_down = is_down;
        self.signal_outbox();
    }

    /// Answers every later call with `error`, and gives back all that the fragment held.
    pub(crate) fn end(&mut self, error: Error) -> Fragment {
        let mut empty = Fragment::new(self.home.config.clone(), 0, 0, false);
        empty.end = Some(error);
        std::mem::replace(self, empty)
    }
}
