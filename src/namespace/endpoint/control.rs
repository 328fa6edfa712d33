//! What the control API asks, beyond the public calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::bus::Kind;
use crate::error::Result;
use crate::explain::Decision;
use crate::faults::ListedFault;
use crate::namespace::Namespace;

impl Namespace {
    pub(crate) fn is_durable(&self) -> bool {
        self.0.services.store.is_durable()
    }

    /// Fails once the namespace is closed, or its store has failed.
    pub(crate) fn check_health(&self) -> Result<()> {
        self.0.check_open()
    }

    /// Every queue, topic and subscription. A topic comes just before its subscriptions.
    pub(crate) fn bus_paths(&self) -> Vec<(Kind, String)> {
        let entities =
            [Kind::Queue, Kind::Topic].into_iter().flat_map(|kind| self.0.entities(kind));
        let configs = entities.flat_map(|entity| entity.queues()).map(|queue| queue.config());
        configs.map(|config| (config.kind, config.path.to_string())).collect()
    }

    pub(crate) fn list_faults(&self) -> Vec<ListedFault> {
        self.0.services.faults.list()
    }

    pub(crate) fn remove_fault(&self, id: u64) {
        self.0.services.faults.remove(id);
    }

    pub(crate) fn remove_faults(&self) {
        self.0.services.faults.clear();
    }

    pub(crate) fn keeps_decisions(&self) -> bool {
        self.0.services.log.keeps_decisions()
    }

    /// Up to `max` decisions and failed calls, with their cursors: those after `cursor`, or else the
    /// latest.
    pub(crate) fn decision_feed(
        &self,
        cursor: Option<u64>,
        max: usize,
    ) -> Vec<(u64, Arc<Decision>)> {
        self.0.services.log.feed(cursor, max)
    }

    /// By partition, the number of the last event that an endpoint has sent to a group's readers.
    pub(crate) fn last_sent(&self, hub: &str, group: &str) -> Result<BTreeMap<usize, i64>> {
        Ok(self.0.hubs.find(hub)?.group(group)?.last_sent.lock().clone())
    }

    pub(crate) fn partition_count_at(&self, hub: &str, time: SystemTime) -> Result<usize> {
        Ok(self.0.hubs.find(hub)?.partition_count_at(time.into()))
    }

    /// Refuses a count of partitions that the hub could not be given.
    pub(crate) fn check_growth(&self, hub: &str, partitions: usize) -> Result<()> {
        self.0.hubs.find(hub)?.config().check_growth(partitions)
    }
}
