//! What a receiver can do with a locked message.

use super::QueueState;
use super::delivery::is_visible;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::entry::{Entry, State};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::error::{Error, Result, ensure, error};
use crate::time::Time;

impl QueueState {
    /// Whether `settle` may be called. A transaction checks all its steps before it makes any.
    pub(crate) fn check_settlement(
        &self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
        now: Time,
    ) -> Result<()> {
        self.check_lease(requester)?;
        let entry = self
            .subqueues
            .get(requester.subqueue.kind)
            .and_then(|subqueue| subqueue.entries.get(lock.number));
        entry
            .ok_or_else(|| lock_lost(requester))?
            .check_settlement(requester, lock, settlement, now)
    }

    pub(crate) fn settle(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        settlement: &Settlement,
        context: &mut Context,
    ) {
        if settlement.disposition == Disposition::Complete {
            self.subqueue(kind).take(number, context);
        } else {
            self.settle_and_keep(kind, number, settlement, context);
        }
    }

    /// `check_settlement` and `settle`, with one lookup of the entry.
    pub(crate) fn check_and_settle(
        &mut self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
        context: &mut Context,
    ) -> Result<()> {
        self.check_lease(requester)?;
        let subqueue = self.subqueue(requester.subqueue.kind);
        let entry = subqueue.entries.get_mut(lock.number).ok_or_else(|| lock_lost(requester))?;
        entry.check_settlement(requester, lock, settlement, context.now)?;
        if settlement.disposition == Disposition::Complete {
            subqueue.indexes.forget(lock.number, entry, context);
            subqueue.entries.discard(lock.number);
        } else {
            self.settle_and_keep(requester.subqueue.kind, lock.number, settlement, context);
        }
        Ok(())
    }

    /// A session's receiver must still hold the session.
    pub(crate) fn check_lease(&self, requester: &Requester) -> Result<()> {
        requester.session.as_ref().map_or(Ok(()), |lease| self.held_until(lease).map(drop))
    }

    #[inline(never)]
    fn settle_and_keep(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        settlement: &Settlement,
        context: &mut Context,
    ) {
        let subqueue = self.subqueue(kind);
        let Some(entry) = subqueue.entries.get_mut(number) else { return };
        if settlement.disposition == Disposition::Defer {
            entry.state = State::Locked { is_deferred: true };
        }
        let before = entry.charge();
        if settlement.write_on(&mut entry.message) {
            subqueue.indexes.charge(number, before, entry, context);
        }
        if settlement.disposition == Disposition::DeadLetter {
            self.dead_letter(number, None, context);
        } else {
            self.release(kind, number, true, context);
        }
    }

    pub(crate) fn renew(
        &mut self,
        requester: &Requester,
        lock: Lock,
        context: &mut Context,
    ) -> Result<Time> {
        ensure!(
            requester.session.is_none(),
            InvalidOperation,
            "a session's messages have no lock of their own; renew the session's lock"
        );
        self.check_settlement(requester, lock, &Settlement::complete(), context.now)?;
        let until = context.now.plus(self.config.settings.lock_duration);
        let subqueue = self.subqueue(requester.subqueue.kind);
        let entry = subqueue.entries.get_mut(lock.number).ok_or_else(|| lock_lost(requester))?;
        let is_deferred = entry.state == State::Locked { is_deferred: true };
        subqueue.indexes.unindex(lock.number, entry, context);
        subqueue.indexes.lock(lock.number, entry, until, is_deferred, context);
        Ok(until)
    }
}

impl Entry {
    fn check_settlement(
        &self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
        now: Time,
    ) -> Result<()> {
        let is_held = self.is_locked()
            && self.generation == lock.generation
            && (self.until > now || requester.session.is_some())
            && is_visible(requester, &self.message);
        if !is_held {
            return Err(lock_lost(requester));
        }
        ensure!(
            settlement.disposition != Disposition::DeadLetter
                || requester.subqueue.kind == SubQueueKind::Main,
            InvalidOperation,
            "a message in a dead-letter queue cannot be dead-lettered; complete it to remove it"
        );
        settlement.check_fits(&self.message)
    }
}

#[cold]
pub(crate) fn lock_lost(requester: &Requester) -> Error {
    if requester.session.is_some() {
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
