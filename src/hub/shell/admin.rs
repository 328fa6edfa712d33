//! Changing a live hub. The namespace makes these calls one at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::consumer_group::ConsumerGroup;
use super::{Cell, Growth, Hub};
use crate::call::Call;
use crate::error::{Error, Result, ensure};
use crate::explain::{Decision, DecisionKind};
use crate::hub::model::config::{Config, not_found};
use crate::hub::model::description::PartitionProperties;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::Compaction;
use crate::name::{self, DEFAULT, fold};

impl Hub {
    /// No send is under way meanwhile, so each is placed wholly by the old count or the new.
    pub(crate) fn reconfigure(&self, mut config: Config, call: &mut Call<'_>) -> Result<()> {
        config.dates.updated = call.now;
        let config = Arc::new(config);
        let mut layout = self.layout.write();
        let (from, to) = (layout.cells.len(), config.options.partitions);
        let mut ends = Vec::with_capacity(from);
        for index in 0..from {
            layout.with(index, call, |partition| {
                partition.configure(config.clone());
                partition
                    .save(true, |changes| self.services.store.write(|batch| batch.extend(changes)));
                self.alarm.expect(partition.due(), &self.services.clock);
                ends.push(partition.end());
                Ok(())
            })?;
        }
        if to > from {
            layout.cells.extend((from..to).map(|index| Cell::new(index, &config, &self.services)));
            layout.growths.push(Growth { time: call.now, ends: ends.into() });
            self.version.store(layout.growths.len(), Ordering::SeqCst);
            let detail =
                format!("from {from} to {to}; stored events stay, and keys are placed anew");
            call.record(Decision::new(DecisionKind::PartitionsAdded, call.now, &self.name, detail));
        }
        layout.config = config;
        self.save(&layout);
        call.wake_all(&self.waiters);
        Ok(())
    }

    pub(crate) fn set_available(&self, index: usize, is_available: bool) -> Result<()> {
        let mut call = Call::internal(&self.services);
        self.with(index, &call, |partition| {
            partition.is_down = !is_available;
            Ok(())
        })?;
        self.wake(index, &mut call);
        Ok(())
    }

    /// Frees the events, and answers every waiting and later call with `error`.
    pub(crate) fn end(&self, error: Error, call: &mut Call<'_>) {
        let mut layout = self.layout.write();
        layout.end = Some(error);
        layout.groups.values().for_each(|group| drop(group.records.lock().take()));
        let _freed = (std::mem::take(&mut layout.cells), std::mem::take(&mut layout.groups));
        drop(layout);
        self.alarm.stop(&self.services.clock);
        call.wake_all(&self.waiters);
    }

    pub(crate) fn partition_properties(&self, index: usize) -> Result<PartitionProperties> {
        self.ask(index, &Call::internal(&self.services), |own| own.properties())
    }

    /// The lowest offset that a Kafka consumer may ask for, and the one that the next record gets.
    pub(crate) fn offsets(&self, index: usize) -> Result<(i64, i64)> {
        self.ask(index, &Call::internal(&self.services), |own| {
            Ok((own.start()? as i64, own.end() as i64))
        })
    }

    /// For each partition, how far its end is beyond the first event from `next` on.
    pub(crate) fn lag(&self, next: impl Fn(usize) -> Option<i64>) -> Result<Vec<u64>> {
        let call = Call::internal(&self.services);
        let lag = |index| {
            let cursor = Stamp::at(next(index).unwrap_or(0).max(0) as u64);
            self.ask(index, &call, |own| {
                Ok(own.first_from(cursor)?.map_or(0, |first| own.end() - first.sequence))
            })
        };
        (0..self.partition_count()).map(lag).collect()
    }

    /// For each partition, how many sequence numbers a consumer group has yet to process after its
    /// checkpoint.
    pub(crate) fn checkpoint_lag(&self, consumer_group: &str) -> Result<Vec<u64>> {
        let group = self.group(consumer_group)?;
        let checkpoints = group.records.lock().as_ref().map(|records| records.checkpoints.clone());
        let checkpoints = checkpoints.unwrap_or_default();
        self.lag(|partition| Some(checkpoints.get(&partition)?.sequence_number().saturating_add(1)))
    }

    pub(crate) fn check_invariants(&self) -> Result<()> {
        let layout = self.layout.read();
        let checked = layout.cells.iter().try_for_each(|cell| cell.0.lock().check_invariants());
        checked.map_err(|error| error.on(&self.name))
    }

    /// Tells how many events it removed.
    pub(crate) fn compact(&self) -> Result<usize> {
        let call = Call::internal(&self.services);
        ensure!(
            self.config().compacts(),
            InvalidOperation,
            "the cleanup policy of '{}' is Delete; only a hub created with Compact can be compacted",
            self.name
        );
        (0..self.partition_count()).map(|index| self.compact_partition(index, &call)).sum()
    }

    /// Nothing is locked between segments, so that others get their turn.
    pub(super) fn compact_partition(&self, index: usize, call: &Call<'_>) -> Result<usize> {
        let mut pass = Compaction::default();
        while self.ask(index, call, |partition| partition.compact(&mut pass))? {}
        Ok(pass.removed)
    }

    pub(crate) fn group(&self, name: &str) -> Result<Arc<ConsumerGroup>> {
        let layout = self.layout.read();
        layout.check_exists()?;
        layout.groups.get(&*fold(name)).cloned().ok_or_else(|| not_found(&self.group_path(name)))
    }

    /// By name.
    pub(crate) fn groups(&self) -> Vec<Arc<ConsumerGroup>> {
        self.layout.read().groups.values().cloned().collect()
    }

    pub(crate) fn group_path(&self, name: &str) -> String {
        ConsumerGroup::path(&self.name, name)
    }

    pub(crate) fn add_group(&self, name: &str) -> Result<()> {
        let mut layout = self.layout.write();
        if layout.groups.contains_key(&*fold(name)) {
            return Err(name::already_exists(&self.group_path(name)));
        }
        layout.config.check_new_group(name, layout.groups.len())?;
        self.save_group(&layout.config, name, true);
        let group = ConsumerGroup::new(name, self.services.draw());
        layout.groups.insert(fold(name).into_owned(), Arc::new(group));
        Ok(())
    }

    pub(crate) fn remove_group(&self, name: &str, call: &mut Call<'_>) -> Result<()> {
        ensure!(
            !name.eq_ignore_ascii_case(DEFAULT),
            InvalidOperation,
            "the consumer group {DEFAULT} cannot be deleted"
        );
        self.group(name)?.end();
        self.save_group(&self.config(), name, false);
        self.layout.write().groups.remove(&*fold(name));
        call.wake_all(&self.waiters);
        Ok(())
    }
}
