//! What holds of a fragment between any two operations.
//!
//! The entries are the truth. Each check derives an index from them anew, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use super::Fragment;
use super::context::Context;
use super::queue::QueueState;
use super::subqueue::SubQueue;
use super::subqueue::entry::{Entry, State};
use super::subqueue::sessions::{Session, Sessions};
use crate::bus::model::address::SubQueueKind;
use crate::collections::deadline_queue::{DeadlineQueue, Ticket};
use crate::collections::range_set::RangeSet;
use crate::error::{Result, ensure};
use crate::name::fold;
use crate::routing::first_sequence_number;
use crate::time::Time;

fn agree<T: PartialEq + Debug>(what: &str, kept: T, derived: T) -> Result<()> {
    ensure!(kept == derived, InvalidOperation, "{what}: kept {kept:?}, but derived {derived:?}");
    Ok(())
}

fn numbers_in(line: &RangeSet) -> Vec<u64> {
    line.iter_from(0).collect()
}

fn deadlines_in(timeline: &DeadlineQueue) -> BTreeSet<(Time, u64)> {
    timeline.iter().collect()
}

impl Fragment {
    pub(crate) fn check_invariants(&self) -> Result<()> {
        let mailboxes =
            || std::iter::once(&self.top_level).chain(self.subscriptions.iter().flatten());
        for queue in mailboxes() {
            queue.check(&self.context).map_err(|error| error.on(&queue.config.path))?;
        }
        let with_sessions = mailboxes().filter(|own| own.config.settings.requires_session);
        agree("mailboxes with sessions", self.session_queues, with_sessions.count())?;

        let indexes =
            || mailboxes().flat_map(QueueState::open_subqueues).map(|subqueue| &subqueue.indexes);
        agree("the fragment's bytes", self.context.bytes, indexes().map(|own| own.bytes).sum())?;
        let with_deadlines = indexes().filter(|own| own.due != Time::NEVER);
        let deadlines = with_deadlines.map(|own| (own.due, own.id)).collect();
        agree("the agenda", &self.context.deadlines, &deadlines)?;
        ensure!(
            deadlines.first().is_none_or(|(at, _)| self.context.due <= *at),
            InvalidOperation,
            "the fragment would wake after the first instant of its agenda"
        );
        Ok(())
    }
}

impl QueueState {
    fn open_subqueues(&self) -> impl Iterator<Item = &SubQueue> {
        SubQueueKind::ALL.into_iter().filter_map(|kind| self.subqueues.get(kind))
    }

    fn check(&self, context: &Context) -> Result<()> {
        for subqueue in self.open_subqueues() {
            let indexes = &subqueue.indexes;
            agree("the target", &indexes.forward_to, &self.config.target(indexes.id.kind))?;
            subqueue.check_lines()?;
            subqueue.check_deadlines()?;
            subqueue.check_bytes()?;
        }
        let Some(main) = self.subqueues.get(SubQueueKind::Main) else { return Ok(()) };
        let dead = self.subqueues.get(SubQueueKind::Dead);
        for (number, _) in main.all() {
            ensure!(
                (first_sequence_number(context.index())..self.next_number).contains(&number),
                InvalidOperation,
                "this fragment has not issued the number {number}"
            );
            ensure!(
                dead.is_none_or(|dead| dead.entries.get(number).is_none()),
                InvalidOperation,
                "message {number} is both live and dead"
            );
        }
        Ok(())
    }
}

impl SubQueue {
    fn all(&self) -> impl Iterator<Item = (u64, &Entry)> {
        self.entries.iter_from(0)
    }

    fn in_state(&self, state: State) -> impl Iterator<Item = (u64, &Entry)> {
        self.all().filter(move |(_, entry)| entry.state == state)
    }

    fn numbers_in_state(&self, state: State) -> Vec<u64> {
        self.in_state(state).map(|(number, _)| number).collect()
    }

    /// Each message is in the line of its state, and in no other.
    fn check_lines(&self) -> Result<()> {
        let indexes = &self.indexes;
        agree("the number of entries", self.entries.len(), self.all().count())?;
        agree("loose messages", self.numbers_in_state(State::Loose), Vec::new())?;

        let mut outgoing: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        for (number, entry) in self.in_state(State::Outgoing) {
            outgoing.entry(indexes.target_of(entry)).or_default().push(number);
        }
        let kept = indexes.outgoing.iter().map(|(to, line)| (Some(to.clone()), numbers_in(line)));
        agree("the outbox", &kept.collect(), &outgoing)?;
        agree("the outbox's size", indexes.outgoing_count, outgoing.values().flatten().count())?;

        let ready = numbers_in(&indexes.ready);
        match &indexes.sessions {
            None => agree("ready messages", ready, self.numbers_in_state(State::Ready)),
            Some(sessions) => {
                agree("ready messages outside sessions", ready, Vec::new())?;
                self.check_sessions(sessions)
            }
        }
    }

