//! Transactions. A client declares one on a link to the coordinator, names it in the state of each
//! step, and then discharges it.

mod transactions;

use bytes::Bytes;
pub(super) use transactions::Transactions;

use super::codes::descriptor::{DECLARE, DECLARED, DISCHARGE};
use super::encoded::Encoded;
use super::error::AmqpError;
use super::machine::{AnswerTicket, IncomingDelivery, LinkId, LinkTerms};
use super::message::Sections;
use super::outcome::DeliveryOutcome;
use super::peer::{AmqpPeer, LinkKind};
use super::values::{described, list};
use crate::bus::endpoint::Step;
use crate::bus::{Sender, TransactionReach};
use crate::tier::KIB;

const MAX_COMMAND_BYTES: usize = 4 * KIB;

enum Command {
    Declare,
    Commit(Bytes),
    RollBack(Bytes),
}

impl Command {
    fn read(payload: &[u8]) -> Result<Command, AmqpError> {
        let unknown = || AmqpError::malformed("a coordinator takes only a declare or a discharge");
        let command = Sections::read(payload)?.body_value().described().ok_or_else(unknown)?;
        let [id, fails]: [Encoded<'_>; 2] = command.value.fields();
        match command.code() {
            Some(DECLARE) if id.is_null() => Ok(Command::Declare),
            Some(DECLARE) => Err(AmqpError::unsupported("there are no distributed transactions")),
            Some(DISCHARGE) => {
                let id = Bytes::copy_from_slice(id.bytes().ok_or_else(unknown)?);
                Ok(if fails.is_true() { Command::RollBack(id) } else { Command::Commit(id) })
            }
            _ => Err(unknown()),
        }
    }
}

impl AmqpPeer {
    pub(super) fn open_coordinator(&mut self, id: LinkId) {
        // This is how Microsoft's clients ask for transactions across entities.
        let leads_session = !self.links.range(..id).any(|(other, _)| other.shares_session_with(id));
        self.transactions.open_coordinator(id, leads_session);
        self.accept(id, LinkKind::Coordinator, LinkTerms::for_sender(MAX_COMMAND_BYTES));
    }

    pub(super) fn take_command(
        &mut self,
        link: LinkId,
        ticket: AnswerTicket,
        delivery: Result<IncomingDelivery, AmqpError>,
    ) {
        let done = DeliveryOutcome::Accepted;
        match delivery.and_then(|delivery| Command::read(&delivery.payload)) {
            Ok(Command::Declare) => match self.declare(link) {
                Ok(id) => self.connection.confirm(ticket, described(DECLARED, list([id.into()]))),
                Err(error) => self.answer(ticket, done, Err(error)),
            },
            Ok(Command::Commit(id)) => self.commit(&id, ticket),
            Ok(Command::RollBack(id)) => {
                let rolled_back = self.transactions.remove(&id).map(drop);
                self.answer(ticket, done, rolled_back);
            }
            Err(error) => self.answer(ticket, done, Err(error)),
        }
    }

    fn declare(&mut self, coordinator: LinkId) -> Result<Bytes, AmqpError> {
        let transaction = self.namespace().begin(TransactionReach::OneEntity)?;
        let now = self.namespace().clock().time();
        self.transactions.add(coordinator, transaction, now)
    }

    fn commit(&mut self, id: &Bytes, ticket: AnswerTicket) {
        let declared = self.transactions.remove(id);
        let job = async move { declared?.commit().await };
        self.spawn(job, |peer, committed| {
            let committed = committed.map(|deliveries| {
                for (pending, outcome) in deliveries {
                    peer.connection.conclude(pending, outcome);
                }
            });
            peer.answer(ticket, DeliveryOutcome::Accepted, committed);
        });
    }

    /// A send passes through `via`, or else through the entity that its coordinator's session named.
    pub(super) fn add_step(
        &mut self,
        id: &Bytes,
        step: Step<'_>,
        via: Option<Sender>,
    ) -> Result<(), AmqpError> {
        let via = match (via, &step, self.transactions.via_entity_of(id)) {
            (None, Step::Send(..), Some(path)) => Some(self.namespace().create_sender(path)?),
            (via, ..) => via,
        };
        self.transactions.add_step(id, step, via.as_ref())
    }

    /// Adds the steps of one request. If only some are taken, the transaction must not be committed.
    pub(super) fn add_steps<'a>(
        &mut self,
        id: &Bytes,
        steps: impl IntoIterator<Item = Step<'a>>,
    ) -> Result<(), AmqpError> {
        for (taken, step) in steps.into_iter().enumerate() {
            if let Err(refusal) = self.add_step(id, step, None) {
                if taken > 0 {
                    self.transactions.doom(id, &refusal);
                }
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// A client that will not hear that a step was refused must not commit the rest without it.
    pub(super) fn doom_if_unheard(&mut self, ticket: &AnswerTicket, refusal: &AmqpError) {
        let is_understood = ticket.is_settlement()
            || self.connection.dialect().hears_of_refused_transactional_sends();
        if let Some(id) = ticket.transaction_id()
            && !(ticket.is_awaited() && is_understood)
        {
            self.transactions.doom(id, refusal);
        }
    }

    pub(super) fn roll_back_overdue(&mut self) {
        let now = self.namespace().clock().time();
        self.transactions.roll_back_overdue(now);
    }
}
