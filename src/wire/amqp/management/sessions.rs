//! Requests about sessions.

use bytes::Bytes;
use futures_util::FutureExt;

use super::{Job, Request, answer, done};
use crate::bus::{SessionReceiver, Sessions};
use crate::error::{Result, error};
use crate::name::fold;
use crate::time::Time;
use crate::wire::amqp::bus::BusReceiver;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::peer::{LinkKind, Peer};
use crate::wire::amqp::values::{LONG_STRING, Value, array};

impl<'a> Request<'a> {
    fn link_name(&self) -> Option<&'a str> {
        self.properties.get("associated-link-name").text().filter(|name| !name.is_empty())
    }

    /// On an entity with sessions: whether it is about one. Go names only that session's link.
    pub(super) fn names_a_session(&self) -> bool {
        !self.body.get("session-id").is_null() || self.link_name().is_some()
    }
}

impl Peer {
    /// The session that a link of this connection holds. The latest link counts, since an earlier
    /// one may have lost the same session's lock.
    pub(super) fn session_for(&self, request: &Request<'_>) -> Result<SessionReceiver> {
        self.endpoint.namespace.sessions(request.path)?;
        let id = request.body.get("session-id").text();
        let name = request.link_name();
        let held = self.links.values().filter_map(|link| match &link.end {
            LinkKind::BusReceiver(BusReceiver::Session(session))
                if link.path.eq_ignore_ascii_case(request.path) =>
            {
                let is_named = name == Some(&link.name);
                id.map_or(is_named, |id| fold(id) == fold(session.session_id()))
                    .then_some((is_named, session))
            }
            _ => None,
        });
        held.max_by_key(|(is_named, _)| *is_named).map(|(_, session)| session.clone()).ok_or_else(|| {
            error!(SessionLockLost, "The session lock has expired on the MessageSession. Accept a new MessageSession")
        })
    }
}

pub(super) fn renew(session: SessionReceiver) -> Job {
    async move { Ok(answer([("expiration", session.renew_session_lock().await?.into())])) }.boxed()
}

pub(super) fn state(session: SessionReceiver) -> Job {
    async move { Ok(answer([("session-state", session.session_state().await?.into())])) }.boxed()
}

pub(super) fn set_state(session: SessionReceiver, request: &Request<'_>) -> Result<Job> {
    // Go clears the state by setting an empty one.
    let state = request.body.get("session-state");
    if state.is_null() || state.bytes().is_some_and(<[u8]>::is_empty) {
        return Ok(async move { session.clear_session_state().await.map(|()| done()) }.boxed());
    }
    let state = Bytes::copy_from_slice(request.required("session-state", Encoded::bytes)?);
    Ok(async move { session.set_session_state(state).await.map(|()| done()) }.boxed())
}

pub(super) fn list(sessions: Sessions, request: &Request<'_>) -> Job {
    let (skip, top) = request.page();
    // The end of time stands for no filter.
    let after =
        request.body.get("last-updated-time").time().filter(|own| Time::from(*own) < Time::LAST);
    async move {
        let ids = match after {
            Some(after) => sessions.list_sessions_updated_after(after).await?,
            None => sessions.list_sessions().await?,
        };
        let page: Vec<Value> = ids.into_iter().skip(skip).take(top).map(Value::from).collect();
        let (is_empty, next) = (page.is_empty(), (skip + page.len()) as i32);
        Ok(answer([("sessions-ids", array(LONG_STRING, page)), ("skip", next.into())])
            .unless_empty(is_empty))
    }
    .boxed()
}
