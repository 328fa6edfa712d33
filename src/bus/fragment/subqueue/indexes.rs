//! What finds a lane's messages by their state, and by their deadlines.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entry::{Entry, State};
use super::locks::Locks;
use super::sessions::Sessions;
use crate::bus::fragment::context::{ANYONE, Books, Signal};
use crate::bus::fragment::journal::Touch;
use crate::bus::model::address::{LaneId, LaneKind};
use crate::collections::deadline_queue::{Ticket, Timeline};
use crate::collections::range_set::Line;
use crate::collections::seq_map::Ledger;
use crate::error::rarely;
use crate::time::Time;

/// The things that happen by themselves, in the order they are played within one instant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    LockEnds(u64),
    SessionLockEnds(Arc<str>),
    Expires(u64),
    Activates(u64),
}

pub(crate) struct Indexes {
    pub(crate) id: LaneId,
    pub(crate) ready: Line,
    pub(crate) sessions: Option<Sessions>,
    pub(crate) forward_to: Option<Arc<str>>,
    pub(crate) outgoing: BTreeMap<Arc<str>, Line>,
    pub(crate) outgoing_count: usize,
    pub(crate) schedule: Timeline,
    /// Scheduled messages activate no earlier. A disabled topic sets it to never.
    pub(crate) activates_from: Time,
    /// When the lane last held a scheduled message.
    pub(crate) last_scheduled: Time,
    pub(crate) locks: Locks,
    pub(crate) expiries: Timeline,
    pub(crate) bytes: u64,
    /// This lane's instant in the agenda.
    pub(crate) due: Time,
}

impl Indexes {
    pub(crate) fn new(id: LaneId, has_sessions: bool, forward_to: Option<Arc<str>>) -> Indexes {
        Indexes {
            id,
            ready: Line::default(),
            sessions: has_sessions.then(|| Sessions::new(id)),
            forward_to,
            outgoing: BTreeMap::new(),
            outgoing_count: 0,
            schedule: Timeline::default(),
            activates_from: Time(0),
            last_scheduled: Time(0),
            locks: Locks::default(),
            expiries: Timeline::default(),
            bytes: 0,
            due: Time::NEVER,
        }
    }

    #[inline(always)]
    pub(crate) fn recharge(&mut self, before: u64, after: u64, books: &mut Books) {
        self.bytes = self.bytes + after - before;
        books.bytes = books.bytes + after - before;
    }

    #[inline(always)]
    pub(crate) fn is_mortal(&self, entry: &Entry) -> bool {
        entry.expires != Time::NEVER && self.id.kind == LaneKind::Main
    }

    /// For a message that is new here, or that has changed from the `before` bytes that it had.
    #[inline(always)]
    pub(crate) fn charge(&mut self, number: u64, before: u64, entry: &Entry, books: &mut Books) {
        let lane = self.id;
        books.journal.note(move || Touch::Entry(lane, number));
        self.recharge(before, entry.charge(), books);
    }

    /// Takes a message out of the indexes of its state.
    #[inline(always)]
    pub(crate) fn loosen(&mut self, number: u64, entry: &mut Entry, books: &mut Books) {
        let lane = self.id;
        books.journal.note(move || Touch::State(lane, number));
        match std::mem::replace(&mut entry.state, State::Loose) {
            State::Ready => self.leave_line(number, entry, books),
            State::Locked { .. } => self.leave_locks(number, entry, books),
            state => self.leave_other(state, number, entry, books.now),
        }
    }

    #[inline(always)]
    fn leave_line(&mut self, number: u64, entry: &mut Entry, books: &mut Books) {
        if self.is_mortal(entry) {
            self.cancel_expiry(entry);
        }
        match &mut self.sessions {
            None => self.ready.remove(number),
            Some(all) => all.edit_of(entry, books, move |own| own.ready.remove(number)),
        }
    }

    #[inline(always)]
    fn leave_locks(&mut self, number: u64, entry: &Entry, books: &mut Books) {
        match &mut self.sessions {
            None => self.locks.cancel(number, entry),
            Some(all) => all.edit_of(entry, books, move |own| own.locked.remove(number)),
        }
    }

    /// Apart, so that the two usual states are told by a comparison and not by a jump table.
    #[cold]
    fn leave_other(&mut self, state: State, number: u64, entry: &Entry, now: Time) {
        match state {
            State::Scheduled => self.leave_schedule(entry, now),
            State::Outgoing => self.leave_outbox(number, entry),
            _ => {}
        }
    }

