//! What a receiver does for a client that is in another process.

use super::received::{Hold, Lock, MessageState, ReceivedMessage, Stamps};
use super::receiver::Receiver;
use crate::error::Result;
use crate::message::{Message, Uuid};
use crate::time::Time;

impl ReceivedMessage {
    /// The count on the wire, which leaves out the present delivery.
    pub(crate) fn earlier_deliveries(&self) -> u32 {
        self.stamps.deliveries - u32::from(self.stamps.hold != Hold::Peeked)
    }
}

impl Receiver {
    /// Takes back messages that the client did not get or does not want. No delivery is counted.
    pub(crate) fn give_back(&self, messages: &[ReceivedMessage]) {
        self.0.link.entity.undo_deliveries(&self.0.link.source, messages);
    }

    /// Stands for the message that a lock token names, well enough to renew or settle it. A token
    /// that was never given out names a lock that nobody holds.
    pub(crate) fn locked_by(&self, token: Uuid) -> Result<ReceivedMessage> {
        let source = &self.0.link.source;
        let Lock { number, generation } = Lock::from_token(token, source.token_seed)
            .ok_or_else(|| super::fragment::lock_lost(source))?;
        let stamps = Stamps {
            hold: Hold::Locked,
            number,
            first_number: number,
            enqueued: Time(0),
            expires: Time::NEVER,
            locked_until: Time::NEVER,
            dead_letter_source: None,
            origin: source.origin,
            token_seed: source.token_seed,
            deliveries: 1,
            generation,
            state: MessageState::Active,
            hops: 0,
        };
        Ok(ReceivedMessage::new(Message::default(), stamps))
    }
}
