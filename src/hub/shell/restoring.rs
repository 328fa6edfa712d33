//! Bringing hubs back from their records, when a namespace is opened.
//!
//! A visitor answers `None` for a record that makes no sense, which the store reports as damage.

use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use super::Hub;
use super::growth::Growth;
use super::layout::Layout;
use super::records::{CheckpointV1, ConsumerGroupV1, GrowthV1, HubDefinitionV1, hub_prefix};
use super::registry::Hubs;
use crate::codec::Codec;
use crate::error::Result;
use crate::hub::model::checkpoint::Checkpoint;
use crate::hub::model::config::Config;
use crate::hub::partition::Partition;
use crate::store::{Family, LinkVisitor, Store};
use crate::time::{Dates, Time};

impl Hubs {
    /// Restores every hub, and then the Kafka groups' commits.
    pub(crate) fn restore(&self, store: &Store) -> Result<()> {
        let mut definitions = Vec::new();
        store.each(Family::Hub, |key: u64, definition: HubDefinitionV1| {
            definitions.push((key, definition));
            Some(Ok(()))
        })?;
        for (key, definition) in definitions {
            let mut config = Config::new(&definition.name, definition.options.into(), self.limits)?;
            config.key = Some(key);
            config.dates = Dates { created: definition.created, updated: definition.updated };
            self.insert(config)?.restore(store, definition.growths)?;
        }
        self.coordinator.restore(store)
    }
}

impl Hub {
    /// Reads back all that a new, empty hub held. Ownerships are leases, and do not come back.
    fn restore(&self, store: &Store, growths: Vec<GrowthV1>) -> Result<()> {
        self.restore_groups(store)?;
        self.restore_checkpoints(store)?;
        let mut layout = self.layout.write();
        layout.restore_partitions(store)?;
        layout.growths = growths.into_iter().map(Growth::from).collect();
        layout.finish_restoring(self.services.clock.time());
        self.growth_count.store(layout.growths.len(), Ordering::SeqCst);
        // The hub was saved as a new one, without its growths.
        self.save_definition(&layout);
        // Events may have expired while the namespace was closed, so the alarm rings at once.
        self.alarm.ring_by(Time(0), &self.services.clock);
        Ok(())
    }

    fn restore_groups(&self, store: &Store) -> Result<()> {
        scan_hub(store, Family::ConsumerGroup, &self.config(), &mut |_, value, _| {
            let group = ConsumerGroupV1::get(value)?;
            Some(self.add_group(&group.name))
        })
    }

    fn restore_checkpoints(&self, store: &Store) -> Result<()> {
        scan_hub(store, Family::Checkpoint, &self.config(), &mut |key, value, _| {
            let group = self.group(&String::get(key)?).ok()?;
            let partition = usize::from(u16::get(key)?);
            let checkpoint = Checkpoint::new(partition, CheckpointV1::get(value)?.sequence_number);
            Some(group.with_progress(&self.name, |progress| progress.set_checkpoint(checkpoint)))
        })
    }
}

impl Layout {
    fn restore_partitions(&self, store: &Store) -> Result<()> {
        scan_hub(store, Family::Partition, &self.config, &mut |key, value, blob| {
            self.lock_partition_in(key)?.restore_log(key, value, blob).map(Ok)
        })?;
        scan_hub(store, Family::Producer, &self.config, &mut |key, value, _| {
            self.lock_partition_in(key)?.restore_producer(key, value).map(Ok)
        })
    }

    /// Takes a partition's index from the front of a key, and locks that partition.
    fn lock_partition_in(&self, key: &mut &[u8]) -> Option<MutexGuard<'_, Partition>> {
        let index = usize::from(u16::get(key)?);
        Some(self.slots.get(index)?.partition.lock())
    }

    /// Brings back to `now` the times that were stored under a clock that ran ahead.
    fn finish_restoring(&mut self, now: Time) {
        for slot in &self.slots {
            slot.partition.lock().finish_restoring(now);
        }
        for growth in &mut self.growths {
            growth.time = growth.time.min(now);
        }
    }
}

/// Shows `visit` each of a hub's records in one family, with what follows the hub in its key.
fn scan_hub(
    store: &Store,
    family: Family,
    config: &Config,
    visit: &mut LinkVisitor<'_>,
) -> Result<()> {
    let prefix = hub_prefix(family, config);
    store.scan_linked(prefix.clone(), prefix.end(), &mut |key, value, blob| {
        let _hub = u64::get(key)?;
        visit(key, value, blob)
    })
}
