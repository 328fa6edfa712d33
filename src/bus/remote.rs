//! What a connected handle asks of a broker in another process. It takes the shell's place.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::model::received::{DeliveryKind, MessageState, ReceiveMode, ReceivedMessage, Stamps};
use super::model::settlement::Settlement;
use crate::call::side::RemoteEntity;
use crate::error::{Result, error};
use crate::message::{Message, MessageBatch, Uuid};
use crate::time::Time;
use crate::wait::Reply;

pub(crate) trait RemoteSender: RemoteEntity {
    /// Its messages are measured as if they had ids.
    fn empty_batch(&self) -> MessageBatch;

    fn send<'a>(&'a self, messages: Vec<Message>, within: Within<'a>) -> Reply<'a, ()>;

    /// Sends a message that has a scheduled time, and gives its number.
    fn schedule(&self, message: Message) -> Reply<'_, i64>;

    fn cancel_scheduled<'a>(&'a self, sequence_number: i64, within: Within<'a>) -> Reply<'a, ()>;
}

pub(crate) trait RemoteReceiver: RemoteEntity {
    fn mode(&self) -> ReceiveMode;

    /// The session that it holds, if it is a session's receiver.
    fn session(&self) -> Option<&dyn RemoteSession>;

    fn receive(&self, max: usize, max_wait: Duration) -> Reply<'_, Vec<ReceivedMessage>>;

    fn receive_deferred<'a>(&'a self, numbers: &'a [i64]) -> Reply<'a, Vec<ReceivedMessage>>;

    fn peek(&self, from: i64, max: usize) -> Reply<'_, Vec<ReceivedMessage>>;

    fn settle<'a>(
        &'a self,
        message: &'a ReceivedMessage,
        settlement: &'a Settlement,
        within: Within<'a>,
    ) -> Reply<'a, ()>;

    fn complete_all<'a>(&'a self, messages: &'a [ReceivedMessage]) -> Reply<'a, ()>;

    fn renew<'a>(&'a self, message: &'a ReceivedMessage) -> Reply<'a, SystemTime>;

    fn delete(&self, max: usize, before: SystemTime) -> Reply<'_, usize>;
}

pub(crate) trait RemoteSession: Send + Sync {
    fn id(&self) -> &str;

    /// When the lock was due to end, as of the moment that it was taken.
    fn first_locked_until(&self) -> SystemTime;

    fn renew_lock(&self) -> Reply<'_, SystemTime>;

    fn state(&self) -> Reply<'_, Option<Bytes>>;

    fn set_state<'a>(&'a self, state: Option<Bytes>, within: Within<'a>) -> Reply<'a, ()>;

    fn close(&self) -> Reply<'_, ()>;
}

pub(crate) trait RemoteSessions: RemoteEntity {
    fn mode(&self) -> ReceiveMode;

    fn accept<'a>(&'a self, session_id: &'a str) -> Reply<'a, Box<dyn RemoteReceiver>>;

    fn accept_next(&self, max_wait: Duration) -> Reply<'_, Option<Box<dyn RemoteReceiver>>>;

    fn list(&self, updated_after: Option<SystemTime>) -> Reply<'_, Vec<String>>;

    fn peek(&self, from: i64, max: usize) -> Reply<'_, Vec<ReceivedMessage>>;
}

/// Dropping it rolls it back.
pub(crate) trait RemoteTransaction: Send + Sync {
    /// It fails once a break has rolled the transaction back.
    fn enlist(&self) -> Result<Enlistment>;

    fn commit(self: Box<Self>) -> Reply<'static, ()>;
}

/// What makes a call a step of a remote transaction.
#[derive(Clone)]
pub(crate) struct Enlistment {
    pub(crate) transaction_id: Bytes,
    /// The id means nothing on another connection.
    pub(crate) connection_id: u64,
    /// The entity that a send must pass through.
    pub(crate) via: Option<String>,
}

/// The transaction that a call is a step of, if any.
pub(crate) type Within<'a> = Option<&'a Enlistment>;

/// What a remote broker has added to a message.
pub(crate) struct RemoteStamps {
    pub(crate) sequence_number: i64,
    pub(crate) enqueued_sequence_number: i64,
    pub(crate) enqueued_time: SystemTime,
    pub(crate) expires_at: Option<SystemTime>,
    pub(crate) locked_until: Option<SystemTime>,
    pub(crate) dead_letter_source: Option<String>,
    /// It leaves out the present delivery.
    pub(crate) earlier_deliveries: u32,
    pub(crate) state: MessageState,
}

/// How a connected receiver came by a message.
#[derive(Clone, Copy)]
pub(crate) enum RemoteDelivery {
    Peeked,
    Deleted,
    Locked(RemoteLock),
}

#[derive(Clone, Copy)]
pub(crate) struct RemoteLock {
    pub(crate) token: Uuid,
    /// The number by which the link that brought the message knows it.
    pub(crate) delivery_id: u32,
}

impl RemoteStamps {
    pub(crate) fn put_on(self, message: Message, delivery: RemoteDelivery) -> ReceivedMessage {
        let peeked = Stamps {
            delivery_kind: DeliveryKind::Peeked,
            number: self.sequence_number as u64,
            first_number: self.enqueued_sequence_number as u64,
            enqueued: self.enqueued_time.into(),
            expires: self.expires_at.map_or(Time::NEVER, Time::from),
            locked_until: self.locked_until.map_or(Time::NEVER, Time::from),
            dead_letter_source: self.dead_letter_source.map(Arc::new),
            origin: 0,
            token_seed: 0,
            // The count must have room for the present delivery.
            deliveries: self.earlier_deliveries.min(u32::MAX - 1),
            generation: 0,
            state: self.state,
            hops: 0,
        };
        let stamps = match delivery {
            RemoteDelivery::Peeked => peeked,
            RemoteDelivery::Deleted => peeked.delivered(DeliveryKind::Deleted),
            RemoteDelivery::Locked(lock) => peeked.locked_remotely(lock.token, lock.delivery_id),
        };
        ReceivedMessage::new(message, stamps)
    }
}

impl RemoteLock {
    /// The lock by which a connected receiver can settle or renew the message.
    pub(crate) fn of(message: &ReceivedMessage) -> Result<RemoteLock> {
        let stamps = &message.stamps;
        stamps.delivery_kind.check_has_lock()?;
        let token = stamps.remote_token().ok_or_else(|| {
            error!(
                MessageLockLost,
                "The lock supplied is invalid: the message was received from an embedded namespace"
            )
        })?;
        Ok(RemoteLock { token, delivery_id: stamps.generation })
    }
}
