//! All that `wire` may use of queues and topics beyond what is public: some of the model, and what a
//! sender or receiver does for a client that is in another process.

use std::ops::ControlFlow;
use std::time::Duration;

use super::receiver::Receiver;
use super::sender::Sender;
pub(crate) use super::transaction::Step;
use super::transaction::{EmbeddedTransaction, scope};
use crate::bus::fragment::lock_lost;
pub(crate) use crate::bus::model::access_keys::AuthorizationRule;
pub(crate) use crate::bus::model::address::Address;
pub(crate) use crate::bus::model::dead_letter::{DESCRIPTION, REASON};
use crate::bus::model::received::{
    DeliveryKind, Lock, MessageState, ReceiveMode, ReceivedMessage, Stamps,
};
pub(crate) use crate::bus::model::setting_table::{
    AnyDescription, Draft, Hint, Value, settings_of,
};
pub(crate) use crate::bus::model::settings::{Kind, Settings};
use crate::bus::model::tray::Received;
use crate::bus::shell::{ReceiverLink, Steps};
use crate::call::Addressee;
use crate::error::Result;
use crate::message::{Message, Uuid};
use crate::tier::READ_AHEAD_BYTES;
use crate::time::Time;

/// Received messages, which are enough once they make up a link's read-ahead.
#[derive(Default)]
struct ReadAhead {
    messages: Vec<ReceivedMessage>,
    bytes: usize,
}

impl Received for ReadAhead {
    fn messages(&self) -> &[ReceivedMessage] {
        &self.messages
    }

    fn messages_mut(&mut self) -> &mut [ReceivedMessage] {
        &mut self.messages
    }

    fn add(&mut self, message: ReceivedMessage, _max: usize) -> ControlFlow<()> {
        self.bytes += message.size();
        self.messages.push(message);
        if self.bytes < READ_AHEAD_BYTES {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }
}

const SERVED: &str = "serving an endpoint";

impl Sender {
    /// Refuses a batch by its count and size, before its messages are decoded.
    pub(crate) fn check_batch_totals(&self, count: usize, bytes: usize) -> Result<()> {
        self.entity(SERVED)?.fixed_config.check_batch_totals(count, bytes)
    }

    /// The largest message that its link takes now, if the link may stay open. It may while only
    /// sending is disabled, because Go and Python open it to cancel a scheduled message.
    pub(crate) fn check_link(&self) -> Result<usize> {
        let config = self.entity(SERVED)?.live_config()?;
        config.check_enabled()?;
        Ok(config.message_bytes)
    }
}

impl EmbeddedTransaction {
    /// Adds a step. A send passes through `via`, unless that is where it goes.
    pub(crate) fn add_via(&mut self, step: Step<'_>, via: Option<&Sender>) -> Result<()> {
        self.add(step, via.map(|via| via.entity(SERVED)).transpose()?)
    }

    pub(crate) fn check_time(&self, now: Time) -> Result<()> {
        self.scope.as_ref().map_or(Ok(()), |scope| scope.check_time(now))
    }

    /// Whether its time is up. One without steps is given as long from its `beginning`.
    pub(crate) fn is_overdue(&self, beginning: Time, now: Time) -> bool {
        now >= self.scope.as_ref().map_or(beginning.plus(scope::TIME_LIMIT), |scope| scope.ends)
    }

    /// Lets go of the steps of a transaction that will never be committed.
    pub(crate) fn drop_steps(&mut self) {
        self.steps = Steps::default();
    }
}

impl ReceivedMessage {
    /// The count on the wire, which leaves out the present delivery.
    pub(crate) fn earlier_deliveries(&self) -> u32 {
        match self.stamps.delivery_kind {
            DeliveryKind::Peeked | DeliveryKind::MadeUp => self.stamps.deliveries,
            DeliveryKind::Locked | DeliveryKind::LockedRemotely | DeliveryKind::Deleted => {
                self.stamps.deliveries - 1
            }
        }
    }
}

impl Receiver {
    fn link(&self) -> &ReceiverLink {
        self.side().embedded(SERVED).expect("an endpoint takes its receivers from its namespace")
    }

    /// Fails once its entity is gone, disabled or forwarded, or its session's lock has ended.
    pub(crate) fn check_link(&self) -> Result<()> {
        self.link().check_usable()
    }

    /// Receives as `receive_messages_with_max_wait_time` does, but no more than a link may read ahead.
    pub(crate) async fn read_ahead(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedMessage>> {
        let received: ReadAhead = self.receive(max, max_wait).await?;
        self.note_remote_locks(&received.messages);
        Ok(received.messages)
    }

    /// Receives deferred messages in the mode that a client's request names.
    pub(crate) async fn receive_deferred_in(
        &self,
        mode: ReceiveMode,
        sequence_numbers: &[i64],
    ) -> Result<Vec<ReceivedMessage>> {
        let received = self.link().receive_deferred(mode, sequence_numbers).await?;
        self.note_remote_locks(&received);
        Ok(received)
    }

    /// A client's copy of a message loses its mark, so the log must know it by other signs.
    fn note_remote_locks(&self, received: &[ReceivedMessage]) {
        let log = &self.link().services().log;
        if !log.keeps_decisions() {
            return;
        }
        for message in received.iter().filter(|message| message.lock_token().is_some()) {
            log.note_remote_lock(self.entity_path(), message.message_id());
        }
    }

    /// Takes back messages that the client did not get or does not want. No delivery is counted.
    pub(crate) fn undo_deliveries(&self, messages: &[ReceivedMessage]) {
        self.link().entity.undo_deliveries(&self.link().requester, messages);
    }

    /// Stands for the message that a lock token names, well enough to renew or settle it. A token
    /// that was never given out names a lock that nobody holds.
    pub(crate) fn locked_by(&self, token: Uuid) -> Result<ReceivedMessage> {
        let requester = &self.link().requester;
        let Lock { number, generation } = Lock::from_token(token, requester.token_seed)
            .ok_or_else(|| lock_lost(requester, None))?;
        let stamps = Stamps {
            delivery_kind: DeliveryKind::Locked,
            number,
            first_number: number,
            enqueued: Time(0),
            expires: Time::NEVER,
            locked_until: Time::NEVER,
            dead_letter_source: None,
            origin: requester.origin,
            token_seed: requester.token_seed,
            deliveries: 1,
            generation,
            state: MessageState::Active,
            hops: 0,
        };
        Ok(ReceivedMessage::new(Message::default(), stamps))
    }
}
