//! The messages at one address, and the indexes that find them by state.
//!
//! A lane only keeps its indexes true. When a message changes state is for the mailbox to say.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::books::{ANYONE, Books, Signal};
use super::entry::{Entry, State};
use super::ledger::Ledger;
use super::line::Line;
use super::sessions::Sessions;
use super::timeline::Timeline;
use crate::bus::address::{LaneId, LaneKind};
use crate::time::Time;

/// The things that happen by themselves, in the order they are played within one instant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    LockEnds(u64),
    SessionLockEnds(Arc<str>),
    Expires(u64),
    Activates(u64),
}

pub(super) struct Lane {
    pub(super) id: LaneId,
    pub(super) entries: Ledger<Entry>,
    pub(super) ready: Line,
    pub(super) sessions: Option<Sessions>,
    pub(super) forward_to: Option<Arc<str>>,
    pub(super) outgoing: BTreeMap<Arc<str>, Line>,
    pub(super) outgoing_count: usize,
    pub(super) schedule: Timeline,
    /// Scheduled messages activate no earlier. A disabled topic sets it to never.
    pub(super) activates_from: Time,
    /// When the lane last held a scheduled message.
    pub(super) last_scheduled: Time,
    locks: Timeline,
    expiries: Timeline,
    pub(super) bytes: u64,
    /// This lane's instant in the agenda.
    due: Time,
}

impl Lane {
    pub(super) fn new(id: LaneId, has_sessions: bool, forward_to: Option<Arc<str>>) -> Lane {
        Lane {
            id,
            entries: Ledger::default(),
            ready: Line::default(),
            sessions: has_sessions.then(|| Sessions::new(id)),
            forward_to,
            outgoing: BTreeMap::new(),
            outgoing_count: 0,
            schedule: Timeline::default(),
            activates_from: Time(0),
            last_scheduled: Time(0),
            locks: Timeline::default(),
            expiries: Timeline::default(),
            bytes: 0,
            due: Time::NEVER,
        }
    }

    /// Stores a loose entry.
    #[inline]
    pub(super) fn put(&mut self, number: u64, entry: Entry, books: &mut Books) {
        self.recharge(0, entry.charge(), books);
        self.entries.insert(number, entry);
    }

