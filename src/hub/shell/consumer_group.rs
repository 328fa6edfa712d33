//! A consumer group: a name under which readers attach and processors keep their records.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::call::Call;
use crate::error::Result;
use crate::explain::{Decision, DecisionKind};
use crate::hub::model::config::not_found;
use crate::hub::model::group_records::Records;

pub(crate) struct ConsumerGroup {
    /// As it was written at creation.
    pub(crate) name: String,
    /// No other group of the namespace ever has the same.
    pub(crate) identity: u64,
    is_deleted: AtomicBool,
    /// Its part of the built-in checkpoint store, until it or its hub is deleted.
    pub(crate) records: Mutex<Option<Records>>,
    /// Counts the checkpoints that ordered growth was waiting for.
    pub(crate) ends_reached: AtomicU64,
    watch: Mutex<Watch>,
}

/// How many partitions a processor will ever read, and whether it orders growth.
type Running = (usize, bool);

/// Which partitions the group's running processors know of.
#[derive(Default)]
struct Watch {
    running: Vec<Running>,
    reported: BTreeSet<usize>,
}

impl ConsumerGroup {
    pub(crate) fn new(name: &str, identity: u64) -> ConsumerGroup {
        let (is_deleted, ends_reached, watch) = Default::default();
        let records = Mutex::new(Some(Records::default()));
        ConsumerGroup { name: name.to_owned(), identity, is_deleted, records, ends_reached, watch }
    }

    pub(crate) fn processor_started(&self, processor: Running) {
        self.watch.lock().running.push(processor);
    }

    pub(crate) fn processor_stopped(&self, processor: Running) {
        let running = &mut self.watch.lock().running;
        running
            .iter()
            .position(|own| *own == processor)
            .map(|position| running.swap_remove(position));
    }

    /// Whether all of its processors order growth, if any is running.
    pub(crate) fn orders_growth(&self) -> Option<bool> {
        self.watch.lock().running.iter().map(|(_, orders)| *orders).min()
    }

    /// For a partition that has events. It warns once.
    pub(crate) fn warn_if_unwatched(&self, hub: &str, partition: usize, call: &mut Call<'_>) {
        let mut watch = self.watch.lock();
        let is_unwatched = watch.running.iter().max().is_some_and(|(reach, _)| *reach <= partition);
        if is_unwatched && call.services.log.is_on() && watch.reported.insert(partition) {
            let detail = format!(
                "it has events, but the running processors of the group '{}' listed the partitions \
                 before it was added. Restart them all, or give them discover_partitions",
                self.name
            );
            let warning = Decision::new(DecisionKind::PartitionUnwatched, call.now, hub, detail);
            call.record(warning.at(Some(partition), None));
        }
    }

    pub(crate) fn path(hub: &str, name: &str) -> String {
        format!("{hub}/ConsumerGroups/{name}")
    }

    pub(crate) fn check_exists(&self, hub: &str) -> Result<()> {
        if self.is_deleted.load(Ordering::SeqCst) {
            return Err(not_found(&ConsumerGroup::path(hub, &self.name)));
        }
        Ok(())
    }

    pub(crate) fn end(&self) {
        self.is_deleted.store(true, Ordering::SeqCst);
        *self.records.lock() = None;
    }
}
