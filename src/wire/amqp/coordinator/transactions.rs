//! The transactions that one connection has open, and the coordinators that declared them.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::bus::endpoint::{Address, Step};
use crate::bus::{EmbeddedTransaction, Sender};
use crate::error::{Result, ensure};
use crate::random::entropy;
use crate::tier::{KIB, MIB};
use crate::time::Time;
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{LinkId, PendingDelivery};
use crate::wire::amqp::values::Value;

const MAX_TRANSACTIONS: usize = 1000;
/// The limit on the steps that a connection's transactions hold already when another is added.
const MAX_HELD_BYTES: usize = 128 * MIB;
/// What any step counts for, beside what it stores.
const STEP_BYTES: usize = KIB;

#[derive(Default)]
pub(crate) struct Transactions {
    coordinators: BTreeMap<LinkId, Reach>,
    by_id: BTreeMap<Bytes, Declared>,
}

/// Where a coordinator lets the transactions of its session send.
enum Reach {
    OneEntity,
    /// Anywhere, through the first entity that a link of its session leads to.
    AwaitingVia,
    Via(String),
}

pub(super) struct Declared {
    transaction: EmbeddedTransaction,
    coordinator: LinkId,
    declared_at: Time,
    held_bytes: usize,
    /// The deliveries that it settles, with their outcomes.
    deliveries: Vec<(PendingDelivery, Value)>,
    /// Why it can no longer be committed.
    doom: Option<AmqpError>,
}

impl Declared {
    /// Gives the deliveries that are settled now.
    pub(super) async fn commit(self) -> Result<Vec<(PendingDelivery, Value)>, AmqpError> {
        self.check_not_doomed()?;
        self.transaction.commit().await?;
        Ok(self.deliveries)
    }

    fn check_not_doomed(&self) -> Result<(), AmqpError> {
        self.doom.clone().map_or(Ok(()), Err)
    }

    fn is_overdue(&self, now: Time) -> bool {
        self.transaction.is_overdue(self.declared_at, now)
    }

    /// It stays known, so that its client is told why it cannot be committed.
    fn roll_back(&mut self, cause: AmqpError) {
        self.doom.get_or_insert(cause);
        self.transaction.drop_steps();
        self.deliveries = Vec::new();
        self.held_bytes = 0;
    }
}

/// Coordinators, and the entities of their sessions.
impl Transactions {
    pub(super) fn open_coordinator(&mut self, id: LinkId, crosses_entities: bool) {
        let reach = if crosses_entities { Reach::AwaitingVia } else { Reach::OneEntity };
        self.coordinators.insert(id, reach);
    }

    pub(crate) fn is_coordinator(&self, id: LinkId) -> bool {
        self.coordinators.contains_key(&id)
    }

    /// Rolls back what the link has declared, if it is a coordinator.
    pub(crate) fn close_coordinator(&mut self, id: LinkId) {
        if self.coordinators.remove(&id).is_some() {
            self.by_id.retain(|_, declared| declared.coordinator != id);
        }
    }

    /// Takes note of a link to a queue, topic or subscription.
    pub(crate) fn note_entity(&mut self, link: LinkId, path: &str) {
        for (coordinator, reach) in &mut self.coordinators {
            if coordinator.shares_session_with(link) && matches!(reach, Reach::AwaitingVia) {
                *reach = Reach::Via(Address::parse(path).entity.to_owned());
            }
        }
    }

    /// A session whose transactions cross entities receives only from the one that they pass through.
    pub(crate) fn check_may_receive(&self, link: LinkId, path: &str) -> Result<()> {
        let Some(via) = self.via_entity_in_session_of(link) else { return Ok(()) };
        ensure!(
            via.eq_ignore_ascii_case(Address::parse(path).entity),
            InvalidOperation,
            "Local transactions cannot span multiple top-level entities such as queue or topic. \
             This client used '{via}' first, so it can receive only from there"
        );
        Ok(())
    }

