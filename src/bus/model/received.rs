//! A message as a receiver gets it.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::dead_letter::{Cause, DESCRIPTION, REASON};
use crate::brief;
use crate::error::{Result, error};
use crate::message::{Message, Uuid};
use crate::time::{Time, rfc3339};

/// What receiving does to a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReceiveMode {
    /// Hides it from other receivers until it is settled or its lock ends.
    #[default]
    PeekLock,
    /// Removes it.
    ReceiveAndDelete,
}

/// How a stored message can be received.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MessageState {
    /// In order.
    Active,
    /// Only by its sequence number.
    Deferred,
    /// Not until its scheduled time.
    Scheduled,
}

/// How a receiver came by a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// An `Option` or `Result` of a received message keeps its tag in this field. As a whole word it lets
// the rest be moved in aligned pieces, which is much quicker.
#[repr(u64)]
pub(crate) enum DeliveryKind {
    Peeked,
    Locked,
    /// A connected client received it under a lock.
    LockedRemotely,
    Deleted,
    /// A test made it, or changed its stamps. It names no stored message.
    MadeUp,
}

impl DeliveryKind {
    pub(crate) fn check_has_lock(self) -> Result<()> {
        let cause = match self {
            DeliveryKind::Locked | DeliveryKind::LockedRemotely => return Ok(()),
            DeliveryKind::Peeked => "a peeked message has no lock; receive it first",
            DeliveryKind::Deleted => {
                "the message was removed when it was received; only PeekLock mode takes a lock"
            }
            DeliveryKind::MadeUp => {
                "the message was made or changed for a test, so it has no lock; to settle a \
                 message, send it and receive it"
            }
        };
        Err(error!(InvalidOperation, "{cause}"))
    }
}

/// One lock on one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lock {
    pub(crate) number: u64,
    /// Which of the message's locks it is, so that an earlier one is told from the present one.
    pub(crate) generation: u32,
}

/// What the broker adds to a message.
#[derive(Clone)]
pub(crate) struct Stamps {
    pub(crate) delivery_kind: DeliveryKind,
    pub(crate) number: u64,
    /// Its number in the entity to which it was first sent.
    pub(crate) first_number: u64,
    pub(crate) enqueued: Time,
    pub(crate) expires: Time,
    pub(crate) locked_until: Time,
    pub(crate) dead_letter_source: Option<Arc<String>>,
    /// The origin and token seed of the requester that got it.
    pub(crate) origin: u64,
    pub(crate) token_seed: u64,
    pub(crate) deliveries: u32,
    pub(crate) generation: u32,
    pub(crate) state: MessageState,
    /// How often it has been forwarded.
    pub(crate) hops: u8,
}

impl Stamps {
    /// The nonce of the broker that delivered it. Each opening of a namespace has another.
    pub(crate) fn broker_nonce(&self) -> u64 {
        self.origin ^ self.token_seed
    }

    /// Turns the stamps of a peek into those of a delivery.
    pub(crate) fn delivered(self, delivery_kind: DeliveryKind) -> Stamps {
        Stamps { delivery_kind, deliveries: self.deliveries + 1, ..self }
    }

    /// A remote lock is kept in the fields that name an embedded one. Fields of its own would make
    /// every received message larger.
    pub(crate) fn locked_remotely(self, token: Uuid, delivery_id: u32) -> Stamps {
        Stamps {
            origin: (token.as_u128() >> 64) as u64,
            token_seed: token.as_u128() as u64,
            generation: delivery_id,
            ..self.delivered(DeliveryKind::LockedRemotely)
        }
    }

    pub(crate) fn remote_token(&self) -> Option<Uuid> {
        let token = Uuid::from_u128(u128::from(self.origin) << 64 | u128::from(self.token_seed));
        (self.delivery_kind == DeliveryKind::LockedRemotely).then_some(token)
    }
}

const PRESENT: &str = "a received message holds its message until it is dropped";

/// A received or peeked message. It dereferences to the [`Message`] that was sent.
#[derive(Clone)]
pub struct ReceivedMessage {
    /// `None` only once this is being dropped.
    message: Option<Message>,
    pub(crate) stamps: Stamps,
}

