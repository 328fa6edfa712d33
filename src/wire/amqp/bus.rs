//! Links to queues, topics and subscriptions.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use fe2o3_amqp_types::definitions::SenderSettleMode;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::attach::{filter_in, has_filter_like, number_in, text_in};
use super::dialect::Dialect;
use super::machine::{Arrival, Delivery, LinkId, Ticket};
use super::outcome::{Changes, Outcome};
use super::peer::{LinkKind, Peer};
use super::refusal::Refusal;
use super::stamping::encode_message;
use super::values::Value;
use crate::bus::{
    DESCRIPTION, Kind, REASON, ReceiveMode, ReceivedMessage, Receiver, Sender, SessionReceiver,
    Settlement,
};
use crate::error::{ErrorKind, Result, ensure, error};
use crate::message::Uuid;
use crate::message::amqp::EPOCH_TICKS;
use crate::time::signed_nanos;

const SESSION_FILTER: &str = "com.microsoft:session-filter";
/// Azure is late to tell a waiting receiver that its session is lost, and clients rely on that.
const LOST_SESSION_GRACE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) enum BusReceiver {
    Plain(Receiver),
    Session(SessionReceiver),
}

/// What it takes to settle a delivery, or to take it back.
#[derive(Clone)]
pub(super) struct Unsettled(Receiver, Arc<[ReceivedMessage]>);

impl Unsettled {
    /// Under a lock only the token is kept, so a message that is never settled here is not pinned.
    pub(super) fn new(
        receiver: &Receiver,
        messages: impl IntoIterator<Item = ReceivedMessage>,
    ) -> Unsettled {
        let by_token = |message: ReceivedMessage| {
            message.lock_token().and_then(|token| receiver.locked_by(token).ok()).unwrap_or(message)
        };
        Unsettled(receiver.clone(), messages.into_iter().map(by_token).collect())
    }

    pub(super) fn undo_delivery(&self) {
        self.0.undo_deliveries(&self.1);
    }
}

impl BusReceiver {
    pub(super) fn receiver(&self) -> &Receiver {
        match self {
            BusReceiver::Plain(receiver) => receiver,
            BusReceiver::Session(session) => session,
        }
    }

    pub(super) fn fetch(
        &self,
        max: usize,
        waits: bool,
        dialect: Dialect,
    ) -> BoxFuture<'static, Result<Vec<Delivery<Unsettled>>>> {
        let receiver = self.receiver().clone();
        let max_wait = if waits { Duration::MAX } else { Duration::ZERO };
        async move {
            let messages = receiver.read_ahead(max, max_wait).await;
            if waits && messages.as_ref().is_err_and(|own| own.kind() == ErrorKind::SessionLockLost)
            {
                tokio::time::sleep(LOST_SESSION_GRACE).await;
            }
            let deliver = |message: ReceivedMessage| Delivery {
                tag: message.lock_token().map_or(dialect.blank_tag(), tag_of),
                payload: encode_message(&message, dialect),
                held: Some(Unsettled::new(&receiver, [message])),
                is_final: false,
            };
            Ok(messages?.into_iter().map(deliver).collect())
        }
        .boxed()
    }
}

/// The token's bytes in the order of .NET's `Guid`, whose first three fields are little-endian.
fn tag_of(token: Uuid) -> Bytes {
    let mut bytes = token.as_u128().to_be_bytes();
    [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
    Bytes::copy_from_slice(&bytes)
}

/// .NET's count of 100 nanoseconds since the year 1.
fn ticks_of(time: SystemTime) -> i64 {
    (signed_nanos(time) / 100) as i64 + EPOCH_TICKS
}

pub(super) fn send(
    sender: Sender,
    arrival: &Arrival,
) -> Result<BoxFuture<'static, Result<()>>, Refusal> {
    let (_, messages) = arrival.unpack(|count, bytes| sender.check_bulk(count, bytes))?;
    Ok(async move { sender.send_messages(messages).await.map(drop) }.boxed())
}

/// A client that gives no reason or description sends a null or an empty one.
pub(super) fn with_changes(settlement: Settlement, changes: Changes) -> Settlement {
    let is_given = |(name, value): &(String, Value)| {
        ![REASON, DESCRIPTION].contains(&name.as_str())
            || (*value != Value::Null && value.as_str() != Some(""))
    };
    changes
        .into_iter()
        .filter(is_given)
        .fold(settlement, |own, (name, value)| own.with_property(name, value))
}

/// A client that is made for one kind of entity says so, and Azure holds it to that.
fn check_entity_type(attach: &Attach, actual: Kind) -> Result<()> {
    let wanted = match number_in(attach, "com.microsoft:entity-type") {
        Some(0) => Kind::Queue,
        Some(1) => Kind::Topic,
        Some(2) => Kind::Subscription,
        _ => return Ok(()),
    };
    ensure!(
        wanted == actual,
        InvalidOperation,
        "Cannot open a {wanted:?} client for entity type {actual:?}. Use the client for that type"
    );
    Ok(())
}