    /// Counts a message that is entering the lane among its session's, whatever state it will have.
    #[inline(always)]
    pub(crate) fn enrol(&mut self, number: u64, entry: &Entry, books: &mut Books) {
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, books, move |session| session.members.insert(number));
        }
    }

    /// Takes a message that is leaving the lane out of every index.
    #[inline(always)]
    pub(crate) fn forget(&mut self, number: u64, entry: &mut Entry, books: &mut Books) {
        self.loosen(number, entry, books);
        self.recharge(entry.charge(), 0, books);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, books, move |session| session.members.remove(number));
        }
    }

    /// Makes a loose message available: to receivers, or to the entity that it must move to.
    #[inline(always)]
    pub(crate) fn offer(&mut self, number: u64, entry: &mut Entry, books: &mut Books) {
        let may_move = self.forward_to.is_some() || self.id.kind == LaneKind::Transfer;
        if may_move && self.join_outbox(number, entry, books) {
            return;
        }
        entry.state = State::Ready;
        if let Some(sessions) = &mut self.sessions {
            sessions.offer(number, entry, books);
        } else {
            self.ready.insert(number);
            books.signal_ready(self.id, ANYONE, 1);
        }
        if self.is_mortal(entry) {
            entry.ticket = self.add_expiry(number, entry.expires, books);
        }
    }

    /// Locks a loose message. In a session, the session's lock is the only one that ends.
    #[inline(always)]
    pub(crate) fn lock(
        &mut self,
        number: u64,
        entry: &mut Entry,
        until: Time,
        is_deferred: bool,
        books: &mut Books,
    ) {
        (entry.state, entry.until) = (State::Locked { is_deferred }, until);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, books, move |session| session.locked.insert(number));
        } else {
            entry.ticket = self.locks.add(until, number);
            self.expect(until, books);
        }
    }

    #[inline(never)]
    fn add_expiry(&mut self, number: u64, at: Time, books: &mut Books) -> Ticket {
        self.expect(at, books);
        self.expiries.add(at, number)
    }

    /// Cancelling twice does nothing.
    #[inline(never)]
    pub(crate) fn cancel_expiry(&mut self, entry: &mut Entry) {
        self.expiries.cancel(std::mem::take(&mut entry.ticket));
    }

    pub(crate) fn hold_until(
        &mut self,
        number: u64,
        entry: &mut Entry,
        at: Time,
        books: &mut Books,
    ) {
        (entry.state, entry.until, entry.ticket) =
            (State::Scheduled, at, self.schedule.add(at, number));
        self.expect(at, books);
    }

    fn leave_schedule(&mut self, entry: &Entry, now: Time) {
        self.schedule.cancel(entry.ticket);
        self.last_scheduled = now;
    }

    pub(crate) fn target_of(&self, entry: &Entry) -> Option<Arc<str>> {
        match self.id.kind {
            _ if entry.is_stranded => None,
            LaneKind::Transfer => entry.other_entity.as_ref().map(|name| name.as_str().into()),
            _ => self.forward_to.clone(),
        }
    }

    #[inline(never)]
    fn join_outbox(&mut self, number: u64, entry: &mut Entry, books: &mut Books) -> bool {
        let Some(target) = self.target_of(entry) else { return false };
        entry.state = State::Outgoing;
        self.outgoing.entry(target.clone()).or_default().insert(number);
        self.outgoing_count += 1;
        let signal = Signal::Outgoing { lane: self.id, target };
        if books.signals.last() != Some(&signal) {
            books.signals.push(signal);
        }
        true
    }

    fn leave_outbox(&mut self, number: u64, entry: &Entry) {
        let Some(target) = self.target_of(entry) else { return };
        let Some(line) = self.outgoing.get_mut(&target) else { return };
        line.remove(number);
        self.outgoing_count -= 1;
        if line.is_empty() {
            self.outgoing.remove(&target);
        }
    }

    /// Makes sure that the agenda comes to this lane by `at`. It may come early and find nothing,
    /// which is cheaper than moving it whenever a deadline is cancelled.
    #[inline(always)]
    pub(crate) fn expect(&mut self, at: Time, books: &mut Books) {
        if at < self.due {
            rarely(move || self.set_due(at, books));
        }
    }

    pub(crate) fn set_due(&mut self, at: Time, books: &mut Books) {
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

    pub(crate) fn next_activation(&self) -> Option<(Time, u64)> {
        self.schedule.first().map(|(at, number)| (at.max(self.activates_from), number))
    }

    pub(crate) fn next_event(&self, entries: &Ledger<Entry>) -> Option<(Time, Event)> {
        let session_lock = self.sessions.as_ref().and_then(Sessions::first_lock_to_end);
        let events = [
            self.locks.first(entries).map(|(at, number)| (at, Event::LockEnds(number))),
            session_lock.map(|(at, key)| (at, Event::SessionLockEnds(key))),
            self.expiries.first().map(|(at, number)| (at, Event::Expires(number))),
            self.next_activation().map(|(at, number)| (at, Event::Activates(number))),
        ];
        events.into_iter().flatten().min()
    }
}
