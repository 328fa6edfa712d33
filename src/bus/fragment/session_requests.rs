//! Requests about sessions: their locks, their states, and which of them there are.
//!
//! The rules of the lock itself are in `queue/session_locks.rs`.

use std::sync::Arc;

use bytes::Bytes;

use super::Fragment;
use super::queue::LockEnd;
use super::subqueue::{MessageSession, SessionState};
use crate::bus::model::address::{Requester, SessionLease, SubQueueKind};
use crate::error::Result;
use crate::message::check_size;
use crate::time::Time;

impl Fragment {
    /// Locks a session that nobody holds. Returns the lease, and when the lock ends.
    pub(crate) fn accept_session(
        &mut self,
        requester: &Requester,
        id: &str,
    ) -> Result<(SessionLease, Time)> {
        self.check_can_serve(requester)?;
        self.queues.of(requester).accept_session(id, &mut self.context)
    }

    /// When the oldest ready message of any free session was enqueued, and that session's id.
    pub(crate) fn oldest_free_session(
        &mut self,
        requester: &Requester,
    ) -> Result<Option<(Time, Arc<str>)>> {
        if self.is_passed_over(requester)? {
            return Ok(None);
        }
        Ok(self.queues.of(requester).oldest_free_session(&mut self.context))
    }

    /// Renews a session's lock, and returns its new end.
    pub(crate) fn renew_session(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
    ) -> Result<Time> {
        self.check_can_serve(requester)?;
        let queue = self.queues.of(requester);
        queue.check_session_lock(lease)?;
        let until = queue.lock_session(lease, &mut self.context);
        if self.context.is_recording {
            queue.explain_session_renewal(&lease.id, until, &mut self.context);
        }
        Ok(until)
    }

    /// Frees the session if the lease still holds it, whatever the entity's status.
    pub(crate) fn release_session(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
        end: LockEnd,
    ) {
        let is_held =
            self.find_queue(requester).is_ok_and(|queue| queue.check_session_lock(lease).is_ok());
        if is_held {
            self.queues.of(requester).unlock_session(&lease.id, end, &mut self.context);
        }
    }

    pub(crate) fn session_state(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
    ) -> Result<Option<Bytes>> {
        self.check_can_serve(requester)?;
        let queue = self.queues.of(requester);
        queue.check_session_lock(lease)?;
        let session = queue.session(&lease.id).expect("a locked session exists");
        Ok(session.state.as_ref().map(|state| state.bytes.clone()))
    }

    /// A full entity still allows a state to shrink.
    pub(crate) fn check_session_state(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
        state: Option<&Bytes>,
    ) -> Result<()> {
        let old_size = self.session_state(requester, lease)?.as_ref().map_or(0, Bytes::len);
        let new_size = state.map_or(0, Bytes::len);
        check_size("session state", new_size, self.config().message_bytes)?;
        if new_size > old_size {
            self.check_room()?;
        }
        Ok(())
    }

    /// Sets a state that has been checked, and tells whether there was one before. `None` clears it.
    pub(crate) fn set_session_state(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
        state: Option<Bytes>,
    ) -> bool {
        let state = state.map(|bytes| SessionState { bytes, set_at: self.context.now });
        let subqueue = self.queues.of(requester).subqueue_mut(SubQueueKind::Main);
        subqueue.set_session_state(&lease.id, state, &mut self.context).is_some()
    }

    /// The ids of the sessions with messages or a state or, given an instant, of those whose state
    /// was set after it.
    pub(crate) fn list_sessions(
        &mut self,
        requester: &Requester,
        updated_after: Option<Time>,
    ) -> Result<Vec<String>> {
        if self.is_passed_over(requester)? {
            return Ok(Vec::new());
        }
        let is_listed = |session: &&MessageSession| match updated_after {
            Some(instant) => session.state.as_ref().is_some_and(|state| state.set_at > instant),
            None => session.state.is_some() || !session.members.is_empty(),
        };
        let listed = self.queues.of(requester).sessions().filter(is_listed);
        Ok(listed.map(|session| session.id.to_string()).collect())
    }
}
