//! A transaction on a namespace of this process.
//!
//! It only collects its steps, so a rollback has nothing to undo. The shell makes them all at the
//! commit.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::scope::Scope;
use super::{Step, TransactionReach};
use crate::bus::fragment::{LockEnd, lock_lost};
use crate::bus::model::address::SubQueueId;
use crate::bus::model::receipt::Receipt;
use crate::bus::model::received::{Lock, ReceivedMessage};
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::bus::shell::{Broker, Entity, ReceiverLink, SendStep, SettleStep, StateStep, Steps};
use crate::call::services::Services;
use crate::call::{Addressee, Manifest, Request};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::message::Message;
use crate::routing::{Key, KeySource};

const MAX_MESSAGES: usize = 100;
const A_STEP: &str = "a step of a namespace's transaction";

pub(crate) struct EmbeddedTransaction {
    broker: Arc<Broker>,
    reach: TransactionReach,
    /// `None` until the first step.
    pub(in crate::bus::client) scope: Option<Scope>,
    pub(in crate::bus::client) steps: Steps,
    /// The locks of its settlements, so that none is settled twice.
    settled: HashMap<(SubQueueId, Lock), Disposition>,
}

impl EmbeddedTransaction {
    pub(crate) fn new(broker: Arc<Broker>, reach: TransactionReach) -> EmbeddedTransaction {
        let steps = Steps::default();
        EmbeddedTransaction { broker, reach, scope: None, steps, settled: HashMap::new() }
    }

    pub(super) fn services(&self) -> &Services {
        &self.broker.services
    }

    /// `via` names the entity that a send passes through, in place of the first step's.
    pub(in crate::bus::client) fn add(
        &mut self,
        step: Step<'_>,
        via: Option<&Arc<Entity>>,
    ) -> Result<()> {
        let path = step.entity_path();
        let added = match step {
            Step::Send(sender, messages) => {
                let target = sender.entity(A_STEP)?;
                let manifest = Manifest::of(&**target, Operation::Send, &messages);
                self.add_sends(target, via, messages).inspect_err(|error| manifest.explain(error))
            }
            Step::Cancel(sender, number) => {
                self.add_cancellation(sender.entity(A_STEP)?, number as u64)
            }
            Step::Settle(receiver, message, settlement) => {
                let link = receiver.side().embedded(A_STEP)?;
                self.add_settlement(link, message, settlement).inspect_err(|error| {
                    Manifest::of(link, Operation::Settle, &message).explain(error);
                })
            }
            Step::SetState(session, state) => {
                self.add_state(session.side().embedded(A_STEP)?, state)
            }
        };
        added.map_err(|error| error.on(path))
    }

    fn add_sends(
        &mut self,
        target: &Arc<Entity>,
        via: Option<&Arc<Entity>>,
        messages: Vec<Message>,
    ) -> Result<()> {
        ensure!(
            self.steps.sends.len() + messages.len() <= MAX_MESSAGES,
            QuotaExceeded,
            "Cannot send more than {MAX_MESSAGES} messages in a single transaction"
        );
        messages.iter().try_for_each(Message::validate)?;
        let batch_key = target.fixed_config.batch_key(&messages)?;
        let via = self.via_entity_for(target, via);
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

    /// The entity that messages for `target` must pass through, if there is one.
    fn via_entity_for(
        &self,
        target: &Arc<Entity>,
        named: Option<&Arc<Entity>>,
    ) -> Option<Arc<Entity>> {
        let own = match self.reach {
            TransactionReach::OneEntity => None,
            TransactionReach::CrossEntity => self.scope.as_ref().map(|scope| &scope.entity),
        };
        named.or(own).filter(|via| !Arc::ptr_eq(via, target)).cloned()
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

    fn add_cancellation(&mut self, entity: &Arc<Entity>, number: u64) -> Result<()> {
        self.check_namespace(entity)?;
        let fragment = entity.fragment_of_number(number)?;
        // A message that has been cancelled needs no step.
        let Some(stored) = entity.check_cancel_step(fragment, number)? else { return Ok(()) };
        let key = entity.fixed_config.key_of(&stored);
        self.scope = Some(Scope::with_step(self.scope.clone(), entity, fragment, key)?);
        self.steps.cancellations.insert(number);
        Ok(())
    }

    /// The key is read from the stored message, since an endpoint settles by a lock token alone.
    fn add_settlement(
        &mut self,
        link: &ReceiverLink,
        message: &ReceivedMessage,
        settlement: Settlement,
    ) -> Result<()> {
        let fragment = link.fragment_of_lock(message)?;
        self.check_namespace(&link.entity)?;
        if let Some(scope) = &self.scope {
            scope.check_entity(&link.entity)?;
        }
        let lock = message.lock();
        let settled_lock = (link.requester.subqueue, lock);
        if let Some(&disposition) = self.settled.get(&settled_lock) {
            return Err(lock_lost(&link.requester, Some(LockEnd::Settled(disposition))));
        }
        let stored = link.check_settle_step(fragment, lock, &settlement)?;
        let key = link.entity.fixed_config.key_of(&stored);
        self.scope = Some(Scope::with_step(self.scope.clone(), &link.entity, fragment, key)?);
        self.settled.insert(settled_lock, settlement.disposition);
        let requester = link.requester.clone();
        self.steps.settlements.push(SettleStep { requester, lock, message: stored, settlement });
        Ok(())
    }

    fn add_state(&mut self, link: &ReceiverLink, state: Option<Bytes>) -> Result<()> {
        self.check_namespace(&link.entity)?;
        let key = Key::new(KeySource::SessionId, &link.lease().id);
        let fragment = link.entity.fixed_config.fragment_of(key);
        let scope = Scope::with_step(self.scope.clone(), &link.entity, fragment, Some(key))?;
        link.check_state_step(state.as_ref())?;
        self.scope = Some(scope);
        self.steps.states.push(StateStep { link: link.clone(), state });
        Ok(())
    }

    fn check_namespace(&self, entity: &Entity) -> Result<()> {
        ensure!(
            Arc::ptr_eq(&entity.broker, &self.broker),
            InvalidOperation,
            "a transaction cannot span namespaces"
        );
        Ok(())
    }

    pub(crate) async fn commit(self) -> Result<Vec<Receipt>> {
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

impl fmt::Debug for EmbeddedTransaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("entity", &self.scope.as_ref().map(|scope| scope.entity.path()))
            .field("sends", &self.steps.sends.len())
            .field("settlements", &self.steps.settlements.len())
            .finish()
    }
}
