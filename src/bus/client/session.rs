//! Receiving by session.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::receiver::Receiver;
use crate::bus::model::received::{ReceiveMode, ReceivedMessage};
use crate::bus::remote::{RemoteReceiver, RemoteSession, RemoteSessions};
use crate::bus::shell::{AcceptedSession, ReceiverLink};
use crate::call::side::Side;
use crate::call::{Addressee, Call};
use crate::clock::Clock;
use crate::error::{Result, error};
use crate::faults::Operation;
use crate::time::Time;

/// The sessions of a queue or subscription, from [`Namespace::sessions`](crate::Namespace::sessions).
///
/// Session ids ignore ASCII case, and the empty string is one.
#[derive(Clone)]
pub struct Sessions {
    side: Side<ReceiverLink, Arc<dyn RemoteSessions>>,
}

impl Sessions {
    pub(crate) fn new(link: ReceiverLink) -> Sessions {
        Sessions { side: Side::Embedded(link) }
    }

    pub(crate) fn connected(remote: Arc<dyn RemoteSessions>) -> Sessions {
        Sessions { side: Side::Connected(remote) }
    }

    pub(in crate::bus) fn clock(&self) -> &Clock {
        match &self.side {
            Side::Embedded(link) => &link.services().clock,
            Side::Connected(remote) => remote.clock(),
        }
    }

    pub(in crate::bus) fn entity_path(&self) -> &str {
        match &self.side {
            Side::Embedded(link) => link.path(),
            Side::Connected(remote) => remote.path(),
        }
    }

    pub(in crate::bus) fn receive_mode(&self) -> ReceiveMode {
        match &self.side {
            Side::Embedded(link) => link.requester.mode,
            Side::Connected(remote) => remote.mode(),
        }
    }

    /// Locks a session, which need not have any messages yet.
    ///
    /// # Errors
    /// `SessionCannotBeLocked` if another receiver holds it.
    pub async fn accept_session(&self, session_id: &str) -> Result<SessionReceiver> {
        let link = match &self.side {
            Side::Embedded(link) => link,
            Side::Connected(remote) => {
                return remote.accept(session_id).await.map(SessionReceiver::connected);
            }
        };
        link.request(Operation::Session, |call| {
            // The receiver is made at once, so that a call which is dropped later releases the session.
            link.accept_session(session_id, call).map(SessionReceiver::new)
        })
        .await
    }

    /// Locks the free session with the oldest waiting message, waiting up to a minute for one.
    ///
    /// # Errors
    /// `ServiceTimeout` after that minute.
    pub async fn accept_next_session(&self) -> Result<SessionReceiver> {
        self.accept_next_session_with_max_wait_time(Duration::from_secs(60)).await
    }

    /// Locks the free session with the oldest waiting message, if there is one now.
    pub async fn try_accept_next_session(&self) -> Result<Option<SessionReceiver>> {
        self.accept_next(Duration::ZERO).await
    }

    /// Like [`accept_next_session`](Sessions::accept_next_session), with your own wait.
    pub async fn accept_next_session_with_max_wait_time(
        &self,
        max_wait: Duration,
    ) -> Result<SessionReceiver> {
        let timed_out = || {
            error!(
                ServiceTimeout,
                "no unlocked session had messages within {max_wait:?}; try again"
            )
        };
        self.accept_next(max_wait).await?.ok_or_else(|| timed_out().on(self.entity_path()))
    }

    async fn accept_next(&self, max_wait: Duration) -> Result<Option<SessionReceiver>> {
        match &self.side {
            Side::Embedded(link) => link.accept_next_session(max_wait, SessionReceiver::new).await,
            Side::Connected(remote) => {
                Ok(remote.accept_next(max_wait).await?.map(SessionReceiver::connected))
            }
        }
    }

    /// The ids of the sessions that have messages or state, sorted.
    pub async fn list_sessions(&self) -> Result<Vec<String>> {
        self.list(None).await
    }

    /// The ids of the sessions whose state was set after that instant, sorted.
    pub async fn list_sessions_updated_after(&self, time: SystemTime) -> Result<Vec<String>> {
        self.list(Some(time)).await
    }

    async fn list(&self, updated_after: Option<SystemTime>) -> Result<Vec<String>> {
        let link = match &self.side {
            Side::Embedded(link) => link,
            Side::Connected(remote) => return remote.list(updated_after).await,
        };
        let updated_after = updated_after.map(Time::from);
        link.request(Operation::Peek, |call| link.list_sessions(updated_after, call)).await
    }

