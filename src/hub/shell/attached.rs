//! Which partitions a group's readers are attached to, and whether that looks like a processor in
//! another process that listed the partitions before the hub grew.
//!
//! Such a processor does not say what it is. Its sign is a reader on every partition from before a
//! growth and none on a later one, for longer than its SDK would take to find the new ones.

use std::collections::BTreeSet;
use std::time::Duration;

use super::growth::Growth;
use crate::time::Time;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AttachedReader {
    pub(crate) partition: usize,
    /// Processors read with an owner level.
    pub(crate) has_owner_level: bool,
    /// How long its SDK may take to attach to a new partition. `None` for a reader in this process.
    pub(crate) discovery_time: Option<Duration>,
}

#[derive(Default)]
pub(super) struct AttachedReaders {
    readers: Vec<AttachedReader>,
    /// When a reader last came or went. A processor that starts or stops passes through many states.
    changed_at: Time,
}

/// The partitions that the readers have missed, unless they find them in time.
#[derive(Clone, Copy)]
pub(super) struct MissedPartitions {
    /// All the partitions from this one on are missed.
    pub(super) first: usize,
    pub(super) due: Time,
}

impl AttachedReaders {
    pub(super) fn add(&mut self, reader: AttachedReader, now: Time) {
        self.readers.push(reader);
        self.changed_at = now;
    }

    pub(super) fn remove(&mut self, reader: AttachedReader, now: Time) {
        let position = self.readers.iter().position(|attached| *attached == reader);
        self.readers.swap_remove(position.expect("a reader detaches once, after it has attached"));
        self.changed_at = now;
    }

    pub(super) fn missed_partitions(&self, growths: &[Growth]) -> Option<MissedPartitions> {
        let first = self.readers.iter().map(|reader| reader.partition + 1).max()?;
        let growth = growths.iter().find(|growth| growth.partitions_before() == first)?;
        let mut covered = BTreeSet::new();
        let mut discovery_time = Duration::ZERO;
        for reader in &self.readers {
            // A plain reader of a hub's only partition may have been meant for just that one.
            let may_be_processor = first > 1 || reader.has_owner_level;
            if may_be_processor && let Some(time) = reader.discovery_time {
                covered.insert(reader.partition);
                discovery_time = discovery_time.max(time);
            }
        }
        let due = self.changed_at.max(growth.time).plus(discovery_time);
        (covered.len() == first).then_some(MissedPartitions { first, due })
    }
}
