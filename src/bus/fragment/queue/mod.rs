//! One fragment's share of a queue or subscription: how messages enter, expire and die.

pub(super) mod delivery;
mod session_locks;
pub(super) mod settling;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::Books;
use super::subqueue::Lane;
use super::subqueue::entry::{Entry, State, Trail};
use super::subqueue::indexes::Indexes;
use crate::bus::model::address::{LaneId, LaneKind};
use crate::bus::model::config::Config;
use crate::bus::model::dead_letter::Cause;
use crate::collections::seq_map::Ledger;
use crate::explain::DecisionKind;
use crate::message::Message;
use crate::routing::first_sequence_number;
use crate::time::Time;

/// Lanes are made on first use, since most dead-letter queues stay empty.
#[derive(Default)]
pub(crate) struct Lanes([Option<Box<Lane>>; 4]);

impl Lanes {
    pub(crate) fn get(&self, kind: LaneKind) -> Option<&Lane> {
        self.0[kind as usize].as_deref()
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, kind: LaneKind, config: &Config) -> &mut Lane {
        self.0[kind as usize].get_or_insert_with(|| new_lane(kind, config))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Lane> {
        self.0.iter_mut().flatten().map(|lane| &mut **lane)
    }
}

#[cold]
fn new_lane(kind: LaneKind, config: &Config) -> Box<Lane> {
    let has_sessions = kind == LaneKind::Main && config.settings.requires_session;
    let mut indexes =
        Indexes::new(LaneId { slot: config.slot, kind }, has_sessions, config.target(kind));
    if kind == LaneKind::Main && config.pauses_schedule() {
        indexes.activates_from = Time::NEVER;
    }
    Box::new(Lane { entries: Ledger::default(), indexes })
}

pub(crate) struct Mailbox {
    pub(crate) config: Arc<Config>,
    pub(crate) lanes: Lanes,
    pub(crate) next_number: u64,
    /// Recently cancelled numbers, because cancelling one again succeeds.
    pub(crate) cancelled: BTreeSet<u64>,
    #[cfg(feature = "durable")]
    pub(crate) saved: super::stored::Saved,
}

impl Mailbox {
    pub(crate) fn new(config: Arc<Config>, books: &Books) -> Mailbox {
        let next_number = first_sequence_number(books.index());
        Mailbox {
            config,
            lanes: Lanes::default(),
            next_number,
            cancelled: BTreeSet::new(),
            #[cfg(feature = "durable")]
            saved: super::stored::Saved::at(next_number),
        }
    }

    #[inline(always)]
    pub(crate) fn lane(&mut self, kind: LaneKind) -> &mut Lane {
        self.lanes.open(kind, &self.config)
    }

    #[inline(always)]
    pub(crate) fn issue_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    pub(crate) fn reconfigure(&mut self, config: Arc<Config>, books: &mut Books) {
        let was_paused = self.config.pauses_schedule();
        self.config = config;
        for lane in self.lanes.iter_mut() {
            lane.redirect(self.config.target(lane.indexes.id.kind), books);
        }
        if was_paused != self.config.pauses_schedule() {
            let from = if was_paused { books.now } else { Time::NEVER };
            let lane = self.lane(LaneKind::Main);
            lane.indexes.activates_from = from;
            lane.indexes.expect(from, books);
        }
    }

    /// `cap` is when the message expires at the latest, whatever this entity's setting.
    #[inline(always)]
    pub(crate) fn enqueue(
        &mut self,
        number: u64,
        message: Message,
        trail: &Trail,
        cap: Time,
        books: &mut Books,
    ) {
        let (now, config) = (books.now, &*self.config);
        let expires = cap.min(config.expiry_of(&message, now));
        if config.lacks_session(&message) {
            let entry = Entry::new(message, trail, now, expires);
            return self.bury(number, entry, LaneKind::Dead, Some(Cause::no_session()), books);
        }
        self.lane(LaneKind::Main).put(
            number,
            #[inline(always)]
            move || Entry::new(message, trail, now, expires),
            books,
        );
    }

    /// Moves a message from the main lane to the dead-letter queue.
    pub(crate) fn dead_letter(&mut self, number: u64, cause: Option<Cause>, books: &mut Books) {
        if let Some(entry) = self.lane(LaneKind::Main).take(number, books) {
            self.bury(number, entry, LaneKind::Dead, cause, books);
        }
    }

    /// Stores a loose entry as a dead letter, under the number that it had.
    pub(crate) fn bury(
        &mut self,
        number: u64,
        mut entry: Entry,
        kind: LaneKind,
        cause: Option<Cause>,
        books: &mut Books,
    ) {
        if let Some(cause) = cause {
            cause.write_on(&mut entry.message);
        }
        let subject = (&*self.config.path, Some(number));
        books.note(DecisionKind::DeadLettered, subject, &entry.message, || {
            Cause::read(&entry.message)
        });
        self.lane(kind).put(number, || entry, books);
    }

    /// Ends a message's lock without completing it. `is_counted` says whether that uses up one of
    /// its deliveries.
    pub(crate) fn release(
        &mut self,
        kind: LaneKind,
        number: u64,
        is_counted: bool,
        books: &mut Books,
    ) {
        let most = self.config.settings.max_delivery_count;
        let lane = self.lane(kind);
        let Some(entry) = lane.entries.get_mut(number) else { return };
        let state = entry.state;
        lane.indexes.loosen(number, entry, books);
        let is_live = kind == LaneKind::Main;
        entry.deliveries += u32::from(is_live && is_counted);
        if is_live && is_counted && entry.deliveries >= most {
            self.dead_letter(number, Some(Cause::too_many_deliveries(most)), books);
        } else if state == (State::Locked { is_deferred: true }) {
            entry.state = State::Deferred;
        } else {
            let has_expired = is_live && entry.expires <= books.now;
            lane.indexes.offer(number, entry, books);
            if has_expired {
                self.expire(number, books);
            }
        }
    }

    pub(crate) fn lose_lock(&mut self, kind: LaneKind, number: u64, books: &mut Books) {
        if let Some(entry) = self.lanes.get(kind).and_then(|lane| lane.entries.get(number)) {
            let detail = || "the lock ended before the message was settled".to_owned();
            books.note(
                DecisionKind::LockLost,
                (&self.config.path, Some(number)),
                &entry.message,
                detail,
            );
        }
        self.release(kind, number, true, books);
    }

    /// A ready message's time to live is over.
    pub(crate) fn expire(&mut self, number: u64, books: &mut Books) {
        if self.config.settings.requires_session {
            self.expire_in_session(number, books);
        } else {
            self.discard_expired(number, books);
        }
    }

    pub(crate) fn discard_expired(&mut self, number: u64, books: &mut Books) {
        let Some(entry) = self.lane(LaneKind::Main).take(number, books) else { return };
        let subject = (&*self.config.path, Some(number));
        books.note(DecisionKind::Expired, subject, &entry.message, || {
            "its time to live ended".into()
        });
        if self.config.settings.dead_letters_expired {
            self.bury(number, entry, LaneKind::Dead, Some(Cause::expired()), books);
        }
    }
}
