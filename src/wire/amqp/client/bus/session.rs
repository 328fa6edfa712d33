//! A session that a remote receiver holds. Its lock lasts only as long as the receiver's link.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::management::{Management, Operation};
use crate::bus::remote::{RemoteSession, Within};
use crate::error::{Error, ErrorKind, Result, error};
use crate::wait::Reply;
use crate::wire::amqp::attach::{filter_value, number_property};
use crate::wire::amqp::client::broker::{Link, Repeat};
use crate::wire::amqp::client::node::{NodeReply, lacks};
use crate::wire::amqp::codes::name::{SESSION_FILTER, SESSION_LOCKED_UNTIL};
use crate::wire::amqp::dotnet::time_of;
use crate::wire::amqp::encoded::Encoded;

pub(super) struct HeldSession {
    management: Arc<Management>,
    pub(super) link: Arc<Link>,
    id: String,
    first_locked_until: SystemTime,
}

impl HeldSession {
    /// The broker's answer to the attach says which session the link holds, and for how long.
    pub(super) fn on(link: Link, management: Arc<Management>) -> Result<HeldSession> {
        let (id, first_locked_until) = link.look(|state| {
            let Some(serde_amqp::Value::String(id)) = filter_value(state.terms(), SESSION_FILTER)
            else {
                return Err(lacks(SESSION_FILTER));
            };
            let locked_until =
                number_property(state.terms(), SESSION_LOCKED_UNTIL).and_then(time_of);
            Ok((id.clone(), locked_until.ok_or_else(|| lacks(SESSION_LOCKED_UNTIL))?))
        })?;
        Ok(HeldSession { management, link: Arc::new(link), id, first_locked_until })
    }

    /// Fails once the link has ended.
    pub(super) fn check_held(&self) -> Result<()> {
        self.link.failure().map_or(Ok(()), |cause| Err(lost_with_link(cause)))
    }

    pub(super) async fn request(&self, repeat: Repeat, operation: Operation) -> Result<NodeReply> {
        let operation = operation.with("session-id", self.id.as_str()).about(Some(&self.link));
        let request = self.management.prepare(operation);
        let attempt = || async {
            self.check_held()?;
            self.management.ask(&request).await
        };
        self.management.broker.call(repeat, attempt).await
    }
}

/// The error of a session whose link has ended for this cause.
pub(super) fn lost_with_link(cause: Error) -> Error {
    // The link stays ended, so a cause that looked transient would be tried again for ever.
    if !cause.is_transient() && cause.kind() != ErrorKind::Unauthorized {
        return cause;
    }
    error!(
        SessionLockLost,
        "The session lock was lost, because {}. Accept the session again",
        cause.text()
    )
}

impl RemoteSession for HeldSession {
    fn id(&self) -> &str {
        &self.id
    }

    fn first_locked_until(&self) -> SystemTime {
        self.first_locked_until
    }

    fn renew_lock(&self) -> Reply<'_, SystemTime> {
        self.management.reply(async {
            let reply = self.request(Repeat::Always, Operation::new("renew-session-lock")).await?;
            reply.required("expiration", Encoded::time)
        })
    }

    fn state(&self) -> Reply<'_, Option<Bytes>> {
        self.management.reply(async {
            let reply = self.request(Repeat::Always, Operation::new("get-session-state")).await?;
            Ok(reply.get("session-state").bytes().map(Bytes::copy_from_slice))
        })
    }

    fn set_state<'a>(&'a self, state: Option<Bytes>, within: Within<'a>) -> Reply<'a, ()> {
        let operation = Operation::new("set-session-state").with("session-state", state);
        let request = self.request(Repeat::unless_step(within), operation.within(within));
        self.management.reply(async { request.await.map(drop) })
    }

    /// It never fails. If the broker does not hear of it, the lock ends by itself.
    fn close(&self) -> Reply<'_, ()> {
        Reply::new(async {
            let broker = &self.management.broker;
            broker.before(broker.deadline(), self.link.close()).await;
            Ok(())
        })
    }
}
