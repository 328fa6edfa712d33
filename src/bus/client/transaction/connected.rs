//! A transaction that a broker elsewhere keeps. Each step is sent as it is added.

use super::{Step, TransactionReach};
use crate::bus::model::address::Address;
use crate::bus::model::receipt::Receipt;
use crate::bus::remote::{Enlistment, RemoteTransaction};
use crate::call::side::Side;
use crate::error::{Result, ensure, error};

pub(super) struct ConnectedTransaction {
    remote: Box<dyn RemoteTransaction>,
    reach: TransactionReach,
    /// The queue or topic of its first step.
    entity: Option<String>,
    sent_count: usize,
    /// A step was dropped or left unanswered, so nobody knows what a commit would do.
    has_step_in_doubt: bool,
}

impl ConnectedTransaction {
    pub(super) fn new(
        remote: Box<dyn RemoteTransaction>,
        reach: TransactionReach,
    ) -> ConnectedTransaction {
        ConnectedTransaction {
            remote,
            reach,
            entity: None,
            sent_count: 0,
            has_step_in_doubt: false,
        }
    }

    pub(super) async fn add(&mut self, step: Step<'_>) -> Result<()> {
        self.check_no_doubt()?;
        let entity = Address::parse(step.entity_path()).entity;
        let enlistment = Enlistment { via: self.via_entity_for(entity), ..self.remote.enlist()? };
        let sent_count = if let Step::Send(_, messages) = &step { messages.len() } else { 0 };

        self.has_step_in_doubt = true;
        let added = send_step(step, &enlistment).await;
        self.has_step_in_doubt = added.as_ref().is_err_and(|error| error.is_in_doubt());
        added?;
        self.entity.get_or_insert_with(|| entity.to_owned());
        self.sent_count += sent_count;
        Ok(())
    }

    fn via_entity_for(&self, target: &str) -> Option<String> {
        let entity = self.entity.as_ref()?;
        let goes_elsewhere = !entity.eq_ignore_ascii_case(target);
        (self.reach == TransactionReach::CrossEntity && goes_elsewhere).then(|| entity.clone())
    }

    fn check_no_doubt(&self) -> Result<()> {
        ensure!(
            !self.has_step_in_doubt,
            ServiceCommunicationProblem,
            "an earlier step was dropped or never answered, so the transaction can only be rolled \
             back; start a new one"
        );
        Ok(())
    }

    pub(super) async fn commit(self) -> Result<Vec<Receipt>> {
        self.check_no_doubt()?;
        self.remote.commit().await?;
        Ok(vec![Receipt::UNKNOWN; self.sent_count])
    }
}

async fn send_step(step: Step<'_>, enlistment: &Enlistment) -> Result<()> {
    let within = Some(enlistment);
    match step {
        Step::Send(sender, messages) => connected(sender.remote())?.send(messages, within).await,
        Step::Cancel(sender, number) => {
            connected(sender.remote())?.cancel_scheduled(number, within).await
        }
        Step::Settle(receiver, message, settlement) => {
            connected(receiver.side().connected())?.settle(message, &settlement, within).await
        }
        Step::SetState(session, state) => match session.holder() {
            Side::Embedded(_) => connected(None),
            Side::Connected(session) => session.set_state(state, within).await,
        },
    }
}

fn connected<T>(remote: Option<T>) -> Result<T> {
    remote.ok_or_else(|| {
        error!(InvalidOperation, "a connected client's transaction cannot use an embedded handle")
    })
}
