//! Accepting and listing the sessions of a remote queue or subscription.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::claim_on;
use super::management::{Management, Operation, count};
use super::receiver::AmqpReceiver;
use super::session::HeldSession;
use crate::bus::remote::{RemoteReceiver, RemoteSessions};
use crate::bus::{ReceiveMode, ReceivedMessage};
use crate::call::side::{LEAST_REMOTE_WAIT, RemoteEntity};
use crate::clock::{Clock, Sleep};
use crate::error::{ErrorKind, Result};
use crate::message::check_id_length;
use crate::time::Time;
use crate::wait::Reply;
use crate::wire::amqp::client::attaches::{self, WantedSession};
use crate::wire::amqp::client::broker::{RemoteBroker, Repeat};
use crate::wire::amqp::client::node::lacks;

/// The longest that the broker is asked to wait for a session. A longer wait asks again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A broker that gives up its wait early is asked no more often than this.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const IDS_PER_PAGE: usize = 100;
/// Asking for the sessions that were updated after the start of the year 10000 lists them all.
const NO_TIME_FILTER: Duration = Duration::from_secs(253_402_300_800);

pub(crate) struct AmqpSessions {
    management: Arc<Management>,
    mode: ReceiveMode,
}

impl AmqpSessions {
    /// It attaches the entity's node, so that a wrong name or key is reported now.
    pub(crate) async fn open(
        broker: &Arc<RemoteBroker>,
        path: &str,
        mode: ReceiveMode,
    ) -> Result<AmqpSessions> {
        let management = Management::new(broker, path)?;
        management.reply(broker.call(Repeat::Always, || management.link())).await?;
        Ok(AmqpSessions { management: Arc::new(management), mode })
    }

    async fn attach(&self, wanted: WantedSession<'_>) -> Result<Box<dyn RemoteReceiver>> {
        let Management { broker, path, .. } = &*self.management;
        let request =
            attaches::for_receiver(path, self.mode, broker.options.prefetch, Some(wanted));
        let link = broker.open_link(vec![claim_on(path)], request).await?;
        let session = HeldSession::on(link, self.management.clone())?;
        Ok(Box::new(AmqpReceiver::of_session(session, self.management.clone(), self.mode)))
    }

    /// Has the broker wait for a session until the deadline, or for as long as it will.
    async fn attach_next(&self, deadline: Time) -> Result<Option<Box<dyn RemoteReceiver>>> {
        let broker = &self.management.broker;
        let max_wait = deadline.since(broker.clock.time()).clamp(LEAST_REMOTE_WAIT, LONGEST_WAIT);
        let attaching = self.attach(WantedSession::Next(max_wait));
        match broker.before(broker.deadline().plus(max_wait), attaching).await {
            Some(Err(error)) if error.kind() == ErrorKind::ServiceTimeout => Ok(None),
            Some(attached) => attached.map(Some),
            None => Err(broker.no_answer(ErrorKind::ServiceCommunicationProblem)),
        }
    }

    async fn list_page(&self, updated_after: SystemTime, skip: usize) -> Result<Vec<String>> {
        let operation = Operation::new("get-message-sessions")
            .with("last-updated-time", updated_after)
            .with("skip", count(skip))
            .with("top", count(IDS_PER_PAGE));
        let reply = match self.management.request(Repeat::Always, operation).await {
            // Azure may answer so when there are no more.
            Err(error) if error.text().contains("session-not-found") => return Ok(Vec::new()),
            reply => reply?,
        };
        let ids = reply.get("sessions-ids").items().map(|id| id.text().map(str::to_owned));
        ids.collect::<Option<_>>().ok_or_else(|| lacks("sessions-ids"))
    }
}

impl RemoteEntity for AmqpSessions {
    fn path(&self) -> &str {
        &self.management.path
    }

    fn clock(&self) -> &Clock {
        &self.management.broker.clock
    }
}

impl RemoteSessions for AmqpSessions {
    fn mode(&self) -> ReceiveMode {
        self.mode
    }

    fn accept<'a>(&'a self, session_id: &'a str) -> Reply<'a, Box<dyn RemoteReceiver>> {
        self.management.reply(async move {
            check_id_length("SessionId", session_id)?;
            let attach = || self.attach(WantedSession::Named(session_id));
            self.management.broker.call(Repeat::Always, attach).await
        })
    }

    fn accept_next(&self, max_wait: Duration) -> Reply<'_, Option<Box<dyn RemoteReceiver>>> {
        self.management.reply(async move {
            let broker = &self.management.broker;
            let deadline = broker.clock.time().plus(max_wait);
            let last_moment = broker.deadline_after(deadline);
            loop {
                let next_try = deadline.min(broker.clock.time().plus(LEAST_PAUSE));
                let accepted = broker
                    .call_until(last_moment, Repeat::Always, || self.attach_next(deadline))
                    .await?;
                if accepted.is_some() || broker.clock.time() >= deadline {
                    return Ok(accepted);
                }
                Sleep::until(&broker.clock, next_try).await;
            }
        })
    }

    fn list(&self, updated_after: Option<SystemTime>) -> Reply<'_, Vec<String>> {
        let updated_after = updated_after.unwrap_or(SystemTime::UNIX_EPOCH + NO_TIME_FILTER);
        self.management.reply(async move {
            let mut ids = BTreeSet::new();
            let mut skip = 0;
            loop {
                let page = self.list_page(updated_after, skip).await?;
                let count_before = ids.len();
                skip += page.len();
                ids.extend(page);
                // A page may be short before the end. One that brings nothing new is the last.
                if ids.len() == count_before {
                    return Ok(ids.into_iter().collect());
                }
            }
        })
    }

    fn peek(&self, from: i64, max: usize) -> Reply<'_, Vec<ReceivedMessage>> {
        self.management.reply(async move {
            let reply =
                self.management.request(Repeat::Always, Operation::peek(from, max)?).await?;
            self.management.peeked_in(&reply)
        })
    }
}
