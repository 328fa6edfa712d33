//! What the control API asks, beyond the public calls.

use std::sync::Arc;
use std::time::SystemTime;

use crate::bus::Kind;
use crate::error::{Result, excerpt};
use crate::explain::{Decision, DecisionKind};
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

    /// The cursor of the latest entry that the feed has had.
    pub(crate) fn decision_cursor(&self) -> u64 {
        self.0.services.log.fed_count()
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

    /// For each partition, how many events a group's links have yet to be sent. It is `None` if the
    /// group has had no link.
    pub(crate) fn link_lag(&self, hub: &str, group: &str) -> Result<Option<Vec<u64>>> {
        let hub = self.0.hubs.find(hub)?;
        let cursors = hub.group(group)?.link_cursors.lock().clone();
        if cursors.is_empty() {
            return Ok(None);
        }
        hub.lag_behind(|index| cursors.get(&index).copied().unwrap_or_default()).map(Some)
    }

    /// Whether a partition of a hub, or of the entity that a path belongs to, has not been taken down.
    pub(crate) fn is_partition_available(&self, path: &str, index: usize) -> Result<bool> {
        match self.0.hubs.find(path) {
            Ok(hub) => hub.is_available(index),
            Err(_) => Ok(self.resolve(path)?.0.is_available(index)),
        }
    }

    /// Logs a refusal that no entity has seen, such as that of a name which does not exist.
    pub(crate) fn note_refusal(&self, path: &str, cause: &str) {
        let now = self.clock().time();
        let refusal = Decision::new(DecisionKind::Refused, now, &excerpt(path), cause.to_owned());
        self.0.services.log.record_routine(refusal);
    }

    /// Like `clear`, and the calls that a fault is delaying fail. They would happen in the next test.
    pub(crate) fn clear_between_tests(&self) -> Result<()> {
        self.0.services.faults.cancel_delayed_calls();
        self.clear()
    }

    pub(crate) fn partition_count_at(&self, hub: &str, time: SystemTime) -> Result<usize> {
        Ok(self.0.hubs.find(hub)?.partition_count_at(time.into()))
    }

    /// Refuses a count of partitions that the hub could not be given.
    pub(crate) fn check_growth(&self, hub: &str, partitions: usize) -> Result<()> {
        self.0.hubs.find(hub)?.config().check_growth(partitions)
    }
}
