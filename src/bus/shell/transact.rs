//! A transaction's way through the shell. Its steps are all in one fragment, so its commit checks
//! them all and then makes them all, under one lock.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::entity::Entity;
use super::link::ReceiverLink;
use super::shards::as_memory;
use crate::bus::fragment::{CatchUp, Fragment, Provenance};
use crate::bus::model::address::Requester;
use crate::bus::model::receipt::Receipt;
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::call::{Addressee, Call};
use crate::error::Result;
use crate::message::Message;

/// What a transaction has collected.
#[derive(Default)]
pub(crate) struct Steps {
    pub(crate) sends: Vec<SendStep>,
    pub(crate) settlements: Vec<SettleStep>,
    /// The numbers of scheduled messages.
    pub(crate) cancellations: BTreeSet<u64>,
    pub(crate) states: Vec<StateStep>,
}

pub(crate) struct SendStep {
    pub(crate) message: Message,
    /// Where the message goes, if it only passes through the transaction's entity.
    pub(crate) onward_target: Option<Arc<Entity>>,
}

pub(crate) struct SettleStep {
    pub(crate) requester: Requester,
    pub(crate) lock: Lock,
    /// The message under the lock, for faults and the log.
    pub(crate) message: Message,
    pub(crate) settlement: Settlement,
}

pub(crate) struct StateStep {
    /// The link that holds the session.
    pub(crate) link: ReceiverLink,
    pub(crate) state: Option<Bytes>,
}

impl Steps {
    /// The messages that stay in the transaction's entity.
    fn staying_messages(&self) -> Vec<Message> {
        let staying = self.sends.iter().filter(|send| send.onward_target.is_none());
        staying.map(|send| send.message.clone()).collect()
    }

    /// A full entity can be drained by completing messages and sending them elsewhere, so that needs
    /// no room.
    fn need_room(&self) -> bool {
        let has_staying_message = self.sends.iter().any(|send| send.onward_target.is_none());
        let completes = |step: &SettleStep| step.settlement.disposition == Disposition::Complete;
        has_staying_message || (!self.sends.is_empty() && !self.settlements.iter().any(completes))
    }

    fn check_all_but_sends(&self, fragment: &mut Fragment, loses_locks: bool) -> Result<()> {
        for SettleStep { requester, lock, settlement, .. } in &self.settlements {
            if loses_locks {
                fragment.lose_lock(requester, *lock);
            }
            fragment.check_settlement(requester, *lock, settlement)?;
        }
        for number in &self.cancellations {
            fragment.check_cancellation(*number)?;
        }
        for StateStep { link, state } in &self.states {
            link.check_session_state(fragment, state.as_ref())?;
        }
        Ok(())
    }

    fn make_all_but_sends(&self, fragment: &mut Fragment) {
        for SettleStep { requester, lock, settlement, .. } in &self.settlements {
            fragment.settle(requester, *lock, settlement);
        }
        for number in &self.cancellations {
            fragment.cancel(*number);
        }
        for StateStep { link, state } in &self.states {
            link.write_session_state(fragment, state.clone());
        }
    }
}

impl Entity {
    /// Checks messages that a transaction is to store in this entity.
    pub(crate) fn check_send_step(&self, messages: &[Message]) -> Result<()> {
        let call = &mut Call::internal(self.services());
        self.ask_any_fragment(call, |fragment| fragment.check_batch(messages))
    }

    /// Checks messages that a transaction is to send here through another entity. That this one is
    /// disabled or full is found out when they move.
    pub(crate) fn check_onward_send_step(&self, messages: &[Message]) -> Result<()> {
        let call = &mut Call::internal(self.services());
        self.ask_any_fragment(call, |fragment| fragment.check_sizes(messages))
    }

    /// Checks a cancellation, and gives the stored message unless that is cancelled already.
    pub(crate) fn check_cancel_step(&self, index: usize, number: u64) -> Result<Option<Message>> {
        let call = &mut Call::internal(self.services());
        self.fragments.with(index, CatchUp::All, call, |fragment| {
            Ok(fragment.check_cancellation(number)?.cloned())
        })
    }

    /// Makes all of the steps in one fragment, or none. It gives a receipt for each send.
    pub(crate) fn commit(
        &self,
        index: usize,
        steps: Steps,
        call: &mut Call<'_>,
    ) -> Result<Vec<Receipt>> {
        for target in steps.sends.iter().filter_map(|send| send.onward_target.as_ref()) {
            // With no messages to measure, this only checks that the target still exists.
            target.ask_any_fragment(call, |fragment| fragment.check_sizes(&[]))?;
        }
        let staying = steps.staying_messages();
        let mut shards = self.lock_shards(&staying);
        self.top_level.record_activity(call.now);
        let loses_locks = call.injected.loses_lock;
        self.fragments.with(index, CatchUp::All, call, |fragment| {
            steps.check_all_but_sends(fragment, loses_locks)?;
            if steps.need_room() {
                self.broker.check_room()?;
                fragment.admit(&staying, as_memory(&mut shards))?;
            }
            // Nothing can fail from here on.
            steps.make_all_but_sends(fragment);
            let store = |SendStep { message, onward_target }| match onward_target {
                Some(target) => fragment.store_in_transfer(message, target.path()),
                None => fragment.store(message, Provenance::FIRST_HAND, as_memory(&mut shards)),
            };
            let receipts = steps.sends.into_iter().map(store).collect();
            self.expect_trim(&shards);
            Ok(receipts)
        })
    }

    /// For a question about settings, which every fragment would answer alike.
    pub(super) fn ask_any_fragment<T>(
        &self,
        call: &mut Call<'_>,
        question: impl FnOnce(&mut Fragment) -> T,
    ) -> T {
        self.fragments.with(0, CatchUp::ForSettlement, call, question)
    }
}

impl ReceiverLink {
    /// Checks a settlement that a transaction is to make in that fragment, and gives the stored
    /// message.
    pub(crate) fn check_settle_step(
        &self,
        index: usize,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<Message> {
        let call = &mut Call::internal(self.services());
        self.fragments().with(index, CatchUp::ForSettlement, call, |fragment| {
            fragment.check_settlement(&self.requester, lock, settlement)?;
            fragment.locked_message(&self.requester, lock).cloned()
        })
    }

    pub(crate) fn check_state_step(&self, state: Option<&Bytes>) -> Result<()> {
        let call = &mut Call::internal(self.services());
        self.with_session_fragment(call, |fragment| self.check_session_state(fragment, state))
    }
}
