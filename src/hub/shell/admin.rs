//! Changing a live hub and its consumer groups. The namespace makes these changes one at a time.

use std::sync::Arc;

use super::Hub;
use super::consumer_group::ConsumerGroup;
use crate::call::Call;
use crate::error::{Error, Result, ensure};
use crate::hub::model::config::{Config, not_found};
use crate::name::{self, DEFAULT, fold};

impl Hub {
    /// Takes new settings, which may add partitions. No send is under way meanwhile, so each is
    /// placed wholly by the old count or the new.
    pub(super) fn reconfigure(&self, mut config: Config, call: &mut Call<'_>) -> Result<()> {
        config.dates.updated = call.now;
        let config = Arc::new(config);
        let mut layout = self.layout.write();
        let mut ends = Vec::with_capacity(layout.slots.len());
        for index in 0..layout.slots.len() {
            let end = layout.with_partition(index, call, |partition| {
                partition.configure(config.clone());
                self.alarm.ring_by(partition.tidy_due(), &self.services.clock);
                Ok(partition.end())
            })?;
            ends.push(end);
        }
        layout.config = config;
        if layout.config.options.partitions > layout.slots.len() {
            self.grow(&mut layout, ends, call);
        }
        self.save_definition(&layout);
        self.wake_all_readers(call);
        Ok(())
    }

    /// Begins or ends an outage of one partition.
    pub(crate) fn set_available(&self, index: usize, is_available: bool) -> Result<()> {
        let mut call = Call::internal(&self.services);
        self.with_partition(index, &call, |partition| {
            partition.set_available(is_available);
            Ok(())
        })?;
        self.wake_readers(index, &mut call);
        Ok(())
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn is_available(&self, index: usize) -> Result<bool> {
        let call = Call::internal(&self.services);
        self.with_partition(index, &call, |partition| Ok(!partition.is_down))
    }

    /// Frees the events, and answers every waiting and later call with `error`.
    pub(super) fn end(&self, error: Error, call: &mut Call<'_>) {
        let mut layout = self.layout.write();
        layout.final_error = Some(error);
        for group in layout.groups.values() {
            group.drop_progress();
        }
        call.drop_later(std::mem::take(&mut layout.slots));
        let _groups = std::mem::take(&mut layout.groups);
        drop(layout);
        self.alarm.stop(&self.services.clock);
        self.compaction_alarm.stop(&self.services.clock);
        self.wake_all_readers(call);
    }

    pub(crate) fn check_invariants(&self) -> Result<()> {
        for slot in &self.layout.read().slots {
            slot.partition.lock().check_invariants().map_err(|error| error.on(&self.name))?;
        }
        Ok(())
    }

    pub(crate) fn group(&self, name: &str) -> Result<Arc<ConsumerGroup>> {
        let layout = self.layout.read();
        layout.check_exists()?;
        layout.groups.get(&*fold(name)).cloned().ok_or_else(|| not_found(&self.group_path(name)))
    }

    /// Every consumer group, in order of name.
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
        self.save_group(&layout.config, name);
        layout.insert_group(ConsumerGroup::new(name, self.services.draw()));
        Ok(())
    }

    pub(crate) fn remove_group(&self, name: &str, call: &mut Call<'_>) -> Result<()> {
        ensure!(
            !name.eq_ignore_ascii_case(DEFAULT),
            InvalidOperation,
            "the consumer group {DEFAULT} cannot be deleted"
        );
        self.group(name)?.delete();
        self.erase_group(&self.config(), name);
        self.layout.write().groups.remove(&*fold(name));
        self.wake_all_readers(call);
        Ok(())
    }
}
