//! A processor's reading of a hub of this process.
//!
//! It does all of its work inside `receive`. From there it runs a `cycle` now and then. With ordered
//! growth, `barrier` holds back the events from after a growth.

mod barrier;
mod cycle;
mod receive;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::built_in_store::BuiltInStore;
use super::cycles::Cycles;
use super::instance::{EmbeddedSite, Instance};
use super::options::ProcessorOptions;
use crate::call::side::Side;
use crate::error::Result;
use crate::hub::client::link::HubLink;
use crate::hub::model::checkpoint::CheckpointScope;
use crate::hub::shell::consumer_group::{ConsumerGroup, RunningProcessor};
use crate::hub::shell::registry::Hubs;
use crate::hub::shell::{NewsCursor, ReadPosition};
use crate::random::Random;

pub(super) struct EmbeddedProcessor {
    pub(super) link: HubLink,
    group: Arc<ConsumerGroup>,
    pub(super) instance: Arc<Instance>,
    /// How many partitions it will ever read.
    reach: usize,
    cycles: Cycles,
    /// The partitions that it is reading, by index.
    owned: BTreeMap<usize, OwnedPartition>,
    /// The owned partitions that may have something to read.
    unread: BTreeSet<usize>,
    /// Reset it to have every partition read again.
    news: NewsCursor,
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

impl EmbeddedProcessor {
    pub(super) fn new(
        hubs: &Arc<Hubs>,
        hub: &str,
        options: ProcessorOptions,
    ) -> Result<EmbeddedProcessor> {
        let hub = hubs.find(hub)?;
        let mut random = Random::new(hubs.services.draw());
        options.validate().map_err(|error| error.on(&hub.name))?;
        let group = hub.group(&options.consumer_group)?;
        let store = match &options.store {
            Some(store) => store.clone(),
            None => Arc::new(BuiltInStore(hubs.clone())),
        };
        let reach = if options.discovers_partitions { usize::MAX } else { hub.partition_count() };
        let link = HubLink::open(hub.clone()).with_retries(options.retries);
        let scope = CheckpointScope::new(&hub.services.name, &hub.name, &group.name);
        let site = Side::Embedded(EmbeddedSite { hub, group: group.clone() });
        let processor = EmbeddedProcessor {
            link,
            group,
            instance: Arc::new(Instance::new(site, scope, options, store, &mut random)),
            reach,
            cycles: Cycles::new(random),
            owned: BTreeMap::new(),
            unread: BTreeSet::new(),
            news: NewsCursor::default(),
            turn: 0,
            passed_growths: 0,
        };
        processor.group.processor_started(processor.as_running());
        Ok(processor)
    }

    fn as_running(&self) -> RunningProcessor {
        RunningProcessor { reach: self.reach, orders_growth: self.instance.options.orders_growth }
    }

    pub(super) fn owned_partitions(&self) -> Vec<usize> {
        self.owned.keys().copied().collect()
    }

    pub(super) fn stop(&mut self) {
        for partition in self.owned_partitions() {
            self.stop_reading(partition);
        }
        self.cycles.cancel();
    }

    fn stop_reading(&mut self, partition: usize) {
        self.instance.stop_tracking(partition);
        self.unread.remove(&partition);
        let owned = self.owned.remove(&partition).expect("only an owned partition is stopped");
        self.link.hub.detach(&owned.read);
    }

    /// Gives up its seats and its place in the group, but not its ownerships.
    pub(super) fn leave(&self) {
        for owned in self.owned.values() {
            self.link.hub.detach(&owned.read);
        }
        self.group.processor_stopped(self.as_running());
    }
}
