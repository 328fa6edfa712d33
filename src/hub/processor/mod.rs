//! Sharing a hub's partitions among several instances, through a checkpoint store.
//!
//! A processor does all of its work inside `receive`. From there it runs a `cycle` now and then, in
//! which `claiming` deals with the store by the rule in `balance`. With ordered growth, `barrier`
//! holds back the events from after a growth. `handling` runs a user's handler on top of all this.

mod balance;
mod barrier;
mod built_in_store;
mod checkpointer;
mod claiming;
mod cycle;
mod handling;
mod instance;
mod options;
mod receive;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use built_in_store::BuiltInStore;
pub use checkpointer::Checkpointer;
use claiming::Holdings;
use instance::Instance;
pub use options::{LoadBalancing, ProcessorOptions};
use parking_lot::Mutex;

use super::client::link::HubLink;
use super::model::event::ReceivedEvent;
use super::shell::ReadPosition;
use super::shell::consumer_group::RunningProcessor;
use super::shell::registry::Hubs;
use crate::brief;
use crate::error::Result;
use crate::message::Uuid;
use crate::random::Random;
use crate::time::Time;
use crate::wait::Reply;

/// One of the instances that share a hub in a consumer group.
///
/// It runs only while a receive is being polled: that is when it renews and claims partitions. One
/// that goes unpolled for the ownership expiry loses them, as one that is dropped does.
/// [`close`](Processor::close) gives them up at once.
///
/// When a partition changes hands, the events since its checkpoint are delivered again.
pub struct Processor {
    link: HubLink,
    instance: Arc<Instance>,
    random: Random,
    /// How many partitions it will ever read.
    reach: usize,
    /// The cycle that is under way. The mutex is never locked, and only makes a processor `Sync`.
    cycle: Mutex<Option<Reply<'static, Holdings>>>,
    next_cycle: Time,
    /// The partitions that it is reading, by index.
    owned: BTreeMap<usize, OwnedPartition>,
    /// The partition to try first, so that none starves the others.
    turn: usize,
    /// With ordered growth, how many growths the group is known to have finished with.
    passed_growths: usize,
}

/// How far a processor has read one of its partitions.
struct OwnedPartition {
    read: ReadPosition,
    /// The sequence number of the last event that it delivered.
    delivered: Option<u64>,
    /// The sequence number of the last event that it delivered marked as the last before a growth.
    marked: Option<u64>,
}

impl Processor {
    pub(crate) fn new(hubs: &Arc<Hubs>, hub: &str, options: ProcessorOptions) -> Result<Processor> {
        let hub = hubs.find(hub)?;
        let mut random = Random::new(hubs.services.draw());
        options.validate().map_err(|error| error.on(&hub.name))?;
        let group = hub.group(&options.consumer_group)?;
        // An id is drawn even if one is given, so that naming an instance changes no later draw.
        let generated_id = Uuid::from_u128(random.next_u128()).to_string();
        let owner_id = options.owner_id.clone().unwrap_or(generated_id);
        let store = match &options.store {
            Some(store) => store.clone(),
            None => Arc::new(BuiltInStore(hubs.clone())),
        };
        let reach = if options.discovers_partitions { usize::MAX } else { hub.partition_count() };
        let processor = Processor {
            link: HubLink::open(hub.clone()).with_retries(options.retries),
            instance: Arc::new(Instance::new(hub, group, options, store, owner_id)),
            random,
            reach,
            cycle: Mutex::new(None),
            next_cycle: Time(0),
            owned: BTreeMap::new(),
            turn: 0,
            passed_growths: 0,
        };
        processor.instance.group.processor_started(processor.as_running());
        Ok(processor)
    }

    fn as_running(&self) -> RunningProcessor {
        RunningProcessor { reach: self.reach, orders_growth: self.instance.options.orders_growth }
    }

    /// Its name in ownership records.
    pub fn owner_id(&self) -> &str {
        &self.instance.owner_id
    }

    /// The partitions that it was reading when it was last polled, in ascending order.
    pub fn owned_partitions(&self) -> Vec<usize> {
        self.owned.keys().copied().collect()
    }

    /// How often growth has made it reopen its links.
    pub fn reopen_count(&self) -> u64 {
        self.link.reopen_count()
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
        self.receive(max, max_wait).await
    }

    /// As [`Checkpointer::checkpoint`].
    pub async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        self.instance.checkpoint(event).await
    }

    /// A handle with which other tasks can checkpoint.
    pub fn checkpointer(&self) -> Checkpointer {
        Checkpointer::new(self.instance.clone())
    }

    /// Stops, and frees its partitions for the others' next cycle.
    pub async fn close(mut self) -> Result<()> {
        for partition in self.owned_partitions() {
            self.stop_reading(partition);
        }
        *self.cycle.get_mut() = None;
        self.instance.release_ownerships().await
    }

    fn stop_reading(&mut self, partition: usize) {
        self.instance.stop_tracking(partition);
        let owned = self.owned.remove(&partition).expect("only an owned partition is stopped");
        self.link.hub.detach(&owned.read);
    }
}

impl Drop for Processor {
    fn drop(&mut self) {
        for owned in self.owned.values() {
            self.link.hub.detach(&owned.read);
        }
        self.instance.group.processor_stopped(self.as_running());
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor")
            .field("scope", &self.instance.scope)
            .field("owner_id", &self.owner_id())
            .field("owned_partitions", &brief::list(self.owned.keys()))
            .finish_non_exhaustive()
    }
}
