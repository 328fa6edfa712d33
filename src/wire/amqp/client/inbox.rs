//! One receive's wait for the deliveries of a link.
//!
//! Deliveries stay with the link until the poll in which the receive returns. So a receive that is
//! dropped has taken nothing.

use std::time::Duration;

use super::broker::RemoteBroker;
use super::machine::{Arrival, ChannelState, MAX_CREDIT};
use super::wire::Channel;
use crate::call::side::LEAST_REMOTE_WAIT;
use crate::error::{ErrorKind, Result};
use crate::time::Time;

/// How long a batch that has its first delivery waits for more. Microsoft's clients wait as long.
const LINGER: Duration = Duration::from_millis(20);

/// A receive's request for credit, which ends when this is dropped.
pub(super) struct Demand<'a> {
    broker: &'a RemoteBroker,
    channel: &'a Channel,
    max: usize,
    /// How many deliveries it is asking for. It is `None` once the receive has left the link.
    asked: Option<usize>,
}

impl<'a> Demand<'a> {
    pub(super) fn new(broker: &'a RemoteBroker, channel: &'a Channel, max: usize) -> Demand<'a> {
        let max = max.min(MAX_CREDIT);
        channel.with(|state| state.receiver_mut().add_taker(max));
        Demand { broker, channel, max, asked: Some(max) }
    }

    /// Waits for a delivery, and tells whether one came in time.
    pub(super) async fn wait_for_first(&self, deadline: Time) -> Result<bool> {
        // No credit is given during a drain, and the broker must have its chance after that.
        self.wait_out_drain(|state| state.receiver().arrived() > 0).await?;
        let deadline = deadline.max(self.broker.clock.time().plus(LEAST_REMOTE_WAIT));
        let arrival = self.channel.until(|state| state.receiver().arrived() > 0);
        Ok(self.broker.before(deadline, arrival).await.transpose()?.is_some())
    }

    /// Waits a moment for the rest of a batch, unless deliveries are fetched ahead anyway.
    pub(super) async fn linger(&self) {
        if self.broker.options.prefetch == 0 {
            let rest = self.channel.until(|state| self.is_met(state));
            // If the link ends meanwhile, what has arrived is still there.
            self.broker.before(self.broker.clock.time().plus(LINGER), rest).await;
        }
    }

    /// Takes back the credit that is left, and waits for what that brings.
    pub(super) async fn drain(&mut self) -> Result<()> {
        if self.channel.look(|state| self.is_met(state)) {
            return Ok(());
        }
        let asked = self.asked.replace(0).unwrap_or(0);
        self.channel.with(|state| state.receiver_mut().remove_demand(asked));
        self.wait_out_drain(|state| self.is_met(state)).await
    }

    /// Takes what has arrived. `read` runs under the connection's lock.
    pub(super) fn take<T>(mut self, read: impl FnOnce(Vec<Arrival>, &mut ChannelState) -> T) -> T {
        let asked = self.asked.take().unwrap_or(0);
        // Leaving and taking are one step, so that no credit is given in between.
        self.channel.with(|state| {
            state.receiver_mut().remove_taker(asked);
            read(state.receiver_mut().take(self.max), state)
        })
    }

    fn is_met(&self, state: &ChannelState) -> bool {
        state.receiver().arrived() >= self.max
    }

    /// A link whose drain never ends is of no more use.
    async fn wait_out_drain(&self, is_enough: impl Fn(&ChannelState) -> bool) -> Result<()> {
        let end = self.channel.until(|state| is_enough(state) || !state.receiver().is_draining());
        self.broker.before(self.broker.deadline(), end).await.unwrap_or_else(|| {
            let error = self.broker.no_answer(ErrorKind::ServiceCommunicationProblem);
            self.channel.with(|state| state.fail(error.clone()));
            Err(error)
        })
    }
}

impl Drop for Demand<'_> {
    fn drop(&mut self) {
        if let Some(asked) = self.asked {
            self.channel.with(|state| state.receiver_mut().remove_taker(asked));
        }
    }
}
