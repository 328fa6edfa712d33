//! Sharing a hub's partitions among several instances, through a checkpoint store.

mod barrier;
mod cycle;
mod options;
mod records;
mod store;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use options::{ProcessorOptions, Strategy};
pub(crate) use records::{BuiltInStore, Records};
pub use store::{Checkpoint, CheckpointStore, Ownership, Scope};

use super::consumer_group::ConsumerGroup;
use super::event::ReceivedEvent;
use super::link::Link;
use super::registry::Hubs;
use super::shell::{ANY_PARTITION, Call, Read};
use crate::error::{ErrorKind, Result, ensure};
use crate::faults::{Injected, Operation};
use crate::message::Uuid;
use crate::random::Random;
use crate::time::Time;

/// One of the instances that share a hub in a consumer group.
///
/// It runs only while a receive is being polled: that is when it renews and claims partitions. One
/// that goes unpolled for the ownership expiry loses them, as one that is dropped does.
/// [`close`](Processor::close) gives them up at once.
///
/// When a partition changes hands, the events since its checkpoint are delivered again.
pub struct Processor {
    link: Link,
    group: Arc<ConsumerGroup>,
    options: ProcessorOptions,
    store: Arc<dyn CheckpointStore>,
    scope: Scope,
    owner_id: String,
    random: Random,
    /// How many partitions it believes that there are.
    known_partitions: usize,
    next_cycle: Time,
    pumps: BTreeMap<usize, Pump>,
    /// The partition to try first, so that none starves the others.
    turn: usize,
    /// With ordered growth, how many growths the group is known to have finished with.
    passed_growths: usize,
}

/// The reading of one owned partition.
struct Pump {
    read: Read,
    /// The numbers of the last event that it delivered, marked, and had checkpointed.
    delivered: Option<u64>,
    marked: Option<u64>,
    checkpointed: Option<u64>,
}

impl Processor {
    pub(crate) fn new(hubs: &Arc<Hubs>, hub: &str, options: ProcessorOptions) -> Result<Processor> {
        let (hub, mut random) = (hubs.find(hub)?, Random::new(hubs.services.draw()));
        options.validate().map_err(|error| error.on(&hub.name))?;
        let group = hub.group(&options.consumer_group)?;
        let generated = Uuid::from_u128(random.next_u128()).to_string();
        let processor = Processor {
            store: options.store.clone().unwrap_or_else(|| Arc::new(BuiltInStore(hubs.clone()))),
            scope: Scope::new(&hubs.services.name, &hub.name, &group.name),
            owner_id: options.owner_id.clone().unwrap_or(generated),
            random,
            known_partitions: hub.partition_count(),
            next_cycle: Time(0),
            pumps: BTreeMap::new(),
            turn: 0,
            passed_growths: 0,
            link: Link::open(hub, options.retries),
            group,
            options,
        };
        processor.group.processor_started(processor.reach());
        Ok(processor)
    }

    /// How many partitions it will ever read.
    fn reach(&self) -> usize {
        if self.options.discovers_partitions { usize::MAX } else { self.known_partitions }
    }

    /// Its name in ownership records.
    pub fn owner_id(&self) -> &str {
        &self.owner_id
    }

    /// The partitions that it was reading when it was last polled, in ascending order.
    pub fn owned_partitions(&self) -> Vec<usize> {
        self.pumps.keys().copied().collect()
    }

    /// How often growth has made it reopen its links.
    pub fn reopen_count(&self) -> u64 {
        self.link.reopenings()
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
    /// namespace's clock.
    pub async fn receive_events_with_max_wait_time(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        ensure!(max > 0, Argument, "ask for at least one event");
        let hub = self.link.hub.clone();
        let mut injected = hub.enter(Operation::Receive).await?;
        let clock = &hub.services.clock;
        let (deadline, mut barrier_check) = (clock.time().plus(max_wait), Time(0));
        loop {
            let now = clock.time();
            if now >= self.next_cycle {
                self.run_cycle().await?;
            }
            let place = (now < deadline).then(|| hub.waiters.join(ANY_PARTITION));
            let events = self.look(max, injected).map_err(|error| error.on(&hub.name))?;
            if !events.is_empty() {
                return Ok(events);
            }
            let mut wake = deadline.min(self.next_cycle).min(hub.retry_at(now));
            if self.is_held() {
                if now >= barrier_check {
                    if self.try_barrier().await? {
                        continue;
                    }
                    barrier_check = now.plus(barrier::RECHECK);
                }
                wake = wake.min(barrier_check);
            }
            let Some(place) = place else { return Ok(events) };
            // An injected outage hides events only from the first look, which must not sleep.
            if !injected.has_outage() {
                place.sleep(clock, wake).await;
            }
            injected = injected.without_outage();
        }
    }

    fn look(&mut self, max: usize, injected: Injected) -> Result<Vec<ReceivedEvent>> {
        let hub = self.link.hub.clone();
        let call = Call::new(&hub.services, injected);
        hub.check_exists()?;
        self.group.check_exists(&hub.name)?;
        self.link.check()?;
        let mut order = self.owned_partitions();
        let first = order.partition_point(|partition| *partition < self.turn);
        order.rotate_left(first);
        for partition in order {
            let Some(pump) = self.pumps.get_mut(&partition) else { continue };
            pump.read.stops_at_growth = self.options.orders_growth.then_some(self.passed_growths);
            match pump.read(&hub, max, &call) {
                Ok(events) if events.is_empty() => {}
                Ok(events) => {
                    self.turn = partition + 1;
                    return Ok(events);
                }
                Err(error) if error.kind() == ErrorKind::ConsumerDisconnected => {
                    self.stop(partition)
                }
                Err(error) if error.kind() == ErrorKind::ServiceBusy => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Vec::new())
    }

    fn stop(&mut self, partition: usize) {
        if let Some(pump) = self.pumps.remove(&partition) {
            self.link.hub.detach(&pump.read);
        }
    }

    /// Records that this event and all before it in its partition are processed. As on Azure, it
    /// succeeds even if the partition has changed hands, and can then move the checkpoint back.
    pub async fn checkpoint(&mut self, event: &ReceivedEvent) -> Result<()> {
        self.store.update_checkpoint(&self.scope, event.into()).await?;
        if let Some(pump) = self.pumps.get_mut(&event.partition()) {
            pump.checkpointed = pump.checkpointed.max(Some(event.stamp.sequence));
        }
        Ok(())
    }

    /// Stops, and frees its partitions for the others' next cycle.
    pub async fn close(mut self) -> Result<()> {
        self.owned_partitions().into_iter().for_each(|partition| self.stop(partition));
        let now = self.link.hub.services.clock.now();
        for record in self.store.list_ownerships(&self.scope).await? {
            if record.owner_id() == self.owner_id {
                self.store.claim_ownership(&self.scope, record.passed_to("", now)).await?;
            }
        }
        Ok(())
    }
}

impl Drop for Processor {
    fn drop(&mut self) {
        self.pumps.values().for_each(|pump| self.link.hub.detach(&pump.read));
        self.group.processor_stopped(self.reach());
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor")
            .field("scope", &self.scope)
            .field("owner_id", &self.owner_id)
            .field("owned_partitions", &self.owned_partitions())
            .finish_non_exhaustive()
    }
}
