//! Receiving from a remote queue or subscription, and settling what was received.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;

use super::claim_on;
use super::management::{Management, Operation, count};
use super::session::{HeldSession, lost_with_link};
use super::settling::{as_operation, as_outcome, lock_tokens};
use crate::bus::model::tray::check_asks_for_any;
use crate::bus::remote::{RemoteDelivery, RemoteLock, RemoteReceiver, RemoteSession, Within};
use crate::bus::{ReceiveMode, ReceivedMessage, Settlement};
use crate::call::side::RemoteEntity;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::message::type_code;
use crate::shield::report;
use crate::time::Time;
use crate::wait::Reply;
use crate::wire::amqp::client::attaches;
use crate::wire::amqp::client::broker::{Link, RemoteBroker, Repeat};
use crate::wire::amqp::client::inbox::Demand;
use crate::wire::amqp::client::machine::Arrival;
use crate::wire::amqp::client::node::{NodeReply, lacks, nonsense};
use crate::wire::amqp::client::slot::Slot;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::delivered::read_message;
use crate::wire::amqp::transactional::state_within;
use crate::wire::amqp::values::{Value, array};

pub(crate) struct AmqpReceiver {
    /// It comes first, so that the link is closed before the connection may be.
    source: Source,
    management: Arc<Management>,
    mode: ReceiveMode,
}

enum Source {
    /// Its link is opened again after a break, once the deleted messages that the old one brought
    /// have been taken.
    Entity(Slot<Link>),
    Session(HeldSession),
}

impl AmqpReceiver {
    pub(crate) async fn open(
        broker: &Arc<RemoteBroker>,
        path: &str,
        mode: ReceiveMode,
    ) -> Result<AmqpReceiver> {
        let is_usable = |link: &Link| {
            link.look(|state| state.failure().is_none() || state.receiver().arrived() > 0)
        };
        let management = Arc::new(Management::new(broker, path)?);
        let receiver =
            AmqpReceiver { source: Source::Entity(Slot::new(is_usable)), management, mode };
        receiver.management.reply(broker.call(Repeat::Always, || receiver.link())).await?;
        Ok(receiver)
    }

    pub(super) fn of_session(
        session: HeldSession,
        management: Arc<Management>,
        mode: ReceiveMode,
    ) -> AmqpReceiver {
        AmqpReceiver { source: Source::Session(session), management, mode }
    }

    fn broker(&self) -> &Arc<RemoteBroker> {
        &self.management.broker
    }

    async fn link(&self) -> Result<Arc<Link>> {
        let slot = match &self.source {
            Source::Entity(slot) => slot,
            Source::Session(session) => {
                // Locked messages are another receiver's by now. Deleted ones exist only here.
                if self.mode == ReceiveMode::PeekLock {
                    session.check_held()?;
                }
                return Ok(session.link.clone());
            }
        };
        let open = |broker: Arc<RemoteBroker>| {
            let path = self.path();
            let request = attaches::for_receiver(path, self.mode, broker.options.prefetch, None);
            let claim = claim_on(path);
            async move { broker.open_link(vec![claim], request).await }
        };
        self.broker().reopen(slot, open).result().await
    }

    /// The link that it has now, which may have ended.
    fn held_link(&self) -> Option<Arc<Link>> {
        match &self.source {
            Source::Entity(slot) => slot.held(),
            Source::Session(session) => Some(session.link.clone()),
        }
    }

    /// The error that a caller gets when the link has ended for this cause.
    fn after_link_ended(&self, cause: Error) -> Error {
        match self.source {
            Source::Entity(_) => cause,
            Source::Session(_) => lost_with_link(cause),
        }
    }

    pub(super) async fn request(&self, repeat: Repeat, operation: Operation) -> Result<NodeReply> {
        match &self.source {
            Source::Entity(slot) => {
                self.management.request(repeat, operation.about(slot.held().as_deref())).await
            }
            Source::Session(session) => session.request(repeat, operation).await,
        }
    }

    async fn receive_once(&self, max: usize, deadline: Time) -> Result<Vec<ReceivedMessage>> {
        let link = self.link().await?;
        let arrivals = self.fetch(&link, max, deadline).await;
        self.read_all(arrivals.map_err(|cause| self.after_link_ended(cause))?)
    }

