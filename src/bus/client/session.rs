//! Receiving by session.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::link::ReceiverLink;
use super::receiver::Receiver;
use crate::bus::fragment::{CatchUp, Fragment};
use crate::bus::model::address::SessionLease;
use crate::bus::model::received::ReceivedMessage;
use crate::call::Call;
use crate::error::{Result, error};
use crate::faults::{Injected, Operation};
use crate::time::Time;

/// The sessions of a queue or subscription, from [`Namespace::sessions`](crate::Namespace::sessions).
///
/// Session ids ignore ASCII case, and the empty string is one.
#[derive(Clone)]
pub struct Sessions(pub(crate) ReceiverLink);

impl Sessions {
    /// Locks a session, which need not have any messages yet.
    ///
    /// # Errors
    /// `SessionCannotBeLocked` if another receiver holds it.
    pub async fn accept_session(&self, session_id: &str) -> Result<SessionReceiver> {
        let ReceiverLink { entity, requester, .. } = &self.0;
        // The receiver is made at once, so that a call which is dropped later releases the session.
        let accept = |call: &mut Call<'_>| {
            entity.accept_session(requester, session_id, call).map(|held| self.receiver(held))
        };
        self.0.request(Operation::Session, accept).await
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
        self.accept_next(max_wait).await?.ok_or_else(|| {
            error!(
                ServiceTimeout,
                "no unlocked session had messages within {max_wait:?}; try again"
            )
            .on(&self.0.path)
        })
    }

    async fn accept_next(&self, max_wait: Duration) -> Result<Option<SessionReceiver>> {
        let ReceiverLink { entity, queue, requester, path, .. } = &self.0;
        let injected = self.0.enter(Operation::Session).await?;
        let look = |injected: Injected| {
            let mut call = Call::new(&entity.broker.services, injected);
            entity.touch(queue, call.now);
            entity.accept_next_session(queue, requester, &mut call)
        };
        let mut held = look(injected);
        if matches!(held, Ok(None)) && !max_wait.is_zero() {
            held = entity
                .wait_for(queue, requester, max_wait, || {
                    injected.check_may_wait().and_then(|()| look(injected))
                })
                .await;
        }
        let accepted = injected.reply(held, path).map(|held| held.map(|held| self.receiver(held)));
        entity.broker.services.committed(accepted).await
    }

    fn receiver(&self, (lease, until): (SessionLease, Time)) -> SessionReceiver {
        let mut link = self.0.clone();
        link.requester.session = Some(lease.clone());
        SessionReceiver { receiver: Receiver::new(link), lease, until: Arc::new(until.0.into()) }
    }

    /// The ids of the sessions that have messages or state, sorted.
    pub async fn list_sessions(&self) -> Result<Vec<String>> {
        self.list(None).await
    }

    /// The ids of the sessions whose state was set after that instant, sorted.
    pub async fn list_sessions_updated_after(&self, time: SystemTime) -> Result<Vec<String>> {
        self.list(Some(time.into())).await
    }

    async fn list(&self, after: Option<Time>) -> Result<Vec<String>> {
        let ReceiverLink { entity, requester, .. } = &self.0;
        self.0.request(Operation::Peek, |call| entity.list_sessions(requester, after, call)).await
    }

    /// Peeks the messages of all sessions without locking any, as
    /// [`Receiver::peek_messages_from`] does.
    pub async fn peek_messages_from(
        &self,
        sequence_number: i64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.0.peek(sequence_number.max(0) as u64, max).await
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sessions").field(&self.0.path).finish()
    }
}

/// Holds one session's lock. It dereferences to a [`Receiver`] of that session's messages.
///
/// Dropping the last clone releases the session. Once the lock has ended, every call fails with
/// `SessionLockLost`.
#[derive(Clone, Debug)]
pub struct SessionReceiver {
    receiver: Receiver,
    lease: SessionLease,
    until: Arc<AtomicU64>,
}

impl SessionReceiver {
    /// The session's id, as it was first written.
    pub fn session_id(&self) -> &str {
        &self.lease.id
    }

    /// When the lock ends, unless it is renewed.
    pub fn session_locked_until(&self) -> SystemTime {
        Time(self.until.load(Ordering::SeqCst)).into()
    }

    /// Makes the lock last one lock duration from now, and tells when that is.
    pub async fn renew_session_lock(&self) -> Result<SystemTime> {
        let link = &self.receiver.0.link;
        let renew = |call: &mut Call<'_>| {
            if call.injected.loses_lock {
                link.release_session(&self.lease, true, call);
            }
            self.with(call, |fragment| fragment.renew_session(&link.requester, &self.lease))
        };
        let until = link.request(Operation::Renew, renew).await?;
        self.until.store(until.0, Ordering::SeqCst);
        Ok(until.into())
    }

    /// The session's state, which outlives its messages.
    pub async fn session_state(&self) -> Result<Option<Bytes>> {
        let link = &self.receiver.0.link;
        let get = |call: &mut Call<'_>| {
            self.with(call, |own| own.session_state(&link.requester, &self.lease))
        };
        link.request(Operation::Session, get).await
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
        let link = &self.receiver.0.link;
        let set = |call: &mut Call<'_>| {
            link.entity.set_session_state(&link.queue, (&link.requester, &self.lease), state, call)
        };
        link.request(Operation::Session, set).await
    }

    /// Releases the session for every clone. Its unsettled messages are freed, and their
    /// deliveries are not counted. Closing a session whose lock has ended does nothing.
    pub async fn close(&self) -> Result<()> {
        let link = &self.receiver.0.link;
        link.release_session(&self.lease, false, &mut Call::internal(&link.entity.broker.services));
        link.entity.broker.services.store.commit().await
    }

    fn with<T>(&self, call: &mut Call<'_>, operation: impl FnOnce(&mut Fragment) -> T) -> T {
        let entity = &self.receiver.0.link.entity;
        entity.with(entity.fragment_of_session(&self.lease.id), CatchUp::All, call, operation)
    }
}

impl Deref for SessionReceiver {
    type Target = Receiver;

    fn deref(&self) -> &Receiver {
        &self.receiver
    }
}
