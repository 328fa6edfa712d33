//! Accepting, holding and releasing sessions.

use std::sync::Arc;

use bytes::Bytes;

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::journal::Dirty;
use crate::bus::fragment::subqueue::sessions::{Session, SessionLock, Sessions};
use crate::bus::model::address::{SessionLease, SubQueueKind};
use crate::call::WaitKey;
use crate::error::{Result, ensure, error};
use crate::time::Time;

impl QueueState {
    pub(crate) fn sessions(&self) -> Option<&Sessions> {
        self.subqueues.get(SubQueueKind::Main)?.indexes.sessions.as_ref()
    }

    pub(crate) fn session(&self, id: &str) -> Option<&Session> {
        self.sessions()?.get(id)
    }

    fn edit_session<T: Default>(
        &mut self,
        id: &str,
        context: &mut Context,
        change: impl FnOnce(&mut Session) -> T,
    ) -> T {
        let sessions = self.subqueue(SubQueueKind::Main).indexes.sessions.as_mut();
        sessions.map(|sessions| sessions.edit(id, context, change)).unwrap_or_default()
    }

    /// When the grant's lock ends, if it still holds the session.
    pub(crate) fn held_until(&self, lease: &SessionLease) -> Result<Time> {
        let lock = self.session(&lease.id).and_then(|session| session.lock);
        lock.filter(|lock| lock.serial == lease.serial).map(|lock| lock.until).ok_or_else(|| {
            error!(
                SessionLockLost,
                "The session lock has expired on the MessageSession '{}', or was released. Accept \
                 a new MessageSession",
                lease.id
            )
        })
    }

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
        self.purge_if_expired(id, context);
        let id = self.session(id).map_or_else(|| id.into(), |session| session.id.clone());
        let lease = SessionLease { id, serial: context.next_session_lock() };
        let until = self.lock_session(&lease, context);
        Ok((lease, until))
    }

    /// The free session with the oldest ready message, and when that was enqueued. Asking counts
    /// as listening, so sessions with an expired message are emptied on the way.
    pub(crate) fn oldest_free_session(
        &mut self,
        context: &mut Context,
    ) -> Option<(Time, Arc<str>)> {
        loop {
            let (number, id) = self.sessions()?.first_available()?;
            if !self.purge_if_expired(&id, context) {
                return Some((self.subqueue(SubQueueKind::Main).entries.get(number)?.enqueued, id));
            }
        }
    }

    /// Takes or renews the lock.
    pub(crate) fn lock_session(&mut self, lease: &SessionLease, context: &mut Context) -> Time {
        let until = context.now.plus(self.config.settings.lock_duration);
        let lock = Some(SessionLock { until, serial: lease.serial });
        self.edit_session(&lease.id, context, |session| session.lock = lock);
        self.subqueue(SubQueueKind::Main).indexes.expect(until, context);
        until
    }

    /// Frees the session and its locked messages. Only a lock that was lost counts against them.
    pub(crate) fn unlock_session(&mut self, id: &str, is_lost: bool, context: &mut Context) {
        let (lock, locked): (_, Vec<u64>) = self.edit_session(id, context, |session| {
            (session.lock.take(), session.locked.iter_from(0).collect())
        });
        for number in locked {
            if is_lost {
                self.lose_lock(SubQueueKind::Main, number, context);
            } else {
                self.release(SubQueueKind::Main, number, false, context);
            }
        }
        if let Some(lock) = lock {
            context.signal_ready(
                self.subqueue(SubQueueKind::Main).indexes.id,
                WaitKey::SessionHolder(lock.serial),
                usize::MAX,
            );
        }
    }

    pub(crate) fn set_session_state(
        &mut self,
        id: &str,
        state: Option<Bytes>,
        context: &mut Context,
    ) {
        context.journal.note(|| Dirty::Session(self.config.slot, id.to_owned()));
        let charge = |state: Option<&Bytes>| state.map_or(0, |state| state.len() as u64);
        let (after, new) = (charge(state.as_ref()), state.map(|state| (state, context.now)));
        let old =
            self.edit_session(id, context, |session| std::mem::replace(&mut session.state, new));
        let before = charge(old.as_ref().map(|(state, _)| state));
        self.subqueue(SubQueueKind::Main).indexes.recharge(before, after, context);
    }

    /// One expired message takes its whole session with it, but only while someone listens.
    pub(crate) fn expire_in_session(&mut self, number: u64, context: &mut Context) {
        let subqueue = self.subqueue(SubQueueKind::Main);
        let Some(entry) = subqueue.entries.get_mut(number) else { return };
        subqueue.indexes.cancel_expiry(entry);
        let id = entry.message.session_id().unwrap_or_default().to_owned();
        let is_held = self.edit_session(&id, context, |session| {
            session.has_expired = true;
            session.lock.is_some()
        });
        if is_held {
            self.purge_if_expired(&id, context);
        }
    }

    fn purge_if_expired(&mut self, id: &str, context: &mut Context) -> bool {
        let Some(session) = self.session(id).filter(|session| session.has_expired) else {
            return false;
        };
        // A locked message can still be completed.
        let unlocked: Vec<u64> = session.members.without(&session.locked).collect();
        self.edit_session(id, context, |session| session.has_expired = false);
        unlocked.into_iter().for_each(|number| self.discard_expired(number, context));
        true
    }
}
