//! A hub as records: its definition, groups and checkpoints, and the way back from disk.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Growth, Hub, Layout};
use crate::call::Call;
use crate::codec::{Codec, encoded_as, fields, variants};
use crate::error::{Error, Result};
use crate::hub::model::checkpoint::Checkpoint;
use crate::hub::model::config::Config;
use crate::hub::model::options::{CleanupPolicy, HubOptions};
use crate::hub::partition::{Cold, Loaded, Partition};
use crate::name::fold;
use crate::store::{Change, Dependant, Family, Key, Store};
use crate::time::Time;

variants!(CleanupPolicy { 0 => Delete, 1 => Compact, 2 => DeleteOrCompact });
fields!(HubOptions {
    partitions,
    retention,
    cleanup_policy,
    tombstone_retention,
    min_compaction_lag,
    partition_megabytes,
    has_producer_timestamps,
    status
});
encoded_as!(Growth, (Time, Vec<u64>), |own| (own.time, own.ends.to_vec()), |(time, ends)| {
    Some(Growth { time, ends: ends.into() })
});

type Visit<'a> = dyn FnMut(&mut &[u8], &mut &[u8]) -> Option<Result<()>> + 'a;

fn key_of(family: Family, config: &Config) -> Key {
    Key::of(family).and(config.key.unwrap_or(0))
}

impl Hub {
    fn submit(&self, changes: impl FnOnce() -> Vec<Change>) {
        self.services.store.write(|batch| batch.extend(changes()));
    }

    pub(crate) fn save_new(self: &Arc<Hub>) {
        self.save(&self.layout.read());
        // Its handles may outlive the namespace's catalogue.
        self.services.store.tell_of_failure(Arc::downgrade(self) as _);
    }

    pub(super) fn save(&self, Layout { config, growths, .. }: &Layout) {
        let definition =
            || (config.name.to_string(), config.options.clone(), growths.clone(), config.dates);
        self.submit(|| vec![Change::put(key_of(Family::Hub, config), &definition())]);
    }

    pub(super) fn save_group(&self, config: &Config, name: &str, exists: bool) {
        let key = |family| key_of(family, config).and_text(&fold(name));
        self.submit(|| match exists {
            true => vec![Change::put(key(Family::ConsumerGroup), &name.to_owned())],
            false => vec![
                Change::Delete(key(Family::ConsumerGroup)),
                Change::delete_prefix(key(Family::Checkpoint)),
            ],
        });
    }

    pub(crate) fn save_checkpoint(&self, config: &Config, group: &str, checkpoint: &Checkpoint) {
        let key = || {
            key_of(Family::Checkpoint, config)
                .and_text(&fold(group))
                .and(checkpoint.partition() as u16)
        };
        self.submit(|| vec![Change::put(key(), &checkpoint.sequence_number())]);
    }

    /// Deletes its records. It must have ended.
    pub(crate) fn erase(&self) {
        use Family::{Checkpoint, ConsumerGroup, Partition, Producer};
        let (config, families) =
            (self.config(), [Family::Hub, Partition, ConsumerGroup, Checkpoint, Producer]);
        self.submit(|| {
            families.map(|family| Change::delete_prefix(key_of(family, &config))).into()
        });
    }

    /// Reads back all that a new, empty hub held. Ownerships are leases, and do not come back.
    pub(crate) fn restore(&self, store: &Store, mut growths: Vec<Growth>) -> Result<()> {
        let config = self.config();
        let scan = |family, visit: &mut Visit<'_>| {
            let prefix = key_of(family, &config);
            store.scan(prefix.clone(), prefix.end(), &mut |key, value| {
                u64::get(key).and_then(|_| visit(key, value))
            })
        };
        scan(Family::ConsumerGroup, &mut |_, value| Some(self.add_group(&String::get(value)?)))?;
        scan(Family::Checkpoint, &mut |key, value| {
            let (group, partition) =
                (self.group(&String::get(key)?).ok()?, usize::from(u16::get(key)?));
            let checkpoint = Checkpoint::new(partition, Codec::get(value)?);
            group.records.lock().as_mut()?.checkpoints.insert(partition, checkpoint);
            Some(Ok(()))
        })?;
        let mut layout = self.layout.write();
        let cell = |key: &mut &[u8]| Some(layout.cells.get(usize::from(u16::get(key)?))?.0.lock());
        scan(Family::Partition, &mut |key, value| {
            cell(key)?.restore(u64::get(key)?, value).map(Ok)
        })?;
        scan(Family::Producer, &mut |key, value| cell(key)?.restore_producer(key, value).map(Ok))?;
        let now = self.services.clock.time();
        layout.cells.iter().for_each(|cell| cell.0.lock().finish_restoring(now));
        growths.iter_mut().for_each(|growth| growth.time = growth.time.min(now));
        self.version.store(growths.len(), Ordering::SeqCst);
        layout.growths = growths;
        self.save(&layout);
        self.alarm.expect(Time(0), &self.services.clock);
        Ok(())
    }
}

impl Dependant for Hub {
    fn fail(&self, error: Error) {
        self.end(error, &mut Call::internal(&self.services));
    }
}

impl Layout {
    /// Loads one segment after another, with no partition locked, until the question has its answer.
    pub(super) fn ask_with_disk<T>(
        &self,
        store: &Store,
        index: usize,
        mut cold: Cold,
        call: &Call<'_>,
        mut question: impl FnMut(&mut Partition) -> Result<Result<T, Cold>>,
    ) -> Result<T> {
        loop {
            let key = |sequence: u64| {
                key_of(Family::Partition, &self.config).and((index as u16, sequence))
            };
            let mut loaded = Loaded::of(cold);
            store.scan(key(cold.first), key(cold.last + 1), &mut |key, value| {
                loaded.push(<(u64, u16, u64)>::get(key)?.2, value).map(Ok)
            })?;
            match self.with(index, call, |own| own.warm(loaded).and_then(|()| question(own)))? {
                Ok(answer) => return Ok(answer),
                Err(next) => cold = next,
            }
        }
    }
}