    fn check_sessions(&self, sessions: &Sessions) -> Result<()> {
        let mut members: BTreeMap<_, Vec<(u64, &Entry)>> = BTreeMap::new();
        for (number, entry) in self.all().filter(|(_, entry)| entry.state != State::Scheduled) {
            let key = fold(entry.message.session_id().unwrap_or_default());
            members.entry(key).or_default().push((number, entry));
        }
        for session in sessions.iter() {
            check_session(session, &members.remove(&fold(&session.id)).unwrap_or_default())?;
        }
        agree("missing sessions", members.into_keys().collect(), Vec::new())?;

        let ranks = sessions.iter().filter_map(|own| Some((own.rank()?, own.id.clone())));
        agree("free sessions", &sessions.available, &ranks.collect())?;
        let locks = sessions.iter().filter_map(|own| Some((own.lock?, own.id.clone())));
        agree("session locks", &sessions.locks, &locks.collect())
    }

    /// Whatever must happen by itself has a deadline, and the subqueue wakes by the first of them.
    fn check_deadlines(&self) -> Result<()> {
        let indexes = &self.indexes;
        let until = |(number, entry): (u64, &Entry)| (entry.until, number);
        let schedule = self.in_state(State::Scheduled).map(until).collect();
        agree("the schedule", deadlines_in(&indexes.schedule), schedule)?;

        let mortal = self.in_state(State::Ready).filter(|(_, entry)| indexes.is_mortal(entry));
        let awaited = mortal.filter(|(_, entry)| !self.has_expired_in_session(entry));
        let expiries = awaited.map(|(number, entry)| (entry.expires, number)).collect();
        agree("expiries", deadlines_in(&indexes.expiries), expiries)?;

        let locked = self.all().filter(|(_, own)| own.is_locked() && indexes.sessions.is_none());
        let (in_place, others): (Vec<_>, Vec<_>) =
            locked.partition(|(_, entry)| entry.ticket == Ticket::IN_PLACE);
        let others = others.into_iter().map(until).collect();
        agree("locks out of order", deadlines_in(&indexes.locks.others), others)?;
        ensure!(
            in_place.is_sorted_by_key(|(_, entry)| entry.until)
                && in_place.iter().all(|(number, _)| indexes.locks.in_place.contains(number)),
            InvalidOperation,
            "a lock that is kept in place is not in its place"
        );

        let firsts = [
            in_place.first().map(|(_, entry)| entry.until),
            indexes.locks.others.first().map(|(at, _)| at),
            indexes.sessions.as_ref().and_then(Sessions::first_lock_to_end).map(|(at, _)| at),
            indexes.expiries.first().map(|(at, _)| at),
            indexes.next_activation().map(|(at, _)| at),
        ];
        ensure!(
            firsts.into_iter().flatten().all(|at| indexes.due <= at),
            InvalidOperation,
            "the lane would wake after its first deadline"
        );
        Ok(())
    }

    /// Such a message has no deadline left. It goes when someone next listens to its session.
    fn has_expired_in_session(&self, entry: &Entry) -> bool {
        let id = entry.message.session_id().unwrap_or_default();
        let session = self.indexes.sessions.as_ref().and_then(|sessions| sessions.get(id));
        entry.ticket == Ticket::default() && session.is_some_and(|session| session.has_expired)
    }

    fn check_bytes(&self) -> Result<()> {
        let messages: u64 = self.all().map(|(_, entry)| entry.charge()).sum();
        let sessions = self.indexes.sessions.iter().flat_map(Sessions::iter);
        let states = sessions.filter_map(|session| session.state.as_ref());
        let states: u64 = states.map(|(state, _)| state.len() as u64).sum();
        agree("the lane's bytes", self.indexes.bytes, messages + states)
    }
}

fn check_session(session: &Session, members: &[(u64, &Entry)]) -> Result<()> {
    let numbers = |wanted: fn(&Entry) -> bool| {
        members.iter().filter(|(_, entry)| wanted(entry)).map(|(number, _)| *number).collect()
    };
    agree("a session's members", numbers_in(&session.members), numbers(|_| true))?;
    let ready = numbers(|entry| entry.state == State::Ready);
    agree("a session's ready messages", numbers_in(&session.ready), ready)?;
    agree("a session's locked messages", numbers_in(&session.locked), numbers(Entry::is_locked))?;
    ensure!(
        session.lock.is_some() || session.locked.is_empty(),
        InvalidOperation,
        "the free session '{}' has locked messages",
        session.id
    );
    ensure!(
        !members.is_empty() || session.lock.is_some() || session.state.is_some(),
        InvalidOperation,
        "the session '{}' is kept though it has nothing",
        session.id
    );
    Ok(())
}
