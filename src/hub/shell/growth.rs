//! Adding partitions to a hub, and what the hub remembers of each time that it grew.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Hub;
use super::layout::Layout;
use crate::call::Call;
use crate::explain::{Decision, DecisionKind};
use crate::time::Time;

/// One addition of partitions.
#[derive(Clone, Debug)]
pub(crate) struct Growth {
    pub(super) time: Time,
    /// For each partition that there was, the sequence number of its first event after the growth.
    pub(crate) ends: Arc<[u64]>,
}

impl Growth {
    pub(crate) fn partitions_before(&self) -> usize {
        self.ends.len()
    }

    /// `None` for a partition that this growth added, or a later one.
    pub(super) fn end_of(&self, partition: usize) -> Option<u64> {
        self.ends.get(partition).copied()
    }
}

impl Hub {
    /// Adds the partitions that the layout's new settings ask for. `ends` tells where each of the
    /// old partitions ends.
    pub(super) fn grow(&self, layout: &mut Layout, ends: Vec<u64>, call: &mut Call<'_>) {
        let from = layout.slots.len();
        layout.add_missing_partitions(&self.services.store);
        let to = layout.slots.len();
        layout.growths.push(Growth { time: call.now, ends: ends.into() });
        self.growth_count.store(layout.growths.len(), Ordering::SeqCst);
        let detail = format!("from {from} to {to}; stored events stay, and keys are placed anew");
        call.record(Decision::new(DecisionKind::PartitionsAdded, call.now, &self.name, detail));
        self.plan_look_for_unwatched(layout, call);
    }

    /// How often the hub has grown. It takes no lock.
    pub(crate) fn growth_count(&self) -> usize {
        self.growth_count.load(Ordering::SeqCst)
    }

    /// Growths are counted from zero.
    pub(crate) fn growth(&self, index: usize) -> Option<Growth> {
        self.layout.read().growths.get(index).cloned()
    }

    /// The partition count that a client was told if it asked at that instant.
    pub(crate) fn partition_count_at(&self, time: Time) -> usize {
        let layout = self.layout.read();
        match layout.growths.iter().find(|growth| growth.time >= time) {
            Some(next_growth) => next_growth.partitions_before(),
            None => layout.config.options.partitions,
        }
    }

    /// Whether this event was the last that its partition took before some growth.
    pub(crate) fn grew_just_after(&self, partition: usize, sequence: u64) -> bool {
        let layout = self.layout.read();
        layout.growths.iter().any(|growth| growth.end_of(partition) == Some(sequence + 1))
    }
}