    async fn fetch(&self, link: &Link, max: usize, deadline: Time) -> Result<Vec<Arrival>> {
        loop {
            let mut demand = Demand::new(self.broker(), link, max);
            let has_arrivals = demand.wait_for_first(deadline).await?;
            if has_arrivals {
                demand.linger().await;
            }
            let drained = demand.drain().await;
            let arrivals = demand.take(|arrivals, _| arrivals);
            if !arrivals.is_empty() {
                return Ok(arrivals);
            }
            drained?;
            // Otherwise a clone of the receiver has been quicker.
            if !has_arrivals {
                return Ok(Vec::new());
            }
        }
    }

    /// A message that cannot be read costs none of the others. Its lock runs out, so in the end it is
    /// dead-lettered.
    fn read_all(&self, arrivals: Vec<Arrival>) -> Result<Vec<ReceivedMessage>> {
        let now = self.clock().now();
        let mut messages = Vec::with_capacity(arrivals.len());
        let mut failure = None;
        for Arrival { lock, payload, .. } in arrivals {
            match read_message(&payload, self.delivery_with(lock), now).map_err(nonsense) {
                Ok(message) => messages.push(message),
                Err(error) => {
                    report!(warn, target: "hearthbus", entity = self.path(), %error, "a message cannot be read");
                    failure = Some(error);
                }
            }
        }
        match failure {
            Some(error) if messages.is_empty() => Err(error),
            _ => Ok(messages),
        }
    }

    fn delivery_with(&self, lock: RemoteLock) -> RemoteDelivery {
        match self.mode {
            ReceiveMode::PeekLock => RemoteDelivery::Locked(lock),
            ReceiveMode::ReceiveAndDelete => RemoteDelivery::Deleted,
        }
    }

    /// Settles on the link that brought the message if it can, and otherwise by a request.
    async fn settle_somehow(
        &self,
        message: &ReceivedMessage,
        settlement: &Settlement,
        within: Within<'_>,
    ) -> Result<()> {
        let lock = RemoteLock::of(message)?;
        settlement.check_fits(message)?;
        let by_request =
            |repeat| self.request(repeat, as_operation(settlement, lock.token).within(within));
        let first_try = match self.settle_on_link(lock, settlement, within).await {
            Some(result) => result,
            None => by_request(Repeat::IfUnsent).await.map(drop),
        };
        match first_try {
            Err(error) if error.is_in_doubt() && within.is_none() => {
                by_request(Repeat::Always).await.map(drop).map_err(explain_second_try)
            }
            result => result,
        }
    }

    /// `None` if the link cannot make this settlement.
    async fn settle_on_link(
        &self,
        lock: RemoteLock,
        settlement: &Settlement,
        within: Within<'_>,
    ) -> Option<Result<()>> {
        let link = self.held_link()?;
        let transaction_id = link.transaction_id(within).ok()?;
        let outcome = state_within(transaction_id.as_ref(), as_outcome(settlement));
        let mut is_asked = false;
        let answer = link.ask(|state, ticket| {
            is_asked = state.live_receiver()?.settle(lock, outcome, ticket);
            Ok(())
        });
        let (Ok(answer), true) = (answer, is_asked) else { return None };
        Some(answer.get().await.map(drop))
    }
}

/// A lock that is gone on the second try may have been ended by the first.
fn explain_second_try(error: Error) -> Error {
    if !matches!(error.kind(), ErrorKind::MessageLockLost | ErrorKind::SessionLockLost) {
        return error;
    }
    let doubt = "The link broke during a first try, which may have settled the message";
    Error::new(error.kind(), format!("{}. {doubt}", error.text().trim_end_matches('.')))
}

impl RemoteEntity for AmqpReceiver {
    fn path(&self) -> &str {
        &self.management.path
    }

    fn clock(&self) -> &Clock {
        &self.broker().clock
    }
}

impl RemoteReceiver for AmqpReceiver {
    fn mode(&self) -> ReceiveMode {
        self.mode
    }

    fn session(&self) -> Option<&dyn RemoteSession> {
        match &self.source {
            Source::Entity(_) => None,
            Source::Session(session) => Some(session),
        }
    }

