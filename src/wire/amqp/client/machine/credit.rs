//! How many deliveries a link asks the broker for.
//!
//! It asks for what the waiting receives want, or for the prefetch count if that is more. Brokers take
//! badly to credit being lowered, so credit that nobody wants any more is drained: the broker sends
//! what it has at hand, and then says that the rest is used up.

use fe2o3_amqp_types::performatives::{Attach, Flow};

use super::window::LinkFlow;

/// The most deliveries that a link asks for or holds.
pub(crate) const MAX_CREDIT: usize = 1000;

pub(crate) struct Credit {
    handle: u32,
    prefetch: usize,
    /// Whether credit that nobody wants is taken back.
    may_drain: bool,
    /// How many deliveries the waiting receives want in all.
    demand: usize,
    delivery_count: u32,
    /// How many more deliveries the broker may begin.
    outstanding: u32,
    is_draining: bool,
}

impl Credit {
    pub(super) fn new(handle: u32, prefetch: usize, may_drain: bool) -> Credit {
        Credit {
            handle,
            prefetch,
            may_drain,
            demand: 0,
            delivery_count: 0,
            outstanding: 0,
            is_draining: false,
        }
    }

    pub(super) fn add_demand(&mut self, count: usize) {
        self.demand += count;
    }

    pub(super) fn remove_demand(&mut self, count: usize) {
        self.demand -= count;
    }

    pub(super) fn close(&mut self) {
        self.prefetch = 0;
    }

    pub(super) fn prefetch(&self) -> usize {
        self.prefetch
    }

    pub(super) fn is_draining(&self) -> bool {
        self.is_draining && self.outstanding > 0
    }

    /// Whether the broker may send more.
    pub(super) fn is_outstanding(&self) -> bool {
        self.outstanding > 0
    }

    pub(super) fn take_attach(&mut self, answer: &Attach) {
        self.delivery_count = answer.initial_delivery_count.unwrap_or(0);
    }

    /// Counts a delivery that begins, and tells whether there was credit for it.
    pub(super) fn spend(&mut self) -> bool {
        let Some(left) = self.outstanding.checked_sub(1) else { return false };
        self.outstanding = left;
        self.delivery_count = self.delivery_count.wrapping_add(1);
        true
    }

    /// A broker ends a drain by moving its count past the credit. It gives this side's state.
    pub(super) fn take_flow(&mut self, flow: &Flow) -> LinkFlow {
        if let Some(count) = flow.delivery_count
            && let Some(left) =
                self.outstanding.checked_sub(count.wrapping_sub(self.delivery_count))
        {
            self.outstanding = left;
            self.delivery_count = count;
        }
        self.state()
    }

    /// The flow that is due, if any, for a link that holds this many deliveries.
    pub(super) fn adjust(&mut self, held: usize) -> Option<LinkFlow> {
        if self.is_draining() {
            return None;
        }
        self.is_draining = false;
        let needed = self.demand.min(MAX_CREDIT);
        let expected = held + self.outstanding as usize;
        let is_prefetch_low = self.prefetch > 0 && expected <= self.prefetch / 2;
        if expected < needed || is_prefetch_low {
            self.outstanding = (needed.max(self.prefetch) - held) as u32;
            return Some(self.state());
        }
        let is_unwanted = self.outstanding > 0 && expected > self.demand.max(self.prefetch);
        if is_unwanted && self.may_drain {
            self.is_draining = true;
            return Some(self.state());
        }
        None
    }

    fn state(&self) -> LinkFlow {
        LinkFlow {
            handle: self.handle,
            delivery_count: self.delivery_count,
            credit: self.outstanding,
            drains: self.is_draining,
        }
    }
}
