//! Sends and settlements that happen together or not at all.

mod connected;
mod embedded;
pub(super) mod scope;

use std::fmt;

use bytes::Bytes;
use connected::ConnectedTransaction;
pub(crate) use embedded::EmbeddedTransaction;

use super::receiver::Receiver;
use super::sender::Sender;
use super::session::SessionReceiver;
use crate::bus::model::receipt::Receipt;
use crate::bus::model::received::ReceivedMessage;
use crate::bus::model::settlement::Settlement;
use crate::bus::remote::RemoteTransaction;
use crate::call::side::Side;
use crate::error::Result;
use crate::message::Message;
use crate::wait::Reply;

/// A unit of sends and settlements, from [`Namespace::transaction`](crate::Namespace::transaction)
/// or [`Client::transaction`](crate::Client::transaction).
///
/// It covers one queue or topic, with that topic's subscriptions, and on a partitioned entity one
/// key. It sends at most 100 messages and ends two minutes after its first step. A step that is
/// refused leaves it as it was. Dropping it rolls it back, which leaves its messages locked.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Transaction(Side<EmbeddedTransaction, ConnectedTransaction>);

/// Where a transaction may send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TransactionReach {
    OneEntity,
    /// Messages for other entities pass through its own.
    CrossEntity,
}

/// One thing that a transaction is asked to do.
pub(crate) enum Step<'a> {
    Send(&'a Sender, Vec<Message>),
    Cancel(&'a Sender, i64),
    Settle(&'a Receiver, &'a ReceivedMessage, Settlement),
    /// `None` clears the state.
    SetState(&'a SessionReceiver, Option<Bytes>),
}

impl<'a> Step<'a> {
    fn entity_path(&self) -> &'a str {
        match self {
            Step::Send(sender, _) | Step::Cancel(sender, _) => sender.entity_path(),
            Step::Settle(receiver, ..) => receiver.entity_path(),
            Step::SetState(session, _) => session.entity_path(),
        }
    }
}

impl Transaction {
    pub(crate) fn embedded(transaction: EmbeddedTransaction) -> Transaction {
        Transaction(Side::Embedded(transaction))
    }

    pub(crate) fn connected(
        remote: Box<dyn RemoteTransaction>,
        reach: TransactionReach,
    ) -> Transaction {
        Transaction(Side::Connected(ConnectedTransaction::new(remote, reach)))
    }

    /// Adds a send. It is checked for duplicates at the commit.
    ///
    /// # Errors
    /// As for [`Sender::send_message`]. `InvalidOperation` for another entity or key, and
    /// `QuotaExceeded` past 100 messages.
    pub async fn send_message(&mut self, sender: &Sender, message: Message) -> Result<()> {
        self.send_batch(sender, vec![message]).await
    }

    /// Adds a batch, as [`send_message`](Transaction::send_message) adds one message.
    pub fn send_messages<'a>(
        &'a mut self,
        sender: &'a Sender,
        messages: impl IntoIterator<Item = Message>,
    ) -> Reply<'a, ()> {
        Reply::new(self.send_batch(sender, messages.into_iter().collect()))
    }

    async fn send_batch(&mut self, sender: &Sender, mut messages: Vec<Message>) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        sender.fill_ids(&mut messages);
        self.add(Step::Send(sender, messages)).await
    }

    /// Adds the cancellation of a scheduled message, which must still be waiting at the commit.
    ///
    /// # Errors
    /// As for [`Sender::cancel_scheduled_message`], and `InvalidOperation` for another entity or key.
    pub async fn cancel_scheduled_message(
        &mut self,
        sender: &Sender,
        sequence_number: i64,
    ) -> Result<()> {
        self.add(Step::Cancel(sender, sequence_number)).await
    }

    /// Adds the completion of a locked message.
    pub async fn complete_message(
        &mut self,
        receiver: &Receiver,
        message: &ReceivedMessage,
    ) -> Result<()> {
        self.settle_message(receiver, message, Settlement::complete()).await
    }

    /// Adds a settlement. The lock must be valid now, and still at the commit.
    ///
    /// # Errors
    /// As for [`Receiver::settle_message`], and `InvalidOperation` for another entity or key.
    pub async fn settle_message(
        &mut self,
        receiver: &Receiver,
        message: &ReceivedMessage,
        settlement: Settlement,
    ) -> Result<()> {
        self.add(Step::Settle(receiver, message, settlement)).await
    }

    /// Adds the setting of a session's state. The session must still be held at the commit.
    ///
    /// # Errors
    /// As for [`SessionReceiver::set_session_state`], and `InvalidOperation` for another entity or
    /// key.
    pub fn set_session_state<'a>(
        &'a mut self,
        session: &'a SessionReceiver,
        state: impl Into<Bytes>,
    ) -> Reply<'a, ()> {
        Reply::new(self.add(Step::SetState(session, Some(state.into()))))
    }

    /// Adds the removal of a session's state.
    pub async fn clear_session_state(&mut self, session: &SessionReceiver) -> Result<()> {
        self.add(Step::SetState(session, None)).await
    }

    async fn add(&mut self, step: Step<'_>) -> Result<()> {
        match &mut self.0 {
            Side::Embedded(transaction) => {
                let added = transaction.add(step, None);
                // Adding a step meets no fault. It waits for the disk, as its checks saw the entity.
                transaction.services().committed(added).await
            }
            Side::Connected(transaction) => transaction.add(step).await,
        }
    }

    /// Makes every step, and gives a receipt for each message sent.
    ///
    /// # Errors
    /// If a lock has ended, the entity is full or gone, or time is up (`ServiceTimeout`). The
    /// transaction is then rolled back.
    pub async fn commit(self) -> Result<Vec<Receipt>> {
        match self.0 {
            Side::Embedded(transaction) => transaction.commit().await,
            Side::Connected(transaction) => transaction.commit().await,
        }
    }

    /// Drops every step, as dropping the transaction does.
    pub fn rollback(self) {}
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Side::Embedded(transaction) => transaction.fmt(f),
            Side::Connected(_) => f.debug_struct("Transaction").finish_non_exhaustive(),
        }
    }
}