impl Peer {
    pub(super) fn open_sender(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), Refusal> {
        // Its messages would otherwise stay in the entity that they are only meant to pass through.
        if text_in(attach, "com.microsoft:transfer-destination-address").is_some() {
            return Err(Refusal::unsupported("hearthbus cannot send via another entity over AMQP"));
        }
        let namespace = &self.endpoint.namespace;
        let config = namespace.config_of(path)?;
        check_entity_type(attach, config.kind)?;
        let sender = namespace.create_sender(path)?;
        let max_bytes = sender.check_link()?;
        let batch = ("com.microsoft:max-message-batch-size", (config.batch_bytes as u64).into());
        self.accept(id, LinkKind::Sender(sender), Some(max_bytes), [batch], |_| ());
        Ok(())
    }

    pub(super) fn open_source(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), Refusal> {
        let mode = match attach.snd_settle_mode {
            SenderSettleMode::Settled => ReceiveMode::ReceiveAndDelete,
            _ => ReceiveMode::PeekLock,
        };
        let namespace = &self.endpoint.namespace;
        check_entity_type(attach, namespace.config_of(path)?.kind)?;
        if has_filter_like(attach, "non-exclusive-session-filter") {
            let text = "hearthbus has no non-exclusive sessions; accept the session exclusively";
            return Err(Refusal::unsupported(text));
        }
        let wanted = match filter_in(attach, SESSION_FILTER) {
            None => {
                let receiver = namespace.create_receiver_with_mode(path, mode)?;
                receiver.check_link()?;
                self.accept(
                    id,
                    LinkKind::BusReceiver(BusReceiver::Plain(receiver)),
                    None,
                    [],
                    |_| (),
                );
                return Ok(());
            }
            Some(serde_amqp::Value::Null) => None,
            Some(serde_amqp::Value::String(id)) => Some(id.clone()),
            Some(_) => return Err(error!(Argument, "a session id must be a string").into()),
        };
        let sessions = namespace.sessions_with_mode(path, mode)?;
        let max_wait = number_in(attach, "com.microsoft:timeout");
        let max_wait = max_wait.map(|millis| Duration::from_millis(millis.max(0) as u64));
        let job = async move {
            match (wanted, max_wait) {
                (Some(id), _) => sessions.accept_session(&id).await,
                (None, Some(max_wait)) => {
                    sessions.accept_next_session_with_max_wait_time(max_wait).await
                }
                (None, None) => sessions.accept_next_session().await,
            }
        };
        self.spawn_for(id, job, move |peer, session: SessionReceiver| {
            let until =
                ("com.microsoft:locked-until-utc", ticks_of(session.session_locked_until()).into());
            let session_id = session.session_id().to_owned();
            peer.accept(
                id,
                LinkKind::BusReceiver(BusReceiver::Session(session)),
                None,
                [until],
                |answer| {
                    let filters = answer.source.as_mut().and_then(|source| source.filter.as_mut());
                    // In the client's own form: Go reads only a described value, and Python only a plain one.
                    match filters.and_then(|all| all.get_mut(SESSION_FILTER)) {
                        Some(serde_amqp::Value::Described(filter)) => {
                            filter.value = session_id.into()
                        }
                        Some(filter) => *filter = session_id.into(),
                        None => {}
                    }
                },
            );
        });
        Ok(())
    }

    pub(super) fn settle(&mut self, ticket: Ticket, held: Option<Unsettled>, outcome: Outcome) {
        let checked = ticket.link.map_or(Ok(()), |id| self.check_right(id));
        let unknown = || {
            error!(MessageLockLost, "The lock supplied is invalid: the link holds no such delivery")
        };
        let held = match checked.and_then(|()| Ok(held.ok_or_else(unknown)?)) {
            Ok(held) => held,
            Err(refusal) => return self.answer(ticket, outcome, Err(refusal)),
        };
        let (settlement, changes) = match outcome.clone() {
            Outcome::Accepted => (Settlement::complete(), Ok(Vec::new())),
            Outcome::Rejected(changes) => (Settlement::dead_letter(), changes),
            Outcome::Modified { is_undeliverable: true, changes } => (Settlement::defer(), changes),
            Outcome::Modified { changes, .. } => (Settlement::abandon(), changes),
            Outcome::Released => {
                held.undo_delivery();
                return self.answer(ticket, outcome, Ok(()));
            }
        };
        let job = async move {
            let settlement = with_changes(settlement, changes?);
            for message in held.1.iter() {
                held.0.settle_message(message, settlement.clone()).await?;
            }
            Ok(())
        };
        self.spawn(job, |peer, settled| peer.answer(ticket, outcome, settled));
    }
}