impl ReceivedMessage {
    pub(crate) fn new(message: Message, stamps: Stamps) -> ReceivedMessage {
        ReceivedMessage { message: Some(message), stamps }
    }

    pub(crate) fn message_mut(&mut self) -> &mut Message {
        self.message.as_mut().expect(PRESENT)
    }

    pub(crate) fn lock(&self) -> Lock {
        Lock { number: self.stamps.number, generation: self.stamps.generation }
    }

    /// Its number in the queue or subscription. On a partitioned entity the top 16 bits name the
    /// fragment, and numbers are in order only within one.
    pub fn sequence_number(&self) -> i64 {
        self.stamps.number as i64
    }

    /// The number that it had in the queue or topic to which it was first sent.
    pub fn enqueued_sequence_number(&self) -> i64 {
        self.stamps.first_number as i64
    }

    /// When it was enqueued here.
    pub fn enqueued_time(&self) -> SystemTime {
        self.stamps.enqueued.into()
    }

    /// When it expires, if ever. A dead letter keeps this but does not expire.
    pub fn expires_at(&self) -> Option<SystemTime> {
        finite(self.stamps.expires)
    }

    /// Its time to live after the entity's cap. A peeked message shows the one that was sent.
    pub fn time_to_live(&self) -> Option<Duration> {
        if self.stamps.delivery_kind == DeliveryKind::Peeked || self.stamps.expires == Time::NEVER {
            return Message::time_to_live(self);
        }
        Some(self.stamps.expires.since(self.stamps.enqueued))
    }

    /// How often it has been delivered, this time included. A peek is not a delivery.
    pub fn delivery_count(&self) -> u32 {
        self.stamps.deliveries
    }

    /// The lock's token, if the message was received under a lock.
    pub fn lock_token(&self) -> Option<Uuid> {
        match self.stamps.delivery_kind {
            DeliveryKind::Locked => Some(self.lock().to_token(self.stamps.token_seed)),
            _ => self.stamps.remote_token(),
        }
    }

    /// When its lock was due to end, as of the moment it was received or peeked.
    pub fn locked_until(&self) -> Option<SystemTime> {
        finite(self.stamps.locked_until)
    }

    /// Whether it is active, deferred or scheduled.
    pub fn state(&self) -> MessageState {
        self.stamps.state
    }

    /// Why it was dead-lettered: the property `DeadLetterReason`.
    pub fn dead_letter_reason(&self) -> Option<&str> {
        self.property(REASON)?.as_str()
    }

    /// The property `DeadLetterErrorDescription`.
    pub fn dead_letter_error_description(&self) -> Option<&str> {
        self.property(DESCRIPTION)?.as_str()
    }

    /// The entity whose dead letters were forwarded here, or `FilteringEngine` if a rule failed.
    pub fn dead_letter_source(&self) -> Option<&str> {
        self.stamps.dead_letter_source.as_deref().map(String::as_str)
    }

    /// The message without the broker's stamps or a dead letter's reason and description, ready to
    /// be sent again.
    pub fn into_message(mut self) -> Message {
        let mut message = self.message.take().expect(PRESENT);
        Cause::erase_from(&mut message);
        message
    }
}

fn finite(time: Time) -> Option<SystemTime> {
    (time != Time::NEVER).then(|| time.into())
}

impl Deref for ReceivedMessage {
    type Target = Message;

    fn deref(&self) -> &Message {
        self.message.as_ref().expect(PRESENT)
    }
}

impl Drop for ReceivedMessage {
    fn drop(&mut self) {
        // Once a message is settled, this is usually its last holder.
        if let Some(message) = self.message.take() {
            message.release();
        }
    }
}

impl fmt::Debug for ReceivedMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReceivedMessage")
            .field("sequence_number", &self.sequence_number())
            .field("delivery_count", &self.delivery_count())
            .field("state", &self.state())
            .field("enqueued_time", &rfc3339(self.enqueued_time()))
            .field("lock_token", &brief::one_line(self.lock_token()))
            .field("message", &**self)
            .finish_non_exhaustive()
    }
}
