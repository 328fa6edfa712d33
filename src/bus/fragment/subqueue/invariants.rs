//! What holds of a subqueue between any two operations.
//!
//! The entries are the truth. Each check derives an index from them anew, and compares.

use std::collections::{BTreeMap, BTreeSet};

use super::SubQueue;
use super::entry::{Entry, EntryState};
use super::sessions::{MessageSession, SessionIndex, SessionState};
use crate::bus::fragment::charge::Charge;
use crate::bus::fragment::invariants::agree;
use crate::bus::model::config::Config;
use crate::collections::deadline_queue::{Deadline, DeadlineQueue, DeadlineTicket};
use crate::collections::range_set::RangeSet;
use crate::error::{Result, ensure};
use crate::name::fold;

/// The numbers that a session should hold, in order.
#[derive(Default)]
struct DerivedSession {
    members: Vec<u64>,
    ready: Vec<u64>,
    locked: Vec<u64>,
}

impl SubQueue {
    pub(crate) fn check_invariants(&self, config: &Config) -> Result<()> {
        agree("the target", &self.indexes.forward_to, &config.target(self.id().kind))?;
        agree("the number of entries", self.len(), self.iter().count())?;
        agree("unindexed messages", self.numbers_in_state(EntryState::Unindexed), Vec::new())?;
        self.check_outbox()?;
        self.check_ready_messages()?;
        self.check_schedule()?;
        self.check_expiries()?;
        self.check_message_locks()?;
        self.check_due()?;
        self.check_gauges()?;
        self.check_bytes()
    }

    fn in_state(&self, state: EntryState) -> impl Iterator<Item = (u64, &Entry)> {
        self.iter().filter(move |(_, entry)| entry.state == state)
    }

    fn numbers_in_state(&self, state: EntryState) -> Vec<u64> {
        self.in_state(state).map(|(number, _)| number).collect()
    }

    fn check_outbox(&self) -> Result<()> {
        let mut derived: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        for (number, entry) in self.in_state(EntryState::Outgoing) {
            derived.entry(self.indexes.target_of(entry)).or_default().push(number);
        }
        let mut kept = BTreeMap::new();
        for (target, numbers) in &self.outbox().by_target {
            kept.insert(Some(target.clone()), numbers_in(numbers));
        }
        agree("the outbox", &kept, &derived)?;
        agree("the outbox's size", self.outbox().len(), derived.values().flatten().count())
    }

    fn check_ready_messages(&self) -> Result<()> {
        let kept = numbers_in(&self.indexes.ready);
        match self.sessions() {
            None => agree("ready messages", kept, self.numbers_in_state(EntryState::Ready)),
            Some(sessions) => {
                agree("ready messages outside sessions", kept, Vec::new())?;
                self.check_session_members(sessions)?;
                check_session_indexes(sessions)
            }
        }
    }

    fn check_session_members(&self, sessions: &SessionIndex) -> Result<()> {
        let mut derived: BTreeMap<_, DerivedSession> = BTreeMap::new();
        for (number, entry) in self.iter() {
            if entry.state == EntryState::Scheduled {
                continue;
            }
            let session = derived.entry(fold(entry.session_id())).or_default();
            session.members.push(number);
            if entry.state == EntryState::Ready {
                session.ready.push(number);
            } else if entry.is_locked() {
                session.locked.push(number);
            }
        }
        for session in sessions.iter() {
            check_session(session, derived.remove(&fold(&session.id)).unwrap_or_default())?;
        }
        agree("missing sessions", derived.into_keys().collect(), Vec::new())
    }

    fn check_schedule(&self) -> Result<()> {
        let scheduled = self.in_state(EntryState::Scheduled);
        let derived = scheduled.map(|(number, entry)| Deadline { at: entry.until, number });
        agree("the schedule", deadlines_in(&self.schedule().deadlines), derived.collect())
    }

    fn check_expiries(&self) -> Result<()> {
        let mut derived = BTreeSet::new();
        for (number, entry) in self.in_state(EntryState::Ready) {
            if self.indexes.can_expire(entry) && !self.has_expired_in_session(entry) {
                derived.insert(Deadline { at: entry.expires, number });
            }
        }
        agree("expiries", deadlines_in(&self.indexes.expiries), derived)
    }

