//! A namespace's event hubs, by name, and what they share.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::Hub;
use super::coordinator::Coordinator;
use super::throttle::HubThrottle;
use crate::call::Call;
use crate::call::services::Services;
use crate::error::{Error, KafkaError, Reason, Result, ensure};
use crate::hub::model::config::{Config, not_found};
use crate::hub::model::limits::HubLimits;
use crate::hub::model::options::HubOptions;
use crate::hub::model::options::names::PARTITION_COUNT;
use crate::name::{self, fold};

/// The namespace, as far as Kafka's clients need it. It makes changes one at a time.
pub(crate) trait HubDirectory: Send + Sync {
    fn hubs(&self) -> &Arc<Hubs>;
    fn create_hub(&self, name: &str, options: HubOptions) -> Result<Arc<Hub>>;
    fn update_hub(
        &self,
        name: &str,
        change: &dyn Fn(HubOptions) -> Result<HubOptions>,
    ) -> Result<Arc<Hub>>;
}

/// The namespace inserts, updates and removes hubs one at a time, so a check for room still holds
/// when the change is made.
pub(crate) struct Hubs {
    pub(crate) services: Arc<Services>,
    pub(crate) limits: HubLimits,
    pub(crate) coordinator: Coordinator,
    /// `None` unless the namespace is throttled.
    throttle: Option<Arc<HubThrottle>>,
    index: RwLock<HubIndex>,
}

#[derive(Default)]
struct HubIndex {
    /// By folded name.
    hubs: BTreeMap<Arc<str>, Arc<Hub>>,
    /// The partitions of all the hubs together.
    partition_count: usize,
    /// The answer to every call once the namespace is closed.
    closed: Option<Error>,
}

impl Hubs {
    pub(crate) fn new(services: Arc<Services>) -> Hubs {
        let limits = HubLimits::of(&services.plan);
        Hubs {
            coordinator: Coordinator::new(services.clone(), limits.kafka_groups),
            throttle: services
                .is_throttled
                .then(|| Arc::new(HubThrottle::new(services.plan.units))),
            index: RwLock::default(),
            services,
            limits,
        }
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        match &self.index.read().closed {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub(crate) fn find(&self, name: &str) -> Result<Arc<Hub>> {
        self.check_open()?;
        self.index.read().hubs.get(&*fold(name)).cloned().ok_or_else(|| not_found(name))
    }

    /// Every hub, in order of name.
    pub(crate) fn all(&self) -> Vec<Arc<Hub>> {
        self.index.read().hubs.values().cloned().collect()
    }

    /// Fails unless the namespace could take that many more hubs and partitions.
    pub(crate) fn check_room(&self, more_hubs: usize, more_partitions: usize) -> Result<()> {
        let index = self.index.read();
        let limits = &self.limits;
        ensure!(
            index.hubs.len() + more_hubs <= limits.hubs,
            QuotaExceeded / InvalidConfig,
            "a namespace on {:?} has at most {} event hubs; delete one",
            limits.tier,
            limits.hubs
        );
        ensure!(
            index.partition_count + more_partitions <= limits.namespace_partitions,
            Argument / InvalidPartitions,
            reason = Reason::Setting(PARTITION_COUNT),
            "the hubs of this {:?} namespace have {} partitions, and at most {}; add capacity units",
            limits.tier,
            index.partition_count,
            limits.namespace_partitions
        );
        Ok(())
    }

    /// Fails unless `insert` would take this hub.
    pub(crate) fn check_new(&self, config: &Config) -> Result<()> {
        if self.find(&config.name).is_ok() {
            return Err(name::already_exists(&config.name).or_kafka(KafkaError::TopicAlreadyExists));
        }
        self.check_room(1, config.options.partitions)
    }

    pub(crate) fn insert(&self, config: Config) -> Result<Arc<Hub>> {
        self.check_new(&config)?;
        let hub = Hub::new(self.services.clone(), self.throttle.clone(), config);
        hub.save_new();
        let mut index = self.index.write();
        index.partition_count += hub.partition_count();
        index.hubs.insert(hub.name.clone(), hub.clone());
        Ok(hub)
    }

    pub(crate) fn update(&self, hub: &Hub, options: HubOptions, call: &mut Call<'_>) -> Result<()> {
        let config = hub.config().updated(options)?;
        let added = config.options.partitions - hub.partition_count();
        self.check_room(0, added).map_err(|error| error.on(&hub.name))?;
        self.index.write().partition_count += added;
        hub.reconfigure(config, call)
    }

    pub(crate) fn remove(&self, hub: &Hub, call: &mut Call<'_>) {
        let mut index = self.index.write();
        index.hubs.remove(&hub.name);
        index.partition_count -= hub.partition_count();
        drop(index);
        hub.end(not_found(&hub.name), call);
        hub.erase();
        self.coordinator.forget_topic(&hub.name);
    }

    /// Ends every hub and Kafka group. If the namespace is `closed`, that is the answer to every
    /// later call.
    pub(crate) fn end_all(&self, closed: Option<Error>, call: &mut Call<'_>) {
        let empty = HubIndex { closed: closed.clone(), ..HubIndex::default() };
        let cleared = std::mem::replace(&mut *self.index.write(), empty);
        for hub in cleared.hubs.values() {
            hub.end(closed.clone().unwrap_or_else(|| not_found(&hub.name)), call);
        }
        self.coordinator.clear(call);
    }
}
