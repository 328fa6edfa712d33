//! A consumer group: a name under which readers attach and processors keep their records.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::config::not_found;
use super::processor::Records;
use super::shell::Call;
use crate::error::Result;
use crate::explain::{Decision, DecisionKind};

pub(crate) struct ConsumerGroup {
    /// As it was written at creation.
    pub(crate) name: String,
    /// No other group of the namespace ever has the same.
    pub(crate) identity: u64,
    is_deleted: AtomicBool,
    /// Its part of the built-in checkpoint store.
    pub(crate) records: Mutex<Records>,
    /// Counts the checkpoints that ordered growth was waiting for.
    pub(crate) ends_reached: AtomicU64,
    watch: Mutex<Watch>,
}

/// Which partitions the group's running processors know of.
#[derive(Default)]
struct Watch {
    /// For each processor, the number of partitions that it will ever read.
    reaches: Vec<usize>,
    reported: BTreeSet<usize>,
}

impl ConsumerGroup {
    pub(crate) fn new(name: &str, identity: u64) -> ConsumerGroup {
        let (is_deleted, records, ends_reached, watch) = Default::default();
        ConsumerGroup { name: name.to_owned(), identity, is_deleted, records, ends_reached, watch }
    }

    pub(crate) fn processor_started(&self, reach: usize) {
        self.watch.lock().reaches.push(reach);
    }

    pub(crate) fn processor_stopped(&self, reach: usize) {
        let reaches = &mut self.watch.lock().reaches;
        reaches.iter().position(|own| *own == reach).map(|position| reaches.swap_remove(position));
    }

    /// For a partition that has events. It warns once.
    pub(crate) fn warn_if_unwatched(&self, hub: &str, partition: usize, call: &mut Call<'_>) {
        let mut watch = self.watch.lock();
        let is_unwatched = watch.reaches.iter().max().is_some_and(|reach| *reach <= partition);
        if is_unwatched && call.services.log.is_on() && watch.reported.insert(partition) {
            let detail = format!(
                "it has events, but the running processors of the group '{}' listed the partitions \
                 before it was added. Restart them all, or give them discover_partitions",
                self.name
            );
            let warning = Decision::new(DecisionKind::PartitionUnwatched, call.now, hub, detail);
            call.decisions.push(warning.at(Some(partition), None));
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
    }
}
