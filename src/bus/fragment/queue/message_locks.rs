//! A message's lock: who holds it, renewing it, and what follows when it ends.

use super::QueueState;
use super::delivery::is_visible;
use super::delivery_limit::{Delivery, DeliveryLimit};
use super::ended_locks::{LockEnd, LockId};
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::Entry;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::Disposition;
use crate::error::{Error, Result, ensure, error};
use crate::explain::DecisionKind;
use crate::time::Time;

impl QueueState {
    /// When a lock that is taken or renewed at `now` ends, on a message or on a session.
    pub(super) fn end_of_new_lock(&self, now: Time) -> Time {
        now.plus(self.config.settings.lock_duration)
    }

    /// The message under `lock`, if the requester still holds that lock.
    #[inline(always)]
    pub(crate) fn check_message_lock(
        &self,
        requester: &Requester,
        lock: Lock,
        now: Time,
    ) -> Result<&Entry> {
        self.check_lease(requester)?;
        match self.entry(requester.subqueue.kind, lock.number) {
            Some(entry) if holds_lock(requester, lock, entry, now) => Ok(entry),
            _ => Err(self.refuse_former_holder(requester, lock, now)),
        }
    }

    #[cold]
    fn refuse_former_holder(&self, requester: &Requester, lock: Lock, now: Time) -> Error {
        lock_lost(requester, self.end_of_lock(requester, lock, now))
    }

    /// How a lock that the requester does not hold has ended, if that is known.
    fn end_of_lock(&self, requester: &Requester, lock: Lock, now: Time) -> Option<LockEnd> {
        let kind = requester.subqueue.kind;
        if let Some(end) = self.ended_locks.find(LockId::Message(kind, lock)) {
            return Some(end);
        }
        let Some(entry) = self.entry(kind, lock.number) else {
            // Transfers are numbered apart, so the queue's numbers say nothing of them.
            if kind == SubQueueKind::TransferDead {
                return None;
            }
            if lock.number < self.cleared_below {
                return Some(LockEnd::Cleared);
            }
            let was_issued = lock.number < self.next_number;
            let was_completed = was_issued && self.ended_locks.knows_all_of(lock.number);
            return was_completed.then_some(LockEnd::Settled(Disposition::Complete));
        };
        // A settlement does not wait for the deadline that ends its lock to be played.
        let is_overdue = requester.session.is_none()
            && entry.is_locked()
            && entry.generation == lock.generation
            && entry.until() <= now;
        is_overdue.then_some(LockEnd::Expired { at: entry.until() })
    }

    /// Call it before a message's lock ends in any way but by completing the message.
    pub(super) fn note_lock_end(&mut self, kind: SubQueueKind, number: u64, end: LockEnd) {
        let entry = self.entry(kind, number).expect("a locked message stays until its lock ends");
        let lock = Lock { number, generation: entry.generation };
        self.ended_locks.note(LockId::Message(kind, lock), end);
    }

    /// Returns the lock's new end.
    pub(crate) fn renew_message_lock(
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
        self.check_message_lock(requester, lock, context.now)?;
        let until = self.end_of_new_lock(context.now);
        self.subqueue_mut(requester.subqueue.kind).lock(lock.number, until, context);
        if context.is_recording {
            self.explain_renewal(requester.subqueue.kind, lock.number, until, context);
        }
        Ok(until)
    }

    /// Ends a lock that its holder did not settle in time. The delivery counts.
    pub(crate) fn lose_message_lock(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        end: LockEnd,
        context: &mut Context,
    ) {
        self.note_lock_end(kind, number, end);
        let entry = self.entry(kind, number).expect("a locked message stays until its lock ends");
        context.explain(
            DecisionKind::LockLost,
            self.subject(number, &entry.message),
            || "the lock ended before the message was settled",
        );
        self.subqueue_mut(kind).totals.locks_lost += 1;
        self.unlock(kind, number, Delivery::Counted, context);
    }

    /// Ends a message's lock without completing it. The message is dead-lettered at the delivery
    /// limit, or deferred, or available again.
    pub(super) fn unlock(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        delivery: Delivery,
        context: &mut Context,
    ) {
        if self.enforce_delivery_limit(kind, number, delivery, context) == DeliveryLimit::Reached {
            return;
        }
        let subqueue = self.subqueue_mut(kind);
        let entry = subqueue.entry(number);
        if entry.is_deferred() {
            subqueue.defer(number, context);
            return;
        }
        // A message does not expire while it is locked, so its time may be over by now.
        let is_overdue = subqueue.is_past_expiry(entry, context.now);
        subqueue.make_available(number, context);
        if is_overdue {
            self.expire(number, context);
        }
    }
}

#[inline]
fn holds_lock(requester: &Requester, lock: Lock, entry: &Entry, now: Time) -> bool {
    // In a session a message is locked for as long as the session is, which may have been renewed.
    let is_in_time = entry.until() > now || requester.session.is_some();
    entry.is_locked()
        && entry.generation == lock.generation
        && is_in_time
        && is_visible(requester, entry)
}

/// The error for a requester who does not hold a message's lock. After Azure's text it says how the
/// lock ended, if that is known.
pub(crate) fn lock_lost(requester: &Requester, end: Option<LockEnd>) -> Error {
    if requester.session.is_some() {
        let cause = match end {
            Some(end) => end.to_string(),
            None => "It was settled already, or received under another lock".to_owned(),
        };
        return error!(SessionLockLost, "The session lock does not cover this message. {cause}");
    }
    let cause = match end {
        Some(end) => end.to_string(),
        None => "Renew the lock or lengthen the lock duration if the work takes longer".to_owned(),
    };
    error!(
        MessageLockLost,
        "The lock supplied is invalid. Either the lock expired, or the message has already been \
         removed from the queue. {cause}"
    )
}
