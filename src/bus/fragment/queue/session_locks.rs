//! The session lock: one receiver at a time holds a session, and with it the session's messages.
//!
//! The holder shows a [`SessionLease`] with each request. A lease is good while the session's lock
//! has the same serial number.

use std::sync::Arc;

use super::QueueState;
use super::delivery_limit::Delivery;
use super::ended_locks::{LockEnd, LockId};
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::SessionLock;
use crate::bus::model::address::{Requester, SessionLease, SubQueueKind};
use crate::error::{Error, Result, ensure, error};
use crate::explain::DecisionKind;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// A signal's count that wakes every waiter.
const EVERY_WAITER: usize = usize::MAX;

impl QueueState {
    /// The session's lock, if the lease still holds it.
    pub(crate) fn check_session_lock(&self, lease: &SessionLease) -> Result<SessionLock> {
        match self.session(&lease.id).and_then(|session| session.lock) {
            Some(lock) if lock.serial == lease.serial => Ok(lock),
            _ => Err(self.refuse_former_session_holder(lease)),
        }
    }

    /// After Azure's text the error says how the lock ended, if that is known.
    fn refuse_former_session_holder(&self, lease: &SessionLease) -> Error {
        let end = self.ended_locks.find(LockId::Session { serial: lease.serial });
        let cause = end.map(|end| format!(". {end}")).unwrap_or_default();
        error!(
            SessionLockLost,
            "The session lock has expired on the MessageSession '{}', or was released. Accept a \
             new MessageSession{cause}",
            lease.id
        )
    }

    /// A requester who receives from a session must still hold its lock.
    pub(crate) fn check_lease(&self, requester: &Requester) -> Result<()> {
        if let Some(lease) = &requester.session {
            self.check_session_lock(lease)?;
        }
        Ok(())
    }

    /// Locks a session that nobody holds. Returns the lease, and when the lock ends.
    pub(crate) fn accept_session(
        &mut self,
        id: &str,
        context: &mut Context,
    ) -> Result<(SessionLease, Time)> {
        ensure!(
            self.session(id).is_none_or(|session| session.lock.is_none()),
            SessionCannotBeLocked,
            "The requested session '{id}' cannot be accepted. It may be locked by another receiver"
        );
        if self.has_session_expired(id) {
            self.discard_expired_session(id, context);
        }
        let id_as_first_written = match self.session(id) {
            Some(session) => session.id.clone(),
            None => id.into(),
        };
        let lease = SessionLease { id: id_as_first_written, serial: context.issue_lease_serial() };
        let until = self.lock_session(&lease, context);
        Ok((lease, until))
    }

    /// When the oldest ready message of any free session was enqueued, and that session's id.
    /// Asking counts as listening, so sessions with an expired message are emptied on the way.
    pub(crate) fn oldest_free_session(
        &mut self,
        context: &mut Context,
    ) -> Option<(Time, Arc<str>)> {
        loop {
            let subqueue = self.subqueue(SubQueueKind::Main)?;
            let session = subqueue.sessions()?.first_free()?;
            if !self.has_session_expired(&session.id) {
                return Some((subqueue.entry(session.first_number).enqueued, session.id));
            }
            self.discard_expired_session(&session.id, context);
        }
    }

    /// Takes or renews the session's lock, and returns when it ends.
    pub(crate) fn lock_session(&mut self, lease: &SessionLease, context: &mut Context) -> Time {
        let until = self.end_of_new_lock(context.now);
        self.set_session_lock(&lease.id, SessionLock { until, serial: lease.serial }, context);
        until
    }

    pub(super) fn set_session_lock(&mut self, id: &str, lock: SessionLock, context: &mut Context) {
        let subqueue = self.subqueue_mut(SubQueueKind::Main);
        subqueue.edit_session(id, context, |session| session.lock = Some(lock));
        subqueue.wake_by(lock.until, context);
    }

    /// Frees a locked session and its locked messages. Their deliveries count, unless the holder
    /// has released the session.
    pub(crate) fn unlock_session(&mut self, id: &str, end: LockEnd, context: &mut Context) {
        let subqueue = self.subqueue_mut(SubQueueKind::Main);
        let subqueue_id = subqueue.id();
        let mut locked_messages = Vec::new();
        let lock = subqueue.edit_session(id, context, |session| {
            locked_messages.extend(session.locked.iter());
            session.lock.take().expect("the caller has found the session's lock")
        });
        self.ended_locks.note(LockId::Session { serial: lock.serial }, end);
        for number in locked_messages {
            if end == LockEnd::Released {
                self.release_message(number, context);
            } else {
                self.lose_message_lock(SubQueueKind::Main, number, end, context);
            }
        }
        // The former holder's waiting receives must wake, to learn that the lock is gone.
        let holder = WaitKey::SessionHolder(lock.serial);
        context.effects.signal_ready(subqueue_id, holder, EVERY_WAITER);
    }

    fn release_message(&mut self, number: u64, context: &mut Context) {
        let kind = SubQueueKind::Main;
        self.note_lock_end(kind, number, LockEnd::Released);
        self.explain_step(
            DecisionKind::Released,
            kind,
            number,
            "its session was released",
            context,
        );
        self.unlock(kind, number, Delivery::NotCounted, context);
    }
}
