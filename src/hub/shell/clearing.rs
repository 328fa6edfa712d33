//! Emptying hubs while their producers, readers, processors and Kafka clients stay open.

use super::Hub;
use super::consumer_group::ConsumerGroup;
use super::registry::Hubs;
use crate::call::Call;
use crate::error::Result;

impl Hubs {
    /// Hold the lock of administration, so that no partition or group comes or goes meanwhile.
    pub(crate) fn clear(&self, call: &mut Call<'_>) -> Result<()> {
        self.coordinator.forget_commits();
        self.all().iter().try_for_each(|hub| hub.clear(call))
    }
}

impl Hub {
    fn clear(&self, call: &mut Call<'_>) -> Result<()> {
        for index in 0..self.partition_count() {
            let events = self.with_partition(index, call, |partition| Ok(partition.clear()))?;
            call.drop_later(events);
        }
        for group in self.groups() {
            self.clear_group(&group)?;
        }
        // An outage may have ended, or the events that ordered growth was waiting for may be gone.
        self.wake_all_readers(call);
        Ok(())
    }

    fn clear_group(&self, group: &ConsumerGroup) -> Result<()> {
        let config = self.config();
        // A running processor would stop reading a partition that it no longer owned. Without one,
        // the ownerships are those of crashed processors, and would only keep the next one waiting.
        let keeps_ownerships = group.has_running_processors();
        group.with_progress(&self.name, |progress| {
            self.erase_checkpoints(&config, &group.name);
            progress.forget_checkpoints();
            if !keeps_ownerships {
                progress.forget_ownerships();
            }
        })?;
        group.forget_warnings();
        group.count_awaited_checkpoint();
        Ok(())
    }

    /// Moves a Kafka consumer's offset past the records that were cleared. The consumer would
    /// otherwise be out of range, and its reset could skip records that came after the clearing.
    pub(crate) fn skip_cleared(&self, index: usize, offset: i64) -> Result<i64> {
        let call = Call::internal(&self.services);
        let end =
            self.with_partition(index, &call, |partition| Ok(partition.cleared_end() as i64))?;
        Ok(if (0..end).contains(&offset) { end } else { offset })
    }
}