    /// Peeks the messages of all sessions without locking any, as
    /// [`Receiver::peek_messages_from`] does.
    pub async fn peek_messages_from(
        &self,
        sequence_number: i64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        let from = sequence_number.max(0);
        match &self.side {
            Side::Embedded(link) => link.peek(from as u64, max).await,
            Side::Connected(remote) => remote.peek(from, max).await,
        }
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sessions").field(&self.entity_path()).finish()
    }
}

/// Holds one session's lock. It dereferences to a [`Receiver`] of that session's messages.
///
/// Dropping the last clone releases the session. Once the lock has ended, every call fails with
/// `SessionLockLost`.
#[derive(Clone)]
pub struct SessionReceiver {
    receiver: Receiver,
    /// The end of the lock as a [`Time`], which any clone may move by renewing.
    locked_until: Arc<AtomicU64>,
}

impl SessionReceiver {
    fn new(session: AcceptedSession) -> SessionReceiver {
        SessionReceiver {
            receiver: Receiver::new(session.link),
            locked_until: Arc::new(AtomicU64::new(session.locked_until.0)),
        }
    }

    fn connected(remote: Box<dyn RemoteReceiver>) -> SessionReceiver {
        let locked_until = Time::from(session_of(&*remote).first_locked_until());
        SessionReceiver {
            receiver: Receiver::connected(remote),
            locked_until: Arc::new(AtomicU64::new(locked_until.0)),
        }
    }

    pub(super) fn holder(&self) -> Side<&ReceiverLink, &dyn RemoteSession> {
        match self.side() {
            Side::Embedded(link) => Side::Embedded(link),
            Side::Connected(remote) => Side::Connected(session_of(&**remote)),
        }
    }

    /// The session's id, as it was first written.
    pub fn session_id(&self) -> &str {
        match self.holder() {
            Side::Embedded(link) => &link.lease().id,
            Side::Connected(session) => session.id(),
        }
    }

    /// When the lock ends, unless it is renewed.
    pub fn session_locked_until(&self) -> SystemTime {
        Time(self.locked_until.load(Ordering::SeqCst)).into()
    }

    /// Makes the lock last one lock duration from now, and tells when that is.
    pub async fn renew_session_lock(&self) -> Result<SystemTime> {
        let locked_until = match self.holder() {
            Side::Embedded(link) => {
                link.request(Operation::Renew, |call| link.renew_session(call)).await?
            }
            Side::Connected(session) => session.renew_lock().await?.into(),
        };
        self.locked_until.store(locked_until.0, Ordering::SeqCst);
        Ok(locked_until.into())
    }

    /// The session's state, which outlives its messages.
    pub async fn session_state(&self) -> Result<Option<Bytes>> {
        match self.holder() {
            Side::Embedded(link) => {
                link.request(Operation::Session, |call| link.session_state(call)).await
            }
            Side::Connected(session) => session.state().await,
        }
    }

    /// Sets the session's state, which may be as large as a message.
    pub fn set_session_state(
        &self,
        state: impl Into<Bytes>,
    ) -> impl Future<Output = Result<()>> + Send {
        self.replace_state(Some(state.into()))
    }

    /// Removes the session's state.
    pub async fn clear_session_state(&self) -> Result<()> {
        self.replace_state(None).await
    }

    async fn replace_state(&self, state: Option<Bytes>) -> Result<()> {
        let link = match self.holder() {
            Side::Embedded(link) => link,
            Side::Connected(session) => return session.set_state(state, None).await,
        };
        let set = |state, call: &mut Call<'_>| link.set_session_state(state, call);
        link.request_with(Operation::Session, state, set).await
    }

    /// Releases the session for every clone. Its unsettled messages are freed, and their
    /// deliveries are not counted. Closing a session whose lock has ended does nothing.
    pub async fn close(&self) -> Result<()> {
        match self.holder() {
            Side::Embedded(link) => {
                link.release_session();
                link.services().store.commit().await
            }
            Side::Connected(session) => session.close().await,
        }
    }
}

fn session_of(remote: &dyn RemoteReceiver) -> &dyn RemoteSession {
    remote.session().expect("accepting a session gives a receiver that holds one")
}

impl fmt::Debug for SessionReceiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionReceiver")
            .field("receiver", &self.receiver)
            .field("session_id", &self.session_id())
            .field("locked_until", &self.session_locked_until())
            .finish()
    }
}

impl Deref for SessionReceiver {
    type Target = Receiver;

    fn deref(&self) -> &Receiver {
        &self.receiver
    }
}
