//! The shell of an event hub: it locks its partitions, saves them, times them and wakes their
//! readers. Nothing outside the shell locks a partition or a consumer group's records.
//!
//! Locks are taken in this order: the layout, the log's order, one partition, then anything else.

mod admin;
pub(crate) mod attached;
mod checkpoints;
mod clearing;
mod compaction;
pub(crate) mod consumer_group;
pub(crate) mod coordinator;
mod expiry;
mod growth;
mod inspection;
pub(crate) mod kafka;
mod layout;
mod news;
mod positions;
mod read;
mod records;
pub(crate) mod registry;
#[cfg(feature = "durable")]
mod restoring;
mod saving;
mod send;
pub(crate) mod throttle;
mod unwatched;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use consumer_group::ConsumerGroup;
use layout::Layout;
use news::News;
pub(crate) use news::{Changed, NewsCursor};
use parking_lot::{Mutex, RwLock};
pub(crate) use read::{ReadPosition, ReadSoFar};
pub(crate) use send::{Destination, EventBatch};
use throttle::HubThrottle;

use super::model::config::Config;
use super::partition::{Answer, Partition};
use crate::call::services::Services;
use crate::call::{Addressee, Call, Waiters};
use crate::clock::Alarm;
use crate::error::Result;
use crate::name::DEFAULT;
use crate::time::Dates;

pub(crate) struct Hub {
    pub(crate) services: Arc<Services>,
    pub(crate) name: Arc<str>,
    /// No other hub of the namespace ever has the same identity.
    pub(crate) identity: u64,
    /// `None` unless the namespace is throttled.
    throttle: Option<Arc<HubThrottle>>,
    /// Every call holds it for reading, so that growth falls between calls and never inside one.
    layout: RwLock<Layout>,
    /// How many growths the layout has, readable without its lock.
    growth_count: AtomicUsize,
    /// The partition whose turn it is to take a keyless send, modulo the partition count.
    rotation: AtomicUsize,
    /// A reader waits under its partition's key. Whoever reads several waits under `Anyone`.
    pub(crate) waiters: Waiters,
    /// Nothing else is locked while this is held.
    news: Mutex<News>,
    /// Rings when there are expired events to free.
    alarm: Alarm,
    /// Rings when a partition wants to be compacted.
    compaction_alarm: Alarm,
    /// Rings when the readers of an SDK have had the time to find new partitions.
    unwatched_alarm: Alarm,
    /// While decisions are recorded, a send holds it from appending until it has told the log. So
    /// no history has an event's read before its send.
    log_order: Mutex<()>,
}

impl Hub {
    fn new(
        services: Arc<Services>,
        throttle: Option<Arc<HubThrottle>>,
        mut config: Config,
    ) -> Arc<Hub> {
        let identity = services.draw();
        // A hub that is restored or copied keeps its key and its dates.
        if config.key.is_none() {
            config.key = Some(identity);
            config.dates = Dates::new(services.clock.time());
        }
        let name = config.name.clone();
        let mut layout = Layout::new(Arc::new(config), &services.store);
        layout.insert_group(ConsumerGroup::new(DEFAULT, services.draw()));
        Arc::new_cyclic(|hub: &Weak<Hub>| Hub {
            services,
            name,
            identity,
            throttle,
            layout: RwLock::new(layout),
            growth_count: AtomicUsize::new(0),
            rotation: AtomicUsize::new(0),
            waiters: Waiters::default(),
            news: Mutex::default(),
            alarm: Alarm::new(hub.clone(), Hub::free_expired),
            compaction_alarm: Alarm::new(hub.clone(), Hub::compact_in_background),
            unwatched_alarm: Alarm::new(hub.clone(), Hub::look_for_unwatched),
            log_order: Mutex::new(()),
        })
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.layout.read().config.clone()
    }

    pub(crate) fn partition_count(&self) -> usize {
        self.layout.read().config.options.partitions
    }

    /// Fails once the hub is deleted, its namespace is closed or the disk has failed.
    pub(crate) fn check_exists(&self) -> Result<()> {
        self.layout.read().check_exists()
    }

    /// Fails unless the hub exists and has this partition.
    pub(crate) fn check_partition(&self, index: usize) -> Result<()> {
        self.with_partition(index, &Call::internal(&self.services), |_| Ok(()))
    }

    /// Runs one operation on one partition. A refusal names the hub.
    fn with_partition<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        operation: impl FnOnce(&mut Partition) -> Result<T>,
    ) -> Result<T> {
        let result = self.layout.read().with_partition(index, call, operation);
        result.map_err(|error| error.on(&self.name))
    }

    /// Asks one partition about its events, and has those loaded that the answer needs. A refusal
    /// names the hub.
    async fn ask<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        mut question: impl FnMut(&mut Partition) -> Answer<T>,
    ) -> Result<T> {
        let attempt = || self.with_partition(index, call, |partition| Ok(question(partition)));
        self.until_answered(attempt).await
    }

    /// Repeats an attempt until it meets no cold segment. Nothing is locked while one is loaded.
    pub(crate) async fn until_answered<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Answer<T>>,
    ) -> Result<T> {
        // Holding what was loaded keeps it warm, however small the cache.
        let mut loaded = Vec::new();
        loop {
            let cold = match attempt()? {
                Ok(answer) => return Ok(answer),
                Err(cold) => cold,
            };
            loaded.extend(self.services.store.load(vec![cold.into()]).await?);
        }
    }
}

impl Addressee for Hub {
    fn services(&self) -> &Services {
        &self.services
    }

    fn path(&self) -> &str {
        &self.name
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        // The clock may outlive the namespace, and should not keep its timers.
        self.alarm.stop(&self.services.clock);
        self.compaction_alarm.stop(&self.services.clock);
        self.unwatched_alarm.stop(&self.services.clock);
    }
}
