//! Sends and settlements that happen together or not at all.
//!
//! A transaction only collects its steps. It is bound to one fragment, so its commit checks them
//! all and makes them all under one lock, and a rollback has nothing to undo.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::receiver::Receiver;
use super::sender::Sender;
use crate::bus::fragment::{CatchUp, Provenance, lock_lost};
use crate::bus::model::address::{Requester, SubQueueId};
use crate::bus::model::receipt::Receipt;
use crate::bus::model::received::{Lock, ReceivedMessage};
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::bus::shell::broker::Broker;
use crate::bus::shell::{Entity, shared};
use crate::call::Call;
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::message::Message;
use crate::routing::{Key, KeySource};
use crate::time::{Time, minutes};
use crate::wait::Reply;

const MAX_MESSAGES: usize = 100;

/// A unit of sends and settlements, from [`Namespace::transaction`](crate::Namespace::transaction).
///
/// It covers one queue or topic, with that topic's subscriptions, and on a partitioned entity one
/// key. It sends at most 100 messages and ends two minutes after its first step. A step that is
/// refused leaves it as it was. Dropping it rolls it back, which leaves its messages locked.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Transaction {
    broker: Arc<Broker>,
    crosses_entities: bool,
    scope: Option<Scope>,
    /// Each message, with its target if that is not the transaction's own entity.
    sends: Vec<(Message, Option<Arc<Entity>>)>,
    settlements: Vec<(Requester, Lock, Settlement)>,
    settled: HashSet<(SubQueueId, Lock)>,
}

/// What the first step bound the transaction to.
#[derive(Clone)]
struct Scope {
    entity: Arc<Entity>,
    fragment: usize,
    key: Option<(KeySource, String)>,
    ends: Time,
}

impl Transaction {
    pub(crate) fn new(broker: Arc<Broker>, crosses_entities: bool) -> Transaction {
        let (sends, settlements, settled) = Default::default();
        Transaction { broker, crosses_entities, scope: None, sends, settlements, settled }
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
        let added = self
            .add_sends(&sender.entity, messages)
            .map_err(|error| error.on(sender.entity_path()));
        self.broker.services.committed(added).await
    }

    fn add_sends(&mut self, target: &Arc<Entity>, messages: Vec<Message>) -> Result<()> {
        ensure!(
            self.sends.len() + messages.len() <= MAX_MESSAGES,
            QuotaExceeded,
            "Cannot send more than {MAX_MESSAGES} messages in a single transaction"
        );
        messages.iter().try_for_each(Message::validate)?;
        let own_key = target.fixed_config.batch_key(&messages)?;
        let via = self.scope.as_ref().map(|scope| scope.entity.clone());
        let via = via.filter(|via| self.crosses_entities && !Arc::ptr_eq(via, target));
        let entity = via.as_ref().unwrap_or(target);
        let mut scope = self.scope.clone();
        for message in &messages {
            let via_key = message
                .transaction_partition_key()
                .map(|key| Key::new(KeySource::PartitionKey, key));
            let key = if via.is_some() { via_key } else { own_key };
            ensure!(
                key.is_some() || entity.fixed_config.fragments.is_none(),
                InvalidOperation,
                "Local transactions cannot span multiple entities or partitions. On a partitioned \
                 entity every send needs the transaction's {} key",
                if via.is_some() { "key as its transaction partition" } else { "partition" }
            );
            let fragment = key.map_or(0, |key| entity.fixed_config.fragment_of(key));
            scope = Some(self.widened(scope, entity, fragment, key)?);
        }
        self.check_namespace(target)?;
        let mut call = Call::internal(&target.broker.services);
        target.with(0, CatchUp::ForSettlement, &mut call, |fragment| match via {
            // A target that is disabled or full is found out when the messages move.
            Some(_) => fragment.check_sizes(&messages),
            None => fragment.check_batch(&messages),
        })?;
        self.broker.spend(target.send_credits(messages.len()))?;
        self.scope = scope;
        self.sends
            .extend(messages.into_iter().map(|own| (own, via.as_ref().map(|_| target.clone()))));
        Ok(())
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
        let added = self.add_settlement(receiver, message, settlement);
        self.broker
            .services
            .committed(added.map_err(|error| error.on(receiver.entity_path())))
            .await
    }

    fn add_settlement(
        &mut self,
        receiver: &Receiver,
        message: &ReceivedMessage,
        settlement: Settlement,
    ) -> Result<()> {
        let link = &receiver.0.link;
        let (entity, requester) = (&link.entity, &link.requester);
        let (fragment, lock) = link.lock_of(message)?;
        let key = entity.fixed_config.key_of(message);
        let scope = self.widened(self.scope.clone(), entity, fragment, key)?;
        if self.settled.contains(&(requester.subqueue, lock)) {
            return Err(lock_lost(requester));
        }
        let mut call = Call::internal(&entity.broker.services);
        entity.with(fragment, CatchUp::ForSettlement, &mut call, |own| {
            own.check_settlement(requester, lock, &settlement)
        })?;
        self.scope = Some(scope);
        self.settled.insert((requester.subqueue, lock));
        self.settlements.push((requester.clone(), lock, settlement));
        Ok(())
    }

