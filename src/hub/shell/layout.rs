//! What only administration changes in a hub, and the one way to work on one of its partitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::consumer_group::ConsumerGroup;
use super::growth::Growth;
use crate::call::Call;
use crate::error::{Error, Reason, Result, ensure};
use crate::hub::model::config::Config;
use crate::hub::partition::Partition;
use crate::name::fold;
use crate::store::Store;

/// A hub's settings, partitions and consumer groups.
pub(super) struct Layout {
    pub(super) config: Arc<Config>,
    /// Empty once the hub has ended.
    pub(super) slots: Vec<PartitionSlot>,
    /// Oldest first.
    pub(super) growths: Vec<Growth>,
    /// By folded name.
    pub(super) groups: BTreeMap<String, Arc<ConsumerGroup>>,
    /// The answer to every call once the hub has ended: it was deleted, the namespace was closed,
    /// or the disk failed.
    pub(super) final_error: Option<Error>,
}

/// It is aligned so that threads on different partitions share no cache line.
#[repr(align(64))]
pub(super) struct PartitionSlot {
    pub(super) partition: Mutex<Partition>,
}

impl Layout {
    pub(super) fn new(config: Arc<Config>, store: &Store) -> Layout {
        let mut layout = Layout {
            config,
            slots: Vec::new(),
            growths: Vec::new(),
            groups: BTreeMap::new(),
            final_error: None,
        };
        layout.add_missing_partitions(store);
        layout
    }

    /// Adds empty partitions until there are as many as the settings say.
    pub(super) fn add_missing_partitions(&mut self, store: &Store) {
        let missing = self.slots.len()..self.config.options.partitions;
        self.slots.reserve_exact(missing.len());
        for index in missing {
            let partition = if store.is_durable() {
                Partition::durable(index, self.config.clone())
            } else {
                Partition::in_memory(index, self.config.clone())
            };
            self.slots.push(PartitionSlot { partition: Mutex::new(partition) });
        }
    }

    pub(super) fn insert_group(&mut self, group: ConsumerGroup) {
        self.groups.insert(fold(&group.name).into_owned(), Arc::new(group));
    }

    pub(super) fn check_exists(&self) -> Result<()> {
        match &self.final_error {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Locks a partition, tells it the time, runs one operation on it and saves what has changed.
    pub(super) fn with_partition<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        operation: impl FnOnce(&mut Partition) -> Result<T>,
    ) -> Result<T> {
        self.check_exists()?;
        ensure!(
            index < self.slots.len(),
            Argument / UnknownTopicOrPartition,
            reason = Reason::NoSuchPartition,
            "The specified partition is invalid for an EventHub partition sender or receiver. It \
             should be between 0 and {}, not {index}",
            self.slots.len() - 1
        );
        let mut partition = self.slots[index].partition.lock();
        partition.begin(call.now, call.injected.is_down(index));
        let store = &call.services.store;
        // In memory there is nothing to reveal or save.
        let Some(visible) = store.visible() else { return operation(&mut partition) };
        partition.reveal(visible);
        let result = operation(&mut partition);
        if partition.has_unsaved_changes() {
            let ticket = store.write(|batch| partition.save_into(batch));
            partition.note_saved(ticket);
        }
        result
    }
}
