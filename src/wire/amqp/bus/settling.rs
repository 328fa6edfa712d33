//! Settling the messages that a client was sent.

use std::sync::Arc;

use bytes::Bytes;

use crate::bus::endpoint::{DESCRIPTION, REASON, Step};
use crate::bus::{ReceivedMessage, Receiver, Settlement};
use crate::error::{Result, error};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::AnswerTicket;
use crate::wire::amqp::message::Property;
use crate::wire::amqp::outcome::DeliveryOutcome;
use crate::wire::amqp::peer::AmqpPeer;
use crate::wire::amqp::values::Value;

/// What it takes to settle the messages of a delivery, or to take them back.
#[derive(Clone)]
pub(crate) struct Unsettled {
    receiver: Receiver,
    messages: Arc<[ReceivedMessage]>,
}

impl Unsettled {
    /// Of a locked message only the token is kept, so one that is never settled here is not pinned
    /// in memory.
    pub(crate) fn new(
        receiver: &Receiver,
        messages: impl IntoIterator<Item = ReceivedMessage>,
    ) -> Unsettled {
        let without_content = |message: ReceivedMessage| match message.lock_token() {
            Some(token) => receiver.locked_by(token).unwrap_or(message),
            None => message,
        };
        let messages = messages.into_iter().map(without_content).collect();
        Unsettled { receiver: receiver.clone(), messages }
    }

    pub(crate) fn undo_delivery(&self) {
        self.receiver.undo_deliveries(&self.messages);
    }

    async fn settle(&self, settlement: Settlement) -> Result<()> {
        for message in self.messages.iter() {
            self.receiver.settle_message(message, settlement.clone()).await?;
        }
        Ok(())
    }
}

impl AmqpPeer {
    /// Does what the client's outcome for a delivery asks, and answers it.
    pub(crate) fn settle(
        &mut self,
        ticket: AnswerTicket,
        unsettled: Option<Unsettled>,
        outcome: DeliveryOutcome,
    ) {
        let unsettled = match self.check_may_settle(&ticket, unsettled) {
            Ok(unsettled) => unsettled,
            Err(error) => return self.answer(ticket, outcome, Err(error)),
        };
        let (settlement, changes) = match outcome.clone() {
            DeliveryOutcome::Accepted => (Settlement::complete(), Ok(Vec::new())),
            DeliveryOutcome::Rejected { changes } => (Settlement::dead_letter(), changes),
            DeliveryOutcome::Modified { is_undeliverable, changes } => (
                if is_undeliverable { Settlement::defer() } else { Settlement::abandon() },
                changes,
            ),
            DeliveryOutcome::Released if ticket.transaction_id().is_some() => {
                let error = AmqpError::unsupported("a transaction cannot release; abandon instead");
                return self.answer(ticket, outcome, Err(error));
            }
            DeliveryOutcome::Released => {
                unsettled.undo_delivery();
                return self.answer(ticket, outcome, Ok(()));
            }
        };
        let settlement = changes.map(|changes| with_changes(settlement, changes));
        if let Some(id) = ticket.transaction_id() {
            let added = settlement.and_then(|settlement| self.enlist(id, &unsettled, settlement));
            if let (Ok(()), Some(pending)) = (&added, ticket.pending_delivery()) {
                self.transactions.conclude_at_commit(id, pending, outcome.confirmation());
            }
            return self.answer(ticket, outcome, added);
        }
        let job = async move { Ok(unsettled.settle(settlement?).await?) };
        self.spawn(job, |peer, settled| peer.answer(ticket, outcome, settled));
    }

    fn enlist(
        &mut self,
        transaction_id: &Bytes,
        Unsettled { receiver, messages }: &Unsettled,
        settlement: Settlement,
    ) -> Result<(), AmqpError> {
        let settle = |message| Step::Settle(receiver, message, settlement.clone());
        self.add_steps(transaction_id, messages.iter().map(settle))
    }

    fn check_may_settle(
        &mut self,
        ticket: &AnswerTicket,
        unsettled: Option<Unsettled>,
    ) -> Result<Unsettled, AmqpError> {
        if let Some(id) = ticket.link() {
            self.enforce_right(id)?;
        }
        let forgotten = || {
            error!(MessageLockLost, "The lock supplied is invalid: the link holds no such delivery")
        };
        Ok(unsettled.ok_or_else(forgotten)?)
    }
}

/// Adds the properties that a client wants set on the message that it settles.
pub(crate) fn with_changes(mut settlement: Settlement, changes: Vec<Property>) -> Settlement {
    for (name, value) in changes {
        // A client that gives no reason or description sends a null or an empty one.
        let is_explanation = name == REASON || name == DESCRIPTION;
        let is_blank = value == Value::Null || value.as_str() == Some("");
        if !(is_explanation && is_blank) {
            settlement = settlement.with_property(name, value);
        }
    }
    settlement
}
