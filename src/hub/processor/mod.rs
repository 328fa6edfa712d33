//! Sharing a hub's partitions among several instances, through a checkpoint store.
//!
//! A processor reads its partitions in `embedded` or in `connected`. Either runs `cycles`, in which
//! `claiming` deals with the store by the rule in `balance`. `handling` runs a user's handler on top
//! of all this.

mod balance;
mod built_in_store;
mod checkpointer;
mod claiming;
mod connected;
mod cycles;
mod embedded;
mod handling;
mod instance;
mod options;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use built_in_store::BuiltInStore;
pub use checkpointer::Checkpointer;
use connected::ConnectedProcessor;
use embedded::EmbeddedProcessor;
use instance::Instance;
pub use options::{LoadBalancing, ProcessorOptions};

use super::model::event::ReceivedEvent;
use super::remote::RemoteHub;
use super::shell::registry::Hubs;
use crate::brief;
use crate::call::side::Side;
use crate::error::Result;

/// One of the instances that share a hub in a consumer group.
///
/// It runs only while a receive is being polled: that is when it renews and claims partitions. One
/// that goes unpolled for the ownership expiry loses them, as one that is dropped does.
/// [`close`](Processor::close) gives them up at once.
///
/// When a partition changes hands, the events since its checkpoint are delivered again.
pub struct Processor {
    side: Side<EmbeddedProcessor, ConnectedProcessor>,
}

impl Processor {
    pub(crate) fn new(hubs: &Arc<Hubs>, hub: &str, options: ProcessorOptions) -> Result<Processor> {
        Ok(Processor { side: Side::Embedded(EmbeddedProcessor::new(hubs, hub, options)?) })
    }

    pub(crate) async fn connect(
        hub: Arc<dyn RemoteHub>,
        options: ProcessorOptions,
    ) -> Result<Processor> {
        Ok(Processor { side: Side::Connected(ConnectedProcessor::open(hub, options).await?) })
    }

    fn instance(&self) -> &Arc<Instance> {
        match &self.side {
            Side::Embedded(processor) => &processor.instance,
            Side::Connected(processor) => &processor.instance,
        }
    }

    /// Its name in ownership records.
    pub fn owner_id(&self) -> &str {
        &self.instance().owner_id
    }

    /// The partitions that it was reading when it was last polled, in ascending order.
    pub fn owned_partitions(&self) -> Vec<usize> {
        match &self.side {
            Side::Embedded(processor) => processor.owned_partitions(),
            Side::Connected(processor) => processor.owned_partitions(),
        }
    }

    /// How often growth has made it reopen its links. A connected processor counts every cause, for
    /// each of its partitions.
    pub fn reopen_count(&self) -> u64 {
        match &self.side {
            Side::Embedded(processor) => processor.link.reopen_count(),
            Side::Connected(processor) => processor.reopen_count(),
        }
    }

    /// Waits for events, and returns up to `max` of them, all from one partition and in its order.
    ///
    /// # Errors
    /// If the hub or group is gone or disabled, or the store fails. It can be called again.
    pub async fn receive_events(&mut self, max: usize) -> Result<Vec<ReceivedEvent>> {
        self.receive_events_with_max_wait_time(max, Duration::MAX).await
    }

    /// Like [`receive_events`](Processor::receive_events), but empty if there are none now.
    pub async fn try_receive_events(&mut self, max: usize) -> Result<Vec<ReceivedEvent>> {
        self.receive_events_with_max_wait_time(max, Duration::ZERO).await
    }

    /// Like [`receive_events`](Processor::receive_events), but empty after `max_wait` of the
    /// namespace's clock. Calls to the store are not cut short.
    pub async fn receive_events_with_max_wait_time(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        match &mut self.side {
            Side::Embedded(processor) => processor.receive(max, max_wait).await,
            Side::Connected(processor) => processor.receive(max, max_wait).await,
        }
    }

    /// As [`Checkpointer::checkpoint`].
    pub async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        self.instance().checkpoint(event).await
    }

    /// A handle with which other tasks can checkpoint.
    pub fn checkpointer(&self) -> Checkpointer {
        Checkpointer::new(self.instance().clone())
    }

    /// Stops, and frees its partitions for the others' next cycle.
    pub async fn close(mut self) -> Result<()> {
        match &mut self.side {
            Side::Embedded(processor) => processor.stop(),
            Side::Connected(processor) => processor.stop(),
        }
        self.instance().release_ownerships().await
    }
}

impl Drop for Processor {
    fn drop(&mut self) {
        if let Side::Embedded(processor) = &self.side {
            processor.leave();
        }
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor")
            .field("scope", &self.instance().scope)
            .field("owner_id", &self.owner_id())
            .field("owned_partitions", &brief::list(self.owned_partitions().iter()))
            .finish_non_exhaustive()
    }
}
