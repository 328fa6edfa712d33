//! A consumer group: a name under which readers attach and processors keep their progress.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::attached::AttachedReaders;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::explain::{Decision, DecisionKind};
use crate::hub::model::config::not_found;
use crate::hub::model::group_progress::GroupProgress;
use crate::hub::model::stamp::Stamp;

pub(crate) struct ConsumerGroup {
    /// The name as it was written at creation.
    pub(crate) name: String,
    /// No other group of the namespace ever has the same identity.
    pub(super) identity: u64,
    is_deleted: AtomicBool,
    /// The group's part of the built-in checkpoint store. `None` once the group or its hub is gone.
    progress: Mutex<Option<GroupProgress>>,
    /// Counts the checkpoints that ordered growth was waiting for.
    awaited_checkpoints: AtomicU64,
    coverage: Mutex<Coverage>,
    /// It is empty unless the decision log is on.
    attached_readers: Mutex<AttachedReaders>,
    /// By partition, where the latest reader of an endpoint has got to. Such readers keep their
    /// checkpoints elsewhere.
    #[cfg_attr(not(feature = "amqp"), expect(dead_code, reason = "only an endpoint has links"))]
    pub(crate) link_cursors: Mutex<BTreeMap<usize, Stamp>>,
}

/// What a group knows of one of its running processors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RunningProcessor {
    /// How many partitions it will ever read.
    pub(crate) reach: usize,
    pub(crate) orders_growth: bool,
}

/// Which partitions the group's running processors know of.
#[derive(Default)]
struct Coverage {
    processors: Vec<RunningProcessor>,
    /// The partitions that none of them knew of, and that a warning has named.
    reported: BTreeSet<usize>,
}

impl ConsumerGroup {
    pub(super) fn new(name: &str, identity: u64) -> ConsumerGroup {
        ConsumerGroup {
            name: name.to_owned(),
            identity,
            is_deleted: AtomicBool::new(false),
            progress: Mutex::new(Some(GroupProgress::default())),
            awaited_checkpoints: AtomicU64::new(0),
            coverage: Mutex::default(),
            link_cursors: Mutex::default(),
            attached_readers: Mutex::default(),
        }
    }

    pub(super) fn path(hub_name: &str, name: &str) -> String {
        format!("{hub_name}/ConsumerGroups/{name}")
    }

    pub(crate) fn check_exists(&self, hub_name: &str) -> Result<()> {
        if self.is_deleted.load(Ordering::SeqCst) {
            return Err(self.not_found(hub_name));
        }
        Ok(())
    }

    fn not_found(&self, hub_name: &str) -> Error {
        not_found(&ConsumerGroup::path(hub_name, &self.name))
    }

    pub(super) fn delete(&self) {
        self.is_deleted.store(true, Ordering::SeqCst);
        self.drop_progress();
    }

    /// Runs one operation on the group's progress. It fails once the group or its hub is gone.
    pub(super) fn with_progress<T>(
        &self,
        hub_name: &str,
        operation: impl FnOnce(&mut GroupProgress) -> T,
    ) -> Result<T> {
        match self.progress.lock().as_mut() {
            Some(progress) => Ok(operation(progress)),
            None => Err(self.not_found(hub_name)),
        }
    }

    pub(super) fn drop_progress(&self) {
        *self.progress.lock() = None;
    }

    /// A processor that sees this number change asks its store how far the group is.
    pub(crate) fn awaited_checkpoints(&self) -> u64 {
        self.awaited_checkpoints.load(Ordering::SeqCst)
    }

    pub(super) fn count_awaited_checkpoint(&self) {
        self.awaited_checkpoints.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn processor_started(&self, processor: RunningProcessor) {
        self.coverage.lock().processors.push(processor);
    }

    pub(crate) fn processor_stopped(&self, processor: RunningProcessor) {
        let processors = &mut self.coverage.lock().processors;
        let position = processors.iter().position(|running| *running == processor);
        processors.swap_remove(position.expect("a processor stops once, after it has started"));
    }

    pub(super) fn has_running_processors(&self) -> bool {
        !self.coverage.lock().processors.is_empty()
    }

    /// Lets each unwatched partition be warned of once more.
    pub(super) fn forget_warnings(&self) {
        self.coverage.lock().reported.clear();
    }

    /// Whether all of the group's processors order growth, or `None` if none is running.
    pub(super) fn orders_growth(&self) -> Option<bool> {
        let processors = &self.coverage.lock().processors;
        if processors.is_empty() {
            return None;
        }
        Some(processors.iter().all(|processor| processor.orders_growth))
    }

    /// Call it for a partition that has events. It warns, once, if processors are running and none
    /// of them will ever read that partition.
    pub(crate) fn warn_if_unwatched(&self, hub_name: &str, partition: usize, call: &mut Call<'_>) {
        let mut coverage = self.coverage.lock();
        let furthest_reach = coverage.processors.iter().map(|processor| processor.reach).max();
        let is_unwatched = furthest_reach.is_some_and(|reach| reach <= partition);
        if is_unwatched
            && call.services.log.keeps_decisions()
            && coverage.reported.insert(partition)
        {
            let detail = format!(
                "it has events, but the running processors of the group '{}' listed the partitions \
                 before it was added. Restart them all, or give them discover_partitions",
                self.name
            );
            let warning =
                Decision::new(DecisionKind::PartitionUnwatched, call.now, hub_name, detail);
            call.record(warning.at(Some(partition), None));
        }
    }

    pub(super) fn attached_readers(&self) -> MutexGuard<'_, AttachedReaders> {
        self.attached_readers.lock()
    }

    /// Call it for a partition that has events, and that the readers of an SDK have missed. It warns,
    /// once, unless a processor of this process will read that partition.
    pub(super) fn warn_of_sdk_readers(
        &self,
        hub_name: &str,
        partition: usize,
        call: &mut Call<'_>,
    ) {
        let mut coverage = self.coverage.lock();
        let is_watched = coverage.processors.iter().any(|processor| processor.reach > partition);
        if !is_watched && coverage.reported.insert(partition) {
            let detail = format!(
                "it has events, but the clients of the group '{}' read only the partitions from \
                 before it was added. Restart them all, so that they list the partitions again",
                self.name
            );
            let warning =
                Decision::new(DecisionKind::PartitionUnwatched, call.now, hub_name, detail);
            call.record(warning.at(Some(partition), None));
        }
    }
}
