//! Opening senders, receivers and transactions.

use std::sync::Arc;

use super::Namespace;
use crate::bus::{
    Address, Counts, Directory, EmbeddedTransaction, Entity, Metrics, QueueShell, ReceiveMode,
    Receiver, ReceiverKind, ReceiverLink, Sender, Sessions, SubQueueKind, Transaction,
    TransactionReach,
};
use crate::error::{Result, ensure, excerpt};
use crate::tier::Tier;

/// Handles to queues and topics.
///
/// A path is a queue's or topic's name, or `topic/Subscriptions/name`. A receiver's may end in
/// `/$DeadLetterQueue` or `/$Transfer/$DeadLetterQueue`.
impl Namespace {
    /// A sender to a queue or topic.
    pub fn create_sender(&self, path: &str) -> Result<Sender> {
        let Address { entity, subscription, kind } = Address::parse(path);
        let entity = self.0.find(entity)?;
        ensure!(
            subscription.is_none() && kind == SubQueueKind::Main,
            InvalidOperation,
            "'{}' cannot be sent to; send to '{}'",
            excerpt(path),
            entity.path()
        );
        Ok(Sender::new(entity, self.0.clone()))
    }

    /// A receiver that locks what it receives.
    ///
    /// # Errors
    /// `InvalidOperation` for a topic, or an entity that requires sessions or is forwarded.
    pub fn create_receiver(&self, path: &str) -> Result<Receiver> {
        self.create_receiver_with_mode(path, ReceiveMode::PeekLock)
    }

    /// A receiver that locks or deletes what it receives.
    pub fn create_receiver_with_mode(&self, path: &str, mode: ReceiveMode) -> Result<Receiver> {
        ReceiverLink::open(self.0.clone(), path, mode, ReceiverKind::Plain).map(Receiver::new)
    }

    /// The sessions of a queue or subscription, whose receivers lock what they receive.
    ///
    /// # Errors
    /// `InvalidOperation` unless the entity requires sessions.
    pub fn sessions(&self, path: &str) -> Result<Sessions> {
        self.sessions_with_mode(path, ReceiveMode::PeekLock)
    }

    /// The sessions of a queue or subscription, whose receivers lock or delete what they receive.
    pub fn sessions_with_mode(&self, path: &str, mode: ReceiveMode) -> Result<Sessions> {
        ReceiverLink::open(self.0.clone(), path, mode, ReceiverKind::BySession).map(Sessions::new)
    }

    /// Starts a transaction on one queue or topic.
    ///
    /// # Errors
    /// `InvalidOperation` on Basic.
    pub fn transaction(&self) -> Result<Transaction> {
        self.begin(TransactionReach::OneEntity).map(Transaction::embedded)
    }

    /// Starts a transaction that may also send to other entities. The first entity that it uses
    /// is its via entity: only that one's messages can be settled, and sends elsewhere pass
    /// through it.
    pub fn cross_entity_transaction(&self) -> Result<Transaction> {
        self.begin(TransactionReach::CrossEntity).map(Transaction::embedded)
    }

    pub(crate) fn begin(&self, reach: TransactionReach) -> Result<EmbeddedTransaction> {
        self.0.check_open()?;
        ensure!(
            self.tier() != Tier::Basic,
            InvalidOperation,
            "there are no transactions because the namespace is using the 'Basic' Tier; use Standard"
        );
        Ok(EmbeddedTransaction::new(self.0.broker.clone(), reach))
    }

    /// How many messages a queue, topic or subscription holds. Asking is never throttled.
    pub fn counts(&self, path: &str) -> Result<Counts> {
        let (entity, queue) = self.resolve_entity(path)?;
        entity.counts(&queue)
    }

    /// The counts, gauges and running totals of a queue, topic or subscription, in all and by
    /// partition. A backlog makes asking no dearer, and asking is never throttled.
    pub fn metrics(&self, path: &str) -> Result<Metrics> {
        let (entity, queue) = self.resolve_entity(path)?;
        entity.metrics(&queue)
    }

    /// Like `resolve`, for a path that must not name a subqueue.
    pub(super) fn resolve_entity(&self, path: &str) -> Result<(Arc<Entity>, Arc<QueueShell>)> {
        let (entity, queue, kind) = self.resolve(path)?;
        ensure!(
            kind == SubQueueKind::Main,
            Argument,
            "dead letters come with their entity; ask for '{}'",
            queue.config().path
        );
        Ok((entity, queue))
    }

    /// The entity, the queue or subscription in it, and the subqueue of that which a path names.
    pub(super) fn resolve(
        &self,
        path: &str,
    ) -> Result<(Arc<Entity>, Arc<QueueShell>, SubQueueKind)> {
        let Address { entity, subscription, kind } = Address::parse(path);
        let entity = self.0.find(entity)?;
        let queue = entity.queue(subscription)?;
        Ok((entity, queue, kind))
    }
}
