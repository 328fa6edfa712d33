//! A received message that no broker delivered, for testing a handler alone.

use std::time::SystemTime;

use super::received::{DeliveryKind, MessageState, ReceivedMessage, Stamps};
use crate::clock::MANUAL_START;
use crate::message::{Message, MessageId};
use crate::random::Random;
use crate::time::Time;

/// For testing a handler without a broker.
impl ReceivedMessage {
    /// The message as if it were delivered for the first time, with sequence number 1, and had been
    /// enqueued when [`Clock::manual`](crate::Clock::manual) starts. If it has no id, it gets one.
    ///
    /// It has no lock, so settling or renewing it is `InvalidOperation`. That also holds for a
    /// real message once one of the setters below has changed it.
    ///
    /// ```
    /// # use hearthbus::{Message, ReceivedMessage};
    /// let last_try = ReceivedMessage::for_test(Message::new("2 lamps")).with_delivery_count(10);
    /// assert_eq!(last_try.delivery_count(), 10);
    /// ```
    pub fn for_test(mut message: Message) -> ReceivedMessage {
        if !message.has_id() {
            message.set_message_id(MessageId::generated(Random::new(0).next_u128()));
        }
        let stamps = Stamps {
            delivery_kind: DeliveryKind::MadeUp,
            number: 1,
            first_number: 1,
            enqueued: MANUAL_START,
            expires: expiry_of(&message, MANUAL_START),
            locked_until: Time::NEVER,
            dead_letter_source: None,
            origin: 0,
            token_seed: 0,
            deliveries: 1,
            generation: 0,
            state: MessageState::Active,
            hops: 0,
        };
        ReceivedMessage::new(message, stamps)
    }

    /// Sets [`delivery_count`](ReceivedMessage::delivery_count).
    #[must_use]
    pub fn with_delivery_count(self, count: u32) -> ReceivedMessage {
        self.restamped(|stamps| stamps.deliveries = count)
    }

    /// Sets [`enqueued_time`](ReceivedMessage::enqueued_time), from which its time to live runs.
    #[must_use]
    pub fn with_enqueued_time(self, time: SystemTime) -> ReceivedMessage {
        let enqueued = Time::from(time);
        let expires = expiry_of(&self, enqueued);
        self.restamped(|stamps| {
            stamps.enqueued = enqueued;
            stamps.expires = expires;
        })
    }

    /// Sets [`sequence_number`](ReceivedMessage::sequence_number) and
    /// [`enqueued_sequence_number`](ReceivedMessage::enqueued_sequence_number).
    #[must_use]
    pub fn with_sequence_number(self, number: i64) -> ReceivedMessage {
        self.restamped(|stamps| {
            stamps.number = number as u64;
            stamps.first_number = number as u64;
        })
    }

    /// The message loses its lock, because under another number it could settle another message.
    fn restamped(mut self, change: impl FnOnce(&mut Stamps)) -> ReceivedMessage {
        change(&mut self.stamps);
        self.stamps.delivery_kind = DeliveryKind::MadeUp;
        self.stamps.locked_until = Time::NEVER;
        self
    }
}

fn expiry_of(message: &Message, enqueued: Time) -> Time {
    message.time_to_live().map_or(Time::NEVER, |time_to_live| enqueued.plus(time_to_live))
}
