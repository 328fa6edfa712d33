//! Sharing a hub's partitions among several instances, through a checkpoint store.

mod balance;
mod barrier;
mod built_in_store;
mod checkpointer;
mod cycle;
mod options;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub(crate) use built_in_store::BuiltInStore;
pub use checkpointer::Checkpointer;
use checkpointer::Instance;
pub use options::{LoadBalancing, ProcessorOptions};
use parking_lot::Mutex;

use super::client::link::HubLink;
pub use super::model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore, Ownership};
use super::model::event::ReceivedEvent;
use super::shell::Read;
use super::shell::registry::Hubs;
use crate::call::{Call, WaitKey};
use crate::error::{ErrorKind, Result, ensure};
use crate::faults::{Injected, Operation};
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
    own: Checkpointer,
    random: Random,
    /// How many partitions it will ever read.
    reach: usize,
    /// The cycle that is under way. The mutex is never locked, and only makes this `Sync`.
    cycle: Mutex<Option<Reply<'static, cycle::Holdings>>>,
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
    /// The numbers of the last event that it delivered, and the last that it marked.
    delivered: Option<u64>,
    marked: Option<u64>,
}

impl Processor {
    pub(crate) fn new(hubs: &Arc<Hubs>, hub: &str, options: ProcessorOptions) -> Result<Processor> {
        let (hub, mut random) = (hubs.find(hub)?, Random::new(hubs.services.draw()));
        options.validate().map_err(|error| error.on(&hub.name))?;
        let group = hub.group(&options.consumer_group)?;
        let generated = Uuid::from_u128(random.next_u128()).to_string();
        let reach = if options.discovers_partitions { usize::MAX } else { hub.partition_count() };
        group.processor_started((reach, options.orders_growth));
        let link = HubLink::open(hub.clone(), options.retries);
        let own = Checkpointer(Arc::new(Instance {
            store: options.store.clone().unwrap_or_else(|| Arc::new(BuiltInStore(hubs.clone()))),
            scope: CheckpointScope::new(&hubs.services.name, &hub.name, &group.name),
            owner_id: options.owner_id.clone().unwrap_or(generated),
            furthest: Mutex::default(),
            failed_marks: Mutex::default(),
            hub,
            group,
            options,
        }));
        let (cycle, next_cycle, pumps, turn, passed_growths) = Default::default();
        Ok(Processor { link, own, random, reach, cycle, next_cycle, pumps, turn, passed_growths })
    }

    /// Its name in ownership records.
    pub fn owner_id(&self) -> &str {
        &self.own.0.owner_id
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
    /// namespace's clock. Calls to the store are not cut short.
    pub async fn receive_events_with_max_wait_time(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        ensure!(max > 0, Argument, "ask for at least one event");
        let hub = self.link.hub.clone();
        let injected = hub.enter(Operation::Receive).await?;
        let clock = &hub.services.clock;
        let deadline = clock.time().plus(max_wait);
        let (mut barrier_check, mut ends_seen) = (Time(0), 0);
        loop {
            let now = clock.time();
            if now >= self.next_cycle || self.cycle.get_mut().is_some() {
                self.run_cycle().await?;
            }
            let place = (now < deadline).then(|| hub.waiters.join(WaitKey::Anyone));
            hub.services.store.commit().await?;
            let events = self.look(max, injected).map_err(|error| error.on(&hub.name))?;
            if !events.is_empty() {
                return Ok(events);
            }
            let mut wake = deadline.min(self.next_cycle).min(hub.retry_at(now));
            if self.is_held() {
                let ends_reached = self.own.0.group.ends_reached.load(Ordering::SeqCst);
                if std::mem::replace(&mut ends_seen, ends_reached) != ends_reached
                    || now >= barrier_check
                {
                    if self.try_barrier().await? {
                        continue;
                    }
                    barrier_check = now.plus(barrier::RECHECK);
                }
                wake = wake.min(barrier_check);
            }
            let Some(place) = place else { return Ok(events) };
            injected.check_may_wait()?;
            crate::call::sleep_in_any(vec![place], clock, wake).await;
        }
    }

    fn look(&mut self, max: usize, injected: Injected) -> Result<Vec<ReceivedEvent>> {
        let hub = self.link.hub.clone();
        let call = Call::new(&hub.services, injected);
        self.own.0.check_exists()?;
        self.link.check()?;
        let mut order = self.owned_partitions();
        let first = order.partition_point(|partition| *partition < self.turn);
        order.rotate_left(first);
        for partition in order {
            let Some(pump) = self.pumps.get_mut(&partition) else { continue };
            pump.read.stops_at_growth =
                self.own.0.options.orders_growth.then_some(self.passed_growths);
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
        self.own.0.furthest.lock().remove(&partition);
        if let Some(pump) = self.pumps.remove(&partition) {
            self.link.hub.detach(&pump.read);
        }
    }

    /// As [`Checkpointer::checkpoint`].
    pub async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        self.own.checkpoint(event).await
    }

    /// A handle with which other tasks can checkpoint.
    pub fn checkpointer(&self) -> Checkpointer {
        self.own.clone()
    }

    /// Stops, and frees its partitions for the others' next cycle.
    pub async fn close(mut self) -> Result<()> {
        self.owned_partitions().into_iter().for_each(|partition| self.stop(partition));
        *self.cycle.get_mut() = None;
        let Instance { hub, store, scope, owner_id, .. } = &*self.own.0;
        self.own.0.check_exists()?;
        for record in store.list_ownerships(scope).await? {
            if record.owner_id() == owner_id {
                store
                    .claim_ownership(scope, record.passed_to("", hub.services.clock.now()))
                    .await?;
            }
        }
        Ok(())
    }
}

impl Drop for Processor {
    fn drop(&mut self) {
        self.pumps.values().for_each(|pump| self.link.hub.detach(&pump.read));
        self.own.0.group.processor_stopped((self.reach, self.own.0.options.orders_growth));
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Processor")
            .field("scope", &self.own.0.scope)
            .field("owner_id", &self.owner_id())
            .field("owned_partitions", &self.owned_partitions())
            .finish_non_exhaustive()
    }
}
