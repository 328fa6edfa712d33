//! What finds a subqueue's messages by their state, and by their deadlines.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::entry::{Entry, State};
use super::locks::Locks;
use super::sessions::Sessions;
use crate::bus::fragment::context::{Context, Signal};
use crate::bus::fragment::journal::Dirty;
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::call::WaitKey;
use crate::collections::deadline_queue::{DeadlineQueue, Ticket};
use crate::collections::range_set::RangeSet;
use crate::collections::seq_map::SeqMap;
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
    pub(crate) id: SubQueueId,
    pub(crate) ready: RangeSet,
    pub(crate) sessions: Option<Sessions>,
    pub(crate) forward_to: Option<Arc<str>>,
    pub(crate) outgoing: BTreeMap<Arc<str>, RangeSet>,
    pub(crate) outgoing_count: usize,
    pub(crate) schedule: DeadlineQueue,
    /// Scheduled messages activate no earlier. A disabled topic sets it to never.
    pub(crate) activates_from: Time,
    /// When the subqueue last held a scheduled message.
    pub(crate) last_scheduled: Time,
    pub(crate) locks: Locks,
    pub(crate) expiries: DeadlineQueue,
    pub(crate) bytes: u64,
    /// This subqueue's instant in the deadlines.
    pub(crate) due: Time,
}

impl Indexes {
    pub(crate) fn new(id: SubQueueId, has_sessions: bool, forward_to: Option<Arc<str>>) -> Indexes {
        Indexes {
            id,
            ready: RangeSet::default(),
            sessions: has_sessions.then(|| Sessions::new(id)),
            forward_to,
            outgoing: BTreeMap::new(),
            outgoing_count: 0,
            schedule: DeadlineQueue::default(),
            activates_from: Time(0),
            last_scheduled: Time(0),
            locks: Locks::default(),
            expiries: DeadlineQueue::default(),
            bytes: 0,
            due: Time::NEVER,
        }
    }

    pub(crate) fn recharge(&mut self, before: u64, after: u64, context: &mut Context) {
        self.bytes = self.bytes + after - before;
        context.bytes = context.bytes + after - before;
    }

    pub(crate) fn is_mortal(&self, entry: &Entry) -> bool {
        entry.expires != Time::NEVER && self.id.kind == SubQueueKind::Main
    }

    /// For a message that is new here, or that has changed from the `before` bytes that it had.
    pub(crate) fn charge(
        &mut self,
        number: u64,
        before: u64,
        entry: &Entry,
        context: &mut Context,
    ) {
        let subqueue = self.id;
        context.journal.note(move || Dirty::Entry(subqueue, number));
        self.recharge(before, entry.charge(), context);
    }

    /// Takes a message out of the indexes of its state.
    pub(crate) fn unindex(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        let subqueue = self.id;
        context.journal.note(move || Dirty::State(subqueue, number));
        match std::mem::replace(&mut entry.state, State::Loose) {
            State::Ready => self.leave_line(number, entry, context),
            State::Locked { .. } => self.leave_locks(number, entry, context),
            state => self.leave_other(state, number, entry, context.now),
        }
    }

    fn leave_line(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        if self.is_mortal(entry) {
            self.cancel_expiry(entry);
        }
        match &mut self.sessions {
            None => self.ready.remove(number),
            Some(all) => all.edit_of(entry, context, move |own| own.ready.remove(number)),
        }
    }

    fn leave_locks(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        match &mut self.sessions {
            None => self.locks.cancel(number, entry),
            Some(all) => all.edit_of(entry, context, move |own| own.locked.remove(number)),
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

    /// Counts a message that is entering the subqueue among its session's, whatever state it will have.
    pub(crate) fn enrol(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, context, move |session| session.members.insert(number));
        }
    }

    /// Takes a message that is leaving the subqueue out of every index.
    pub(crate) fn forget(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        self.unindex(number, entry, context);
        self.recharge(entry.charge(), 0, context);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, context, move |session| session.members.remove(number));
        }
    }

    /// Makes a loose message available: to receivers, or to the entity that it must move to.
    pub(crate) fn make_available(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        let may_move = self.forward_to.is_some() || self.id.kind == SubQueueKind::Transfer;
        if may_move && self.join_outbox(number, entry, context) {
            return;
        }
        entry.state = State::Ready;
        if let Some(sessions) = &mut self.sessions {
            sessions.make_available(number, entry, context);
        } else {
            self.ready.insert(number);
            context.signal_ready(self.id, WaitKey::Anyone, 1);
        }
        if self.is_mortal(entry) {
            entry.ticket = self.add_expiry(number, entry.expires, context);
        }
    }

    /// Locks a loose message. In a session, the session's lock is the only one that ends.
    pub(crate) fn lock(
        &mut self,
        number: u64,
        entry: &mut Entry,
        until: Time,
        is_deferred: bool,
        context: &mut Context,
    ) {
        (entry.state, entry.until) = (State::Locked { is_deferred }, until);
        if let Some(sessions) = &mut self.sessions {
            sessions.edit_of(entry, context, move |session| session.locked.insert(number));
        } else {
            entry.ticket = self.locks.add(until, number);
            self.expect(until, context);
        }
    }

    #[inline(never)]
    fn add_expiry(&mut self, number: u64, at: Time, context: &mut Context) -> Ticket {
        self.expect(at, context);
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
        context: &mut Context,
    ) {
        (entry.state, entry.until, entry.ticket) =
            (State::Scheduled, at, self.schedule.add(at, number));
        self.expect(at, context);
    }

    fn leave_schedule(&mut self, entry: &Entry, now: Time) {
        self.schedule.cancel(entry.ticket);
        self.last_scheduled = now;
    }

    pub(crate) fn target_of(&self, entry: &Entry) -> Option<Arc<str>> {
        match self.id.kind {
            _ if entry.is_stranded => None,
            SubQueueKind::Transfer => entry.other_entity.as_ref().map(|name| name.as_str().into()),
            _ => self.forward_to.clone(),
        }
    }

    #[inline(never)]
    fn join_outbox(&mut self, number: u64, entry: &mut Entry, context: &mut Context) -> bool {
        let Some(target) = self.target_of(entry) else { return false };
        entry.state = State::Outgoing;
        self.outgoing.entry(target.clone()).or_default().insert(number);
        self.outgoing_count += 1;
        let signal = Signal::Outgoing { subqueue: self.id, target };
        if context.signals.last() != Some(&signal) {
            context.signals.push(signal);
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

    /// Makes sure that the deadlines comes to this subqueue by `at`. It may come early and find nothing,
    /// which is cheaper than moving it whenever a deadline is cancelled.
    pub(crate) fn expect(&mut self, at: Time, context: &mut Context) {
        if at < self.due {
            rarely(move || self.set_due(at, context));
        }
    }

    pub(crate) fn set_due(&mut self, at: Time, context: &mut Context) {
        if at == self.due {
            return;
        }
        context.deadlines.remove(&(self.due, self.id));
        self.due = at;
        if at != Time::NEVER {
            context.deadlines.insert((at, self.id));
            context.due = context.due.min(at);
        }
    }

    pub(crate) fn next_activation(&self) -> Option<(Time, u64)> {
        self.schedule.first().map(|(at, number)| (at.max(self.activates_from), number))
    }

    pub(crate) fn next_event(&self, entries: &SeqMap<Entry>) -> Option<(Time, Event)> {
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