    #[inline]
    pub(super) fn take(&mut self, number: u64, books: &mut Books) -> Option<Entry> {
        self.loosen(number, books);
        let entry = self.entries.remove(number)?;
        self.recharge(entry.charge(), 0, books);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(&entry, books, |session| session.members.remove(number));
        }
        Some(entry)
    }

    #[inline]
    pub(super) fn recharge(&mut self, before: u64, after: u64, books: &mut Books) {
        self.bytes = self.bytes + after - before;
        books.bytes = books.bytes + after - before;
    }

    /// Takes a message out of the indexes of its state.
    #[inline]
    pub(super) fn loosen(&mut self, number: u64, books: &mut Books) {
        let Some(entry) = self.entries.get_mut(number) else { return };
        let state = std::mem::replace(&mut entry.state, State::Loose);
        if state == State::Ready && entry.expires != Time::NEVER && self.id.kind == LaneKind::Main {
            self.expiries.cancel(entry.ticket, entry.expires, number);
        }
        match (state, &mut self.sessions) {
            (State::Loose | State::Deferred, _) => {}
            (State::Ready, None) => self.ready.remove(number),
            (State::Locked { .. }, None) => self.locks.cancel(entry.ticket, entry.until, number),
            (State::Ready, Some(sessions)) => {
                sessions.edit_of(entry, books, |session| session.ready.remove(number));
            }
            (State::Locked { .. }, Some(sessions)) => {
                sessions.edit_of(entry, books, |session| session.locked.remove(number));
            }
            (State::Scheduled, _) => {
                self.schedule.cancel(entry.ticket, entry.until, number);
                self.last_scheduled = books.now;
            }
            (State::Outgoing, _) => self.leave_outbox(number),
        }
    }

    /// Makes a loose message available: to receivers, or to the entity that it must move to.
    #[inline]
    pub(super) fn offer(&mut self, number: u64, books: &mut Books) {
        if (self.forward_to.is_some() || self.id.kind == LaneKind::Transfer)
            && self.join_outbox(number, books)
        {
            return;
        }
        let Some(entry) = self.entries.get_mut(number) else { return };
        entry.state = State::Ready;
        if let Some(sessions) = &mut self.sessions {
            sessions.offer(number, entry, books);
        } else {
            self.ready.insert(number);
            books.signal_ready(self.id, ANYONE);
        }
        let expires = entry.expires;
        if expires != Time::NEVER && self.id.kind == LaneKind::Main {
            entry.ticket = self.expiries.add(expires, number);
            self.expect(expires, books);
        }
    }

    /// Locks a loose message. In a session, the session's lock is the only one that ends.
    #[inline]
    pub(super) fn lock(&mut self, number: u64, until: Time, is_deferred: bool, books: &mut Books) {
        let Some(entry) = self.entries.get_mut(number) else { return };
        (entry.state, entry.until) = (State::Locked { is_deferred }, until);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, books, |session| session.locked.insert(number));
        } else {
            entry.ticket = self.locks.add(until, number);
            self.expect(until, books);
        }
    }

    pub(super) fn put_scheduled(
        &mut self,
        number: u64,
        mut entry: Entry,
        at: Time,
        books: &mut Books,
    ) {
        (entry.state, entry.until, entry.ticket) =
            (State::Scheduled, at, self.schedule.add(at, number));
        self.put(number, entry, books);
        self.expect(at, books);
    }

    fn target_of(&self, number: u64) -> Option<Arc<str>> {
        let entry = self.entries.get(number).filter(|entry| !entry.is_stranded)?;
        match self.id.kind {
            LaneKind::Transfer => entry.other_entity.as_ref().map(|name| name.as_str().into()),
            _ => self.forward_to.clone(),
        }
    }

    fn join_outbox(&mut self, number: u64, books: &mut Books) -> bool {
        let (Some(target), Some(entry)) = (self.target_of(number), self.entries.get_mut(number))
        else {
            return false;
        };
        entry.state = State::Outgoing;
        let line = self.outgoing.entry(target.clone()).or_default();
        line.insert(number);
        self.outgoing_count += 1;
        let signal = Signal::Outgoing { lane: self.id, target };
        if books.signals.last() != Some(&signal) {
            books.signals.push(signal);
        }
        true
    }

    fn leave_outbox(&mut self, number: u64) {
        let Some(target) = self.target_of(number) else { return };
        let Some(line) = self.outgoing.get_mut(&target) else { return };
        line.remove(number);
        self.outgoing_count -= 1;
        if line.is_empty() {
            self.outgoing.remove(&target);
        }
    }

    /// Sends the available messages to a new target, or keeps them for receivers.
    pub(super) fn redirect(&mut self, target: Option<Arc<str>>, books: &mut Books) {
        if self.forward_to == target {
            return;
        }
        let available = |entry: &Entry| matches!(entry.state, State::Ready | State::Outgoing);
        let entries = self.entries.iter_from(0).filter(|(_, entry)| available(entry));
        let numbers: Vec<u64> = entries.map(|(number, _)| number).collect();
        numbers.iter().for_each(|number| self.loosen(*number, books));
        self.forward_to = target;
        numbers.iter().for_each(|number| self.offer(*number, books));
    }

    /// Makes sure that the agenda comes to this lane by `at`. It may come early and find nothing,
    /// which is cheaper than moving it whenever a deadline is cancelled.
    #[inline]
    pub(super) fn expect(&mut self, at: Time, books: &mut Books) {
        if at < self.due {
            self.set_due(at, books);
        }
    }

    pub(super) fn set_due(&mut self, at: Time, books: &mut Books) {
        if at == self.due {
            return;
        }
        books.agenda.remove(&(self.due, self.id));
        self.due = at;
        if at != Time::NEVER {
            books.agenda.insert((at, self.id));
            books.due = books.due.min(at);
        }
    }

    pub(super) fn next_activation(&self) -> Option<(Time, u64)> {
        self.schedule.first().map(|(at, number)| (at.max(self.activates_from), number))
    }

    pub(super) fn next_event(&self) -> Option<(Time, Event)> {
        let session_lock = self.sessions.as_ref().and_then(Sessions::first_lock_to_end);
        let events = [
            self.locks.first().map(|(at, number)| (at, Event::LockEnds(number))),
            session_lock.map(|(at, key)| (at, Event::SessionLockEnds(key))),
            self.expiries.first().map(|(at, number)| (at, Event::Expires(number))),
            self.next_activation().map(|(at, number)| (at, Event::Activates(number))),
        ];
        events.into_iter().flatten().min()
    }

    /// Forgets a ready message's expiry, which has been noted in its session.
    pub(super) fn cancel_expiry(&mut self, number: u64) {
        let Some(entry) = self.entries.get_mut(number) else { return };
        self.expiries.cancel(std::mem::take(&mut entry.ticket), entry.expires, number);
    }
}