    fn receive(&self, max: usize, max_wait: Duration) -> Reply<'_, Vec<ReceivedMessage>> {
        self.management.reply(async move {
            check_asks_for_any(max)?;
            let deadline = self.clock().time().plus(max_wait);
            let last_moment = self.broker().deadline_after(deadline);
            self.broker()
                .call_until(last_moment, Repeat::Always, || self.receive_once(max, deadline))
                .await
        })
    }

    fn receive_deferred<'a>(&'a self, numbers: &'a [i64]) -> Reply<'a, Vec<ReceivedMessage>> {
        self.management.reply(async move {
            let numbers: BTreeSet<i64> = numbers.iter().copied().collect();
            if numbers.is_empty() {
                return Ok(Vec::new());
            }
            let takes_locks = self.mode == ReceiveMode::PeekLock;
            let operation = Operation::new("receive-by-sequence-number")
                .with(
                    "sequence-numbers",
                    array(type_code::LONG, numbers.iter().copied().map(Value::from)),
                )
                .with("receiver-settle-mode", u32::from(takes_locks));
            let reply = self.request(Repeat::IfUnsent, operation).await?;
            let delivery_of = |entry: Encoded<'_>| match entry.get("lock-token").to_value() {
                _ if !takes_locks => Ok(RemoteDelivery::Deleted),
                // No link has brought it, and no link has this token under any id.
                Value::Uuid(token) => {
                    Ok(RemoteDelivery::Locked(RemoteLock { token, delivery_id: 0 }))
                }
                _ => Err(lacks("lock-token")),
            };
            let mut messages = self.management.messages_in(&reply, delivery_of)?;
            ensure!(
                !messages.is_empty(),
                MessageNotFound,
                "the broker has no such deferred message"
            );
            messages.sort_by_key(ReceivedMessage::sequence_number);
            Ok(messages)
        })
    }

    fn peek(&self, from: i64, max: usize) -> Reply<'_, Vec<ReceivedMessage>> {
        self.management.reply(async move {
            let reply = self.request(Repeat::Always, Operation::peek(from, max)?).await?;
            self.management.peeked_in(&reply)
        })
    }

    fn settle<'a>(
        &'a self,
        message: &'a ReceivedMessage,
        settlement: &'a Settlement,
        within: Within<'a>,
    ) -> Reply<'a, ()> {
        let settling = self.settle_somehow(message, settlement, within);
        self.management.reply(self.broker().in_time_or_in_doubt(settling))
    }

    fn complete_all<'a>(&'a self, messages: &'a [ReceivedMessage]) -> Reply<'a, ()> {
        Reply::new(async move {
            let complete = Settlement::complete();
            let results =
                join_all(messages.iter().map(|message| self.settle(message, &complete, None)))
                    .await;
            let failures = results
                .into_iter()
                .enumerate()
                .filter_map(|(position, result)| Some((position, result.err()?)));
            Error::sum_up(failures.collect(), messages.len())
        })
    }

    fn renew<'a>(&'a self, message: &'a ReceivedMessage) -> Reply<'a, SystemTime> {
        self.management.reply(async move {
            let tokens = lock_tokens(RemoteLock::of(message)?.token);
            let reply = self
                .request(Repeat::Always, Operation::new("renew-lock").with("lock-tokens", tokens))
                .await?;
            reply.required("expirations", |times| times.items().next()?.time())
        })
    }

    fn delete(&self, max: usize, before: SystemTime) -> Reply<'_, usize> {
        self.management.reply(async move {
            // The wire holds whole milliseconds, and rounding down would spare the newest messages.
            let before = Time::from(before).plus(Duration::from_nanos(999_999)).floor_to_millis();
            let operation = Operation::new("batch-delete-messages")
                .with("message-count", count(max))
                .with("enqueued-time-utc", SystemTime::from(before));
            match self.request(Repeat::IfUnsent, operation).await {
                // A reply that has nothing to report may have no body.
                Ok(reply) => Ok(reply.get("message-count").number().unwrap_or(0)),
                Err(error) if error.kind() == ErrorKind::MessageNotFound => Ok(0),
                Err(error) => Err(error),
            }
        })
    }
}