    /// The scope with one more step in it, if the step belongs there.
    fn widened(
        &self,
        scope: Option<Scope>,
        entity: &Arc<Entity>,
        fragment: usize,
        key: Option<Key<'_>>,
    ) -> Result<Scope> {
        self.check_namespace(entity)?;
        let now = self.broker.services.clock.time();
        let key = key.filter(|_| entity.fixed_config.fragments.is_some());
        let scope = scope.unwrap_or_else(|| Scope {
            entity: entity.clone(),
            fragment,
            key: key.map(|key| (key.source(), key.as_str().to_owned())),
            ends: now.plus(minutes(2)),
        });
        scope.check_time(now)?;
        ensure!(
            Arc::ptr_eq(&scope.entity, entity),
            InvalidOperation,
            "Local transactions cannot span multiple top-level entities such as queue or topic. \
             This one is on '{}'; a cross-entity transaction can also send elsewhere",
            scope.entity.path()
        );
        let bound = scope.key.as_ref().map(|(source, text)| Key::new(*source, text));
        ensure!(
            scope.fragment == fragment && Key::agree(bound, key),
            InvalidOperation,
            "Local transactions cannot span multiple entities or partitions. Give every message \
             the same session id or partition key"
        );

        Ok(scope)
    }

    fn check_namespace(&self, entity: &Entity) -> Result<()> {
        ensure!(
            Arc::ptr_eq(&entity.broker, &self.broker),
            InvalidOperation,
            "a transaction cannot span namespaces"
        );
        Ok(())
    }

    /// Makes every step, and gives a receipt for each message sent.
    ///
    /// # Errors
    /// If a lock has ended, the entity is full or gone, or time is up (`ServiceTimeout`). The
    /// transaction is then rolled back.
    pub async fn commit(mut self) -> Result<Vec<Receipt>> {
        let Some(scope) = self.scope.take() else { return Ok(Vec::new()) };
        let path = scope.entity.path();
        self.broker.expire_if_full();
        let settled = self.settlements.first().map_or(path, |(requester, ..)| &requester.path);
        let injected = self.broker.services.enter(Operation::Commit, || [settled, path]).await?;
        let applied = self.apply(&scope, &mut Call::new(&scope.entity.broker.services, injected));
        scope.entity.broker.services.committed(injected.reply(applied, path)).await
    }

    fn apply(self, scope: &Scope, call: &mut Call<'_>) -> Result<Vec<Receipt>> {
        scope.check_time(call.now)?;
        for target in self.sends.iter().filter_map(|(_, target)| target.as_ref()) {
            target.with(0, CatchUp::ForSettlement, call, |fragment| fragment.check_sizes(&[]))?;
        }
        let local = self.sends.iter().filter(|(_, target)| target.is_none());
        let local: Vec<Message> = local.map(|(message, _)| message.clone()).collect();
        let mut shards = scope.entity.lock_shards(&local);
        scope.entity.touch(&scope.entity.top_level, call.now);
        let loses_locks = call.injected.loses_lock;
        scope.entity.with(scope.fragment, CatchUp::All, call, |fragment| {
            for (requester, lock, settlement) in &self.settlements {
                if loses_locks {
                    fragment.lose_lock(requester, *lock);
                }
                fragment.check_settlement(requester, *lock, settlement)?;
            }
            // A full entity can be drained by completing messages and sending them elsewhere.
            let completes =
                |(.., own): &(_, _, Settlement)| own.disposition == Disposition::Complete;
            if !local.is_empty()
                || !(self.sends.is_empty() || self.settlements.iter().any(completes))
            {
                self.broker.check_room()?;
                fragment.admit(&local, shared(&mut shards))?;
            }
            for (requester, lock, settlement) in &self.settlements {
                fragment.settle(requester, *lock, settlement);
            }
            let store = |(message, target): (Message, Option<Arc<Entity>>)| match target {
                Some(target) => fragment.store_in_transfer(message, target.path()),
                None => fragment.store(message, &Provenance::default(), shared(&mut shards)),
            };
            let receipts = self.sends.into_iter().map(store).collect();
            scope.entity.expect_trim(&shards);
            Ok(receipts)
        })
    }

    /// Drops every step, as dropping the transaction does.
    pub fn rollback(self) {}
}

impl Scope {
    fn check_time(&self, now: Time) -> Result<()> {
        ensure!(
            now < self.ends,
            ServiceTimeout,
            "the transaction timed out two minutes after its first operation; start a new one"
        );
        Ok(())
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("entity", &self.scope.as_ref().map(|scope| scope.entity.path()))
            .field("sends", &self.sends.len())
            .field("settlements", &self.settlements.len())
            .finish()
    }
}
