//! A namespace's event hubs, by name, and what they share.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::coordinator::Coordinator;
use super::throttle::Meter;
use super::{Hub, Meters};
use crate::call::Call;
use crate::call::services::Services;
use crate::error::{Error, KafkaError, Result, ensure};
use crate::hub::model::config::{Config, not_found};
use crate::hub::model::limits::HubLimits;
use crate::hub::model::options::HubOptions;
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

pub(crate) struct Hubs {
    pub(crate) services: Arc<Services>,
    pub(crate) limits: HubLimits,
    pub(crate) coordinator: Coordinator,
    meters: Option<Arc<Meters>>,
    names: RwLock<Names>,
}

#[derive(Default)]
struct Names {
    hubs: BTreeMap<Arc<str>, Arc<Hub>>,
    partitions: usize,
    closed: Option<Error>,
}

impl Hubs {
    pub(crate) fn new(services: Arc<Services>) -> Hubs {
        let (limits, units) = (HubLimits::of(&services.plan), services.plan.units);
        let meters = || Arc::new([Meter::ingress(units), Meter::egress(units)].map(Mutex::new));
        Hubs {
            coordinator: Coordinator::new(services.clone(), limits.kafka_groups),
            meters: services.is_throttled.then(meters),
            names: RwLock::default(),
            services,
            limits,
        }
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        self.names.read().closed.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn find(&self, name: &str) -> Result<Arc<Hub>> {
        self.check_open()?;
        self.names.read().hubs.get(&*fold(name)).cloned().ok_or_else(|| not_found(name))
    }

    /// By name.
    pub(crate) fn all(&self) -> Vec<Arc<Hub>> {
        self.names.read().hubs.values().cloned().collect()
    }

    /// Whether the namespace could take that many more hubs and partitions.
    pub(crate) fn check_room(&self, hubs: usize, partitions: usize) -> Result<()> {
        let (names, limits) = (self.names.read(), &self.limits);
        ensure!(
            names.hubs.len() + hubs <= limits.hubs,
            QuotaExceeded / InvalidConfig,
            "a namespace on {:?} has at most {} event hubs; delete one",
            limits.tier,
            limits.hubs
        );
        ensure!(
            names.partitions + partitions <= limits.namespace_partitions,
            Argument / InvalidPartitions,
            "the hubs of this {:?} namespace have {} partitions, and at most {}; add capacity units",
            limits.tier,
            names.partitions,
            limits.namespace_partitions
        );
        Ok(())
    }

    pub(crate) fn check_new(&self, config: &Config) -> Result<()> {
        if self.find(&config.name).is_ok() {
            return Err(name::already_exists(&config.name).or_kafka(KafkaError::TopicAlreadyExists));
        }
        self.check_room(1, config.options.partitions)
    }

    pub(crate) fn insert(&self, config: Config) -> Result<Arc<Hub>> {
        self.check_new(&config)?;
        let hub = Hub::new(self.services.clone(), self.meters.clone(), config);
        hub.save_new();
        let mut names = self.names.write();
        names.partitions += hub.partition_count();
        names.hubs.insert(hub.name.clone(), hub.clone());
        Ok(hub)
    }

    pub(crate) fn update(&self, hub: &Hub, options: HubOptions, call: &mut Call<'_>) -> Result<()> {
        let config = hub.config().updated(options)?;
        let added = config.options.partitions - hub.partition_count();
        self.check_room(0, added).map_err(|error| error.on(&hub.name))?;
        self.names.write().partitions += added;
        hub.reconfigure(config, call)
    }

    pub(crate) fn remove(&self, hub: &Hub, call: &mut Call<'_>) {
        let mut names = self.names.write();
        names.hubs.remove(&hub.name);
        names.partitions -= hub.partition_count();
        drop(names);
        hub.end(not_found(&hub.name), call);
        hub.erase();
        self.coordinator.forget_topic(&hub.name);
    }

    pub(crate) fn restore(&self, store: &crate::store::Store) -> Result<()> {
        let mut definitions = Vec::new();
        store.each(
            crate::store::Family::Hub,
            |key: u64, definition: (String, HubOptions, _, _)| {
                definitions.push((key, definition));
                Some(Ok(()))
            },
        )?;
        for (key, (name, options, growths, dates)) in definitions {
            let config =
                Config { key: Some(key), dates, ..Config::new(&name, options, self.limits)? };
            self.insert(config)?.restore(store, growths)?;
        }
        self.coordinator.restore(store)
    }

    /// Deletes every hub and Kafka group, for good if the namespace is `closed`.
    pub(crate) fn clear(&self, closed: Option<Error>, call: &mut Call<'_>) {
        let empty = Names { closed: closed.clone(), ..Names::default() };
        let old = std::mem::replace(&mut *self.names.write(), empty);
        for hub in old.hubs.values() {
            hub.end(closed.clone().unwrap_or_else(|| not_found(&hub.name)), call);
        }
        self.coordinator.clear(call);
    }
}
