//! Sends and settlements that happen together or not at all.
//!
//! A transaction only collects its steps, so a rollback has nothing to undo. The shell makes them
//! all at the commit.

mod scope;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use scope::Scope;

use super::receiver::Receiver;
use super::sender::Sender;
use crate::bus::fragment::{LockEnd, lock_lost};
use crate::bus::model::address::SubQueueId;
use crate::bus::model::receipt::Receipt;
use crate::bus::model::received::{Lock, ReceivedMessage};
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::bus::shell::{Broker, Entity, ReceiverLink, SendStep, SettleStep, Steps};
use crate::call::services::Services;
use crate::call::{Addressee, Manifest, Request};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::message::Message;
use crate::routing::{Key, KeySource};
use crate::wait::Reply;

const MAX_MESSAGES: usize = 100;
const EMBEDDED_TRANSACTION: &str = "a step of a namespace's transaction";

/// A unit of sends and settlements, from [`Namespace::transaction`](crate::Namespace::transaction).
///
/// It covers one queue or topic, with that topic's subscriptions, and on a partitioned entity one
/// key. It sends at most 100 messages and ends two minutes after its first step. A step that is
/// refused leaves it as it was. Dropping it rolls it back, which leaves its messages locked.
#[must_use = "a transaction does nothing until it is committed"]
pub struct Transaction {
    broker: Arc<Broker>,
    reach: TransactionReach,
    /// `None` until the first step.
    scope: Option<Scope>,
    steps: Steps,
    /// The locks of its settlements, so that none is settled twice.
    settled: HashMap<(SubQueueId, Lock), Disposition>,
}

/// Where a transaction may send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TransactionReach {
    OneEntity,
    /// Messages for other entities pass through its own.
    CrossEntity,
}

impl Transaction {
    pub(crate) fn new(broker: Arc<Broker>, reach: TransactionReach) -> Transaction {
        Transaction { broker, reach, scope: None, steps: Steps::default(), settled: HashMap::new() }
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
        let target = sender.entity(EMBEDDED_TRANSACTION)?;
        sender.fill_ids(&mut messages);
        let manifest = Manifest::of(&**target, Operation::Send, &messages);
        let added = self.add_sends(target, messages);
        let added = added.inspect_err(|error| manifest.explain(error));
        self.answer(added, sender.entity_path()).await
    }

    fn add_sends(&mut self, target: &Arc<Entity>, messages: Vec<Message>) -> Result<()> {
        ensure!(
            self.steps.sends.len() + messages.len() <= MAX_MESSAGES,
            QuotaExceeded,
            "Cannot send more than {MAX_MESSAGES} messages in a single transaction"
        );
        messages.iter().try_for_each(Message::validate)?;
        let batch_key = target.fixed_config.batch_key(&messages)?;
        let via = self.via_entity_for(target);
        let mut scope = self.scope.clone();
        for message in &messages {
            scope = Some(match &via {
                Some(via) => {
                    let key = message.transaction_partition_key();
                    let key = key.map(|key| Key::new(KeySource::PartitionKey, key));
                    self.scope_with_send(scope, via, key, "key as its transaction partition")?
                }
                None => self.scope_with_send(scope, target, batch_key, "partition")?,
            });
        }
        self.check_namespace(target)?;
        match via {
            Some(_) => target.check_onward_send_step(&messages)?,
            None => target.check_send_step(&messages)?,
        }
        target.pay_for_sending(messages.len())?;
        self.scope = scope;
        for message in messages {
            let onward_target = via.is_some().then(|| target.clone());
            self.steps.sends.push(SendStep { message, onward_target });
        }
        Ok(())
    }

    /// The transaction's own entity, if messages for `target` must pass through it.
    fn via_entity_for(&self, target: &Arc<Entity>) -> Option<Arc<Entity>> {
        let entity = &self.scope.as_ref()?.entity;
        let goes_elsewhere = !Arc::ptr_eq(entity, target);
        (self.reach == TransactionReach::CrossEntity && goes_elsewhere).then(|| entity.clone())
    }

    /// `key_name` says in a refusal which key the message lacks.
    fn scope_with_send(
        &self,
        scope: Option<Scope>,
        entity: &Arc<Entity>,
        key: Option<Key<'_>>,
        key_name: &str,
    ) -> Result<Scope> {
        ensure!(
            key.is_some() || entity.fixed_config.fragments.is_none(),
            InvalidOperation,
            "Local transactions cannot span multiple entities or partitions. On a partitioned \
             entity every send needs the transaction's {key_name} key"
        );
        let fragment = key.map_or(0, |key| entity.fixed_config.fragment_of(key));
        self.check_namespace(entity)?;
        Scope::with_step(scope, entity, fragment, key)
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
        let link = receiver.side().embedded(EMBEDDED_TRANSACTION)?;
        let added = self.add_settlement(link, message, settlement).inspect_err(|error| {
            Manifest::of(link, Operation::Settle, &message).explain(error);
        });
        self.answer(added, receiver.entity_path()).await
    }

    fn add_settlement(
        &mut self,
        link: &ReceiverLink,
        message: &ReceivedMessage,
        settlement: Settlement,
    ) -> Result<()> {
        let fragment = link.fragment_of_lock(message)?;
        let key = link.entity.fixed_config.key_of(message);
        self.check_namespace(&link.entity)?;
        let scope = Scope::with_step(self.scope.clone(), &link.entity, fragment, key)?;
        let settled_lock = (link.requester.subqueue, message.lock());
        if let Some(&disposition) = self.settled.get(&settled_lock) {
            return Err(lock_lost(&link.requester, Some(LockEnd::Settled(disposition))));
        }
        let step = SettleStep {
            requester: link.requester.clone(),
            lock: message.lock(),
            message: Message::clone(message),
            settlement,
        };
        link.check_settle_step(fragment, &step)?;
        self.scope = Some(scope);
        self.settled.insert(settled_lock, step.settlement.disposition);
        self.steps.settlements.push(step);
        Ok(())
    }

    /// Adding a step meets no fault. It still waits for the disk, as its checks saw the entity.
    async fn answer(&self, added: Result<()>, path: &str) -> Result<()> {
        self.broker.services.committed(added.map_err(|error| error.on(path))).await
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
    pub async fn commit(self) -> Result<Vec<Receipt>> {
        let Some(scope) = self.scope else { return Ok(Vec::new()) };
        self.broker.expire_if_full();
        let settled_path = self.steps.settlements.first().map(|step| step.requester.path.clone());
        let target = CommitTarget { entity: &scope.entity, settled_path };
        Request::run_with(&target, Operation::Commit, self.steps, |steps, call| {
            scope.check_time(call.now)?;
            scope.entity.commit(scope.fragment, steps, call)
        })
        .await
    }

    /// Drops every step, as dropping the transaction does.
    pub fn rollback(self) {}
}

/// A fault applies to a commit if it is on the entity, or on where the first settlement was received.
struct CommitTarget<'a> {
    entity: &'a Entity,
    settled_path: Option<Arc<str>>,
}

impl Addressee for CommitTarget<'_> {
    fn services(&self) -> &Services {
        self.entity.services()
    }

    fn path(&self) -> &str {
        self.entity.path()
    }

    fn most_copies(&self) -> u64 {
        self.entity.most_copies()
    }

    fn fault_paths(&self) -> Vec<&str> {
        self.settled_path.as_deref().into_iter().chain([self.path()]).collect()
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("entity", &self.scope.as_ref().map(|scope| scope.entity.path()))
            .field("sends", &self.steps.sends.len())
            .field("settlements", &self.steps.settlements.len())
            .finish()
    }
}