    /// Such a message has no deadline left. It goes when someone next listens to its session.
    fn has_expired_in_session(&self, entry: &Entry) -> bool {
        let session = self.sessions().and_then(|sessions| sessions.get(entry.session_id()));
        entry.ticket == DeadlineTicket::NONE && session.is_some_and(|session| session.has_expired)
    }

    fn check_message_locks(&self) -> Result<()> {
        let mut in_place = Vec::new();
        let mut out_of_order = BTreeSet::new();
        for (number, entry) in self.iter() {
            let end = Deadline { at: entry.until, number };
            if entry.ticket == DeadlineTicket::IN_PLACE {
                ensure!(
                    entry.is_locked(),
                    InvalidOperation,
                    "message {number} kept a lock's ticket"
                );
                in_place.push(end);
            } else if entry.is_locked() && self.sessions().is_none() {
                out_of_order.insert(end);
            }
        }
        let locks = &self.indexes.locks;
        agree("locks out of order", deadlines_in(&locks.out_of_order), out_of_order)?;
        ensure!(
            in_place.is_sorted() && in_place.iter().all(|end| locks.in_place.contains(&end.number)),
            InvalidOperation,
            "a lock that is kept in place is not in its place"
        );
        Ok(())
    }

    /// The subqueue wakes by the first of its deadlines.
    fn check_due(&self) -> Result<()> {
        let first_in_place =
            self.iter().find(|(_, entry)| entry.ticket == DeadlineTicket::IN_PLACE);
        let first_session_lock = self.sessions().and_then(SessionIndex::first_lock_to_end);
        let first_deadlines = [
            first_in_place.map(|(_, entry)| entry.until),
            self.indexes.locks.out_of_order.first().map(|end| end.at),
            first_session_lock.map(|(lock, _)| lock.until),
            self.indexes.expiries.first().map(|expiry| expiry.at),
            self.schedule().next_activation().map(|activation| activation.at),
        ];
        ensure!(
            first_deadlines.into_iter().flatten().all(|at| self.due() <= at),
            InvalidOperation,
            "the subqueue would wake after its first deadline"
        );
        Ok(())
    }

    fn check_gauges(&self) -> Result<()> {
        let locked = self.iter().filter(|(_, entry)| entry.is_locked());
        agree("the count of locked messages", self.count_locked(), locked.count())?;
        let deferred = self.in_state(EntryState::Deferred);
        agree("the count of deferred messages", self.count_deferred(), deferred.count())?;
        let oldest_active = self.iter().find(|(_, entry)| entry.is_active());
        ensure!(
            oldest_active.is_none_or(|(number, _)| self.indexes.active_from <= number),
            InvalidOperation,
            "the search for the oldest active message would start after it"
        );
        Ok(())
    }

    fn check_bytes(&self) -> Result<()> {
        let of_messages = self.iter().map(|(_, entry)| entry.charge());
        let sessions = self.sessions().into_iter().flat_map(SessionIndex::iter);
        let states = sessions.filter_map(|session| session.state.as_ref());
        let of_states = states.map(SessionState::charge).map(Charge::of_bytes);
        agree("the subqueue's charge", self.charge(), of_messages.chain(of_states).sum())
    }
}

fn check_session(session: &MessageSession, derived: DerivedSession) -> Result<()> {
    agree("a session's members", numbers_in(&session.members), derived.members)?;
    agree("a session's ready messages", numbers_in(&session.ready), derived.ready)?;
    agree("a session's locked messages", numbers_in(&session.locked), derived.locked)?;
    ensure!(
        session.lock.is_some() || session.locked.is_empty(),
        InvalidOperation,
        "the free session '{}' has locked messages",
        session.id
    );
    ensure!(
        !session.is_unused(),
        InvalidOperation,
        "the session '{}' is kept though it has nothing",
        session.id
    );
    Ok(())
}

fn check_session_indexes(sessions: &SessionIndex) -> Result<()> {
    let ranks = sessions.iter().filter_map(|session| Some((session.rank()?, session.id.clone())));
    agree("free sessions", &sessions.by_rank, &ranks.collect())?;
    let locks = sessions.iter().filter_map(|session| Some((session.lock?, session.id.clone())));
    agree("session locks", &sessions.by_lock, &locks.collect())
}

fn numbers_in(set: &RangeSet) -> Vec<u64> {
    set.iter().collect()
}

fn deadlines_in(queue: &DeadlineQueue) -> BTreeSet<Deadline> {
    queue.iter().collect()
}
