//! Fetching messages and events for the links on which the client receives.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{AmqpPeer, LinkKind};
use crate::error::Result;
use crate::wire::amqp::bus::Unsettled;
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::machine::{LinkId, OutgoingDelivery};

/// The most messages that one call fetches for a link.
const MAX_FETCH: usize = 100;

/// What one call is to fetch for a link.
#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    pub(crate) max_count: usize,
    /// Whether the call waits until there is something. A drain takes only what is at hand.
    pub(crate) waits: bool,
    pub(crate) dialect: Dialect,
}

impl Fetch {
    pub(crate) fn max_wait(self) -> Duration {
        if self.waits { Duration::MAX } else { Duration::ZERO }
    }
}

pub(crate) type FetchJob = BoxFuture<'static, Result<Vec<OutgoingDelivery<Unsettled>>>>;

impl AmqpPeer {
    /// Brings a link's job into line with its credit.
    pub(super) fn feed(&mut self, id: LinkId) {
        // The link may have ended, or have no room for deliveries yet.
        let Some(demand) = self.connection.demand(id) else { return };
        let link = self.links.get_mut(&id).expect("a link that has a demand was accepted");
        if let Some(job) = &link.job {
            // The link is fed again when the aborted job ends.
            if link.is_waiting && (demand.credit == 0 || demand.is_draining) {
                job.abort();
            }
            return;
        }
        if demand.credit == 0 {
            return;
        }
        let fetch = Fetch {
            max_count: demand.credit.min(MAX_FETCH),
            waits: !demand.is_draining,
            dialect: self.connection.dialect(),
        };
        let job = match &link.kind {
            LinkKind::BusReceiver(receiver) => receiver.fetch(fetch),
            LinkKind::HubReader(reader) => reader.fetch(fetch),
            // A node's replies are sent as they are made, so there is nothing to fetch.
            _ => {
                if demand.is_draining {
                    self.connection.finish_drain(id);
                }
                return;
            }
        };
        link.is_waiting = fetch.waits;
        self.spawn_for_link(id, job, move |peer, deliveries| peer.deliver(id, fetch, deliveries));
    }

    fn deliver(&mut self, id: LinkId, fetch: Fetch, deliveries: Vec<OutgoingDelivery<Unsettled>>) {
        // If the link ends here, what is sent on it comes back as unsent.
        let _ = self.enforce_right(id);
        if !deliveries.is_empty() {
            self.connection.send(id, deliveries);
            return;
        }
        let is_draining = self.connection.demand(id).is_some_and(|demand| demand.is_draining);
        if is_draining && !fetch.waits {
            self.connection.finish_drain(id);
        } else {
            self.feed(id);
        }
    }
}
