//! Requests about Service Bus's sessions.

use bytes::Bytes;
use futures_util::FutureExt;

use super::reply::{NodeReply, ReplyJob};
use super::request::NodeRequest;
use crate::bus::{SessionReceiver, Sessions};
use crate::error::{Result, error};
use crate::name::fold;
use crate::time::Time;
use crate::wire::amqp::bus::BusReceiver;
use crate::wire::amqp::codes::{status, type_code};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::peer::{AmqpPeer, LinkKind};
use crate::wire::amqp::values::{Value, array};

const SESSION_ID: &str = "session-id";
const SESSION_STATE: &str = "session-state";

impl<'a> NodeRequest<'a> {
    /// The name of the link for whose messages or session the request is made.
    fn link_name(&self) -> Option<&'a str> {
        match self.text_property("associated-link-name") {
            "" => None,
            name => Some(name),
        }
    }

    /// On an entity with sessions, it tells whether the request is about one of them. Go names only
    /// that session's link.
    pub(super) fn names_a_session(&self) -> bool {
        !self.argument(SESSION_ID).is_null() || self.link_name().is_some()
    }
}

impl AmqpPeer {
    /// The session that a request is about, which a link of this connection must hold.
    ///
    /// A link that the request names comes first. Otherwise the latest link counts, since an earlier
    /// one may have lost the same session's lock.
    pub(super) fn session_for(&self, request: &NodeRequest<'_>) -> Result<SessionReceiver> {
        // This fails if the entity is missing or has no sessions.
        self.namespace().sessions(request.entity_path)?;
        let session_id = request.argument(SESSION_ID).text();
        let link_name = request.link_name();
        let mut latest_named = None;
        let mut latest_with_id = None;
        for link in self.links.values() {
            if let LinkKind::BusReceiver(BusReceiver::Session(session)) = &link.kind
                && link.path.eq_ignore_ascii_case(request.entity_path)
                && session_id.is_none_or(|id| fold(id) == fold(session.session_id()))
            {
                if link_name == Some(&link.name) {
                    latest_named = Some(session);
                } else if session_id.is_some() {
                    latest_with_id = Some(session);
                }
            }
        }
        latest_named.or(latest_with_id).cloned().ok_or_else(|| {
            error!(
                SessionLockLost,
                "The session lock has expired on the MessageSession. Accept a new MessageSession"
            )
        })
    }
}

pub(super) fn renew_lock(session: SessionReceiver) -> ReplyJob {
    async move {
        let expiration = session.renew_session_lock().await?;
        Ok(NodeReply::of([("expiration", expiration.into())]))
    }
    .boxed()
}

pub(super) fn get_state(session: SessionReceiver) -> ReplyJob {
    async move {
        let state = session.session_state().await?;
        Ok(NodeReply::of([(SESSION_STATE, state.into())]))
    }
    .boxed()
}

/// `None` clears the state, which Go does by setting an empty one.
pub(super) fn read_state(request: &NodeRequest<'_>) -> Result<Option<Bytes>> {
    if request.argument(SESSION_STATE).is_null() {
        return Ok(None);
    }
    let state = request.required(SESSION_STATE, Encoded::bytes)?;
    Ok(if state.is_empty() { None } else { Some(Bytes::copy_from_slice(state)) })
}

pub(super) fn set_state(session: SessionReceiver, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let state = read_state(request)?;
    Ok(async move {
        match state {
            Some(state) => session.set_session_state(state).await?,
            None => session.clear_session_state().await?,
        }
        Ok(NodeReply::done())
    }
    .boxed())
}

pub(super) fn enumerate(sessions: Sessions, request: &NodeRequest<'_>) -> ReplyJob {
    let page = request.page();
    // The end of time stands for no filter.
    let updated_after =
        request.argument("last-updated-time").time().filter(|time| Time::from(*time) < Time::LAST);
    async move {
        let ids = match updated_after {
            Some(time) => sessions.list_sessions_updated_after(time).await?,
            None => sessions.list_sessions().await?,
        };
        let ids: Vec<Value> =
            ids.into_iter().skip(page.skip).take(page.top).map(Value::from).collect();
        let status = if ids.is_empty() { status::NO_CONTENT } else { status::OK };
        let next_skip = (page.skip + ids.len()) as i32;
        let entries =
            [("sessions-ids", array(type_code::STRING_32, ids)), ("skip", next_skip.into())];
        Ok(NodeReply::of(entries).with_status(status))
    }
    .boxed()
}