    /// .NET leads its session with one coordinator, and declares on another.
    pub(super) fn via_entity_of(&self, id: &Bytes) -> Option<&str> {
        self.via_entity_in_session_of(self.by_id.get(id)?.coordinator)
    }

    fn via_entity_in_session_of(&self, link: LinkId) -> Option<&str> {
        self.coordinators.iter().find_map(|(coordinator, reach)| match reach {
            Reach::Via(path) if coordinator.shares_session_with(link) => Some(path.as_str()),
            _ => None,
        })
    }
}

/// Transactions, by their ids.
impl Transactions {
    /// The id is random, so that one from an earlier connection names nothing.
    pub(super) fn add(
        &mut self,
        coordinator: LinkId,
        transaction: EmbeddedTransaction,
        now: Time,
    ) -> Result<Bytes, AmqpError> {
        if self.by_id.len() == MAX_TRANSACTIONS {
            self.by_id.retain(|_, declared| !declared.is_overdue(now));
        }
        if self.by_id.len() == MAX_TRANSACTIONS {
            return Err(AmqpError::over_limit("open transactions", MAX_TRANSACTIONS));
        }
        let id = Bytes::from(format!("txn:{:016x}", entropy()));
        let declared = Declared {
            transaction,
            coordinator,
            declared_at: now,
            held_bytes: 0,
            deliveries: Vec::new(),
            doom: None,
        };
        self.by_id.insert(id.clone(), declared);
        Ok(id)
    }

    pub(super) fn remove(&mut self, id: &Bytes) -> Result<Declared, AmqpError> {
        self.by_id.remove(id).ok_or_else(unknown)
    }

    pub(super) fn add_step(
        &mut self,
        id: &Bytes,
        step: Step<'_>,
        via: Option<&Sender>,
    ) -> Result<(), AmqpError> {
        let held_bytes: usize = self.by_id.values().map(|declared| declared.held_bytes).sum();
        if held_bytes > MAX_HELD_BYTES {
            return Err(AmqpError::over_limit("bytes in open transactions", MAX_HELD_BYTES));
        }
        let declared = self.by_id.get_mut(id).ok_or_else(unknown)?;
        declared.check_not_doomed()?;
        let step_bytes = STEP_BYTES + stored_bytes(&step);
        declared.transaction.add_via(step, via)?;
        declared.held_bytes += step_bytes;
        Ok(())
    }

    pub(crate) fn conclude_at_commit(
        &mut self,
        id: &Bytes,
        delivery: PendingDelivery,
        outcome: Value,
    ) {
        if let Some(declared) = self.by_id.get_mut(id) {
            declared.deliveries.push((delivery, outcome));
        }
    }

    pub(super) fn doom(&mut self, id: &Bytes, refusal: &AmqpError) {
        let Some(declared) = self.by_id.get_mut(id) else { return };
        let description = format!(
            "the transaction was rolled back, because a step was refused: {}",
            refusal.description
        );
        declared.roll_back(AmqpError::new(ErrorCondition::TransactionRolledBack, description));
    }

    pub(super) fn roll_back_overdue(&mut self, now: Time) {
        for declared in self.by_id.values_mut() {
            if let Err(timeout) = declared.transaction.check_time(now) {
                declared.roll_back(timeout.into());
            }
        }
    }
}

fn stored_bytes(step: &Step<'_>) -> usize {
    match step {
        Step::Send(_, messages) => messages.iter().map(|message| message.size()).sum(),
        Step::Cancel(..) => 0,
        Step::Settle(_, _, settlement) => {
            settlement.changes().map(|(name, value)| name.len() + value.size()).sum()
        }
        Step::SetState(_, state) => state.as_ref().map_or(0, Bytes::len),
    }
}

fn unknown() -> AmqpError {
    let description = "there is no such transaction: it has been discharged, or its link has ended";
    AmqpError::new(ErrorCondition::TransactionUnknown, description)
}
