//! What a receiver can do with a locked message.

use super::Mailbox;
use super::delivery::is_visible;
use crate::bus::fragment::context::Books;
use crate::bus::fragment::subqueue::entry::{Entry, State};
use crate::bus::model::address::{LaneKind, Source};
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::error::{Error, Result, ensure, error};
use crate::time::Time;

impl Mailbox {
    /// Whether `settle` may be called. A transaction checks all its steps before it makes any.
    pub(crate) fn check_settlement(
        &self,
        source: &Source,
        lock: Lock,
        settlement: &Settlement,
        now: Time,
    ) -> Result<()> {
        self.check_grant(source)?;
        let entry = self.lanes.get(source.lane.kind).and_then(|lane| lane.entries.get(lock.number));
        entry.ok_or_else(|| lock_lost(source))?.check_settlement(source, lock, settlement, now)
    }

    pub(crate) fn settle(
        &mut self,
        kind: LaneKind,
        number: u64,
        settlement: &Settlement,
        books: &mut Books,
    ) {
        if settlement.disposition == Disposition::Complete {
            self.lane(kind).take(number, books);
        } else {
            self.give_back(kind, number, settlement, books);
        }
    }

    /// `check_settlement` and `settle`, with one lookup of the entry.
    #[inline(always)]
    pub(crate) fn check_and_settle(
        &mut self,
        source: &Source,
        lock: Lock,
        settlement: &Settlement,
        books: &mut Books,
    ) -> Result<()> {
        self.check_grant(source)?;
        let lane = self.lane(source.lane.kind);
        let entry = lane.entries.get_mut(lock.number).ok_or_else(|| lock_lost(source))?;
        entry.check_settlement(source, lock, settlement, books.now)?;
        if settlement.disposition == Disposition::Complete {
            lane.indexes.forget(lock.number, entry, books);
            lane.entries.discard(lock.number);
        } else {
            self.give_back(source.lane.kind, lock.number, settlement, books);
        }
        Ok(())
    }

    /// A session's receiver must still hold the session.
    #[inline(always)]
    pub(crate) fn check_grant(&self, source: &Source) -> Result<()> {
        source.session.as_ref().map_or(Ok(()), |grant| self.held_until(grant).map(drop))
    }

    #[inline(never)]
    fn give_back(
        &mut self,
        kind: LaneKind,
        number: u64,
        settlement: &Settlement,
        books: &mut Books,
    ) {
        let lane = self.lane(kind);
        let Some(entry) = lane.entries.get_mut(number) else { return };
        if settlement.disposition == Disposition::Defer {
            entry.state = State::Locked { is_deferred: true };
        }
        let before = entry.charge();
        if settlement.write_on(&mut entry.message) {
            lane.indexes.charge(number, before, entry, books);
        }
        if settlement.disposition == Disposition::DeadLetter {
            self.dead_letter(number, None, books);
        } else {
            self.release(kind, number, true, books);
        }
    }

    pub(crate) fn renew(&mut self, source: &Source, lock: Lock, books: &mut Books) -> Result<Time> {
        ensure!(
            source.session.is_none(),
            InvalidOperation,
            "a session's messages have no lock of their own; renew the session's lock"
        );
        self.check_settlement(source, lock, &Settlement::complete(), books.now)?;
        let until = books.now.plus(self.config.settings.lock_duration);
        let lane = self.lane(source.lane.kind);
        let entry = lane.entries.get_mut(lock.number).ok_or_else(|| lock_lost(source))?;
        let is_deferred = entry.state == State::Locked { is_deferred: true };
        lane.indexes.loosen(lock.number, entry, books);
        lane.indexes.lock(lock.number, entry, until, is_deferred, books);
        Ok(until)
    }
}

impl Entry {
    #[inline(always)]
    fn check_settlement(
        &self,
        source: &Source,
        lock: Lock,
        settlement: &Settlement,
        now: Time,
    ) -> Result<()> {
        let is_held = self.is_locked()
            && self.generation == lock.generation
            && (self.until > now || source.session.is_some())
            && is_visible(source, &self.message);
        if !is_held {
            return Err(lock_lost(source));
        }
        ensure!(
            settlement.disposition != Disposition::DeadLetter || source.lane.kind == LaneKind::Main,
            InvalidOperation,
            "a message in a dead-letter queue cannot be dead-lettered; complete it to remove it"
        );
        settlement.check_fits(&self.message)
    }
}

#[cold]
pub(crate) fn lock_lost(source: &Source) -> Error {
    if source.session.is_some() {
        return error!(
            SessionLockLost,
            "The session lock does not cover this message. It was settled already, or received \
             under another lock"
        );
    }
    error!(
        MessageLockLost,
        "The lock supplied is invalid. Either the lock expired, or the message has already been \
         removed from the queue. Renew the lock or lengthen the lock duration if the work takes \
         longer"
    )
}
