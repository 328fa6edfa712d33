//! Questions about an entity that change nothing.

use super::entity::Entity;
use super::queue::QueueShell;
use crate::bus::fragment::{CatchUp, Fragment};
use crate::bus::model::counts::Counts;
use crate::bus::model::metrics::Metrics;
use crate::bus::model::snapshot::Snapshot;
use crate::call::{Addressee, Call};
use crate::error::Result;

impl Entity {
    pub(crate) fn counts(&self, queue: &QueueShell) -> Result<Counts> {
        let inspector = queue.inspector();
        let mut sum = Counts::default();
        self.visit_fragments(|fragment| {
            sum = sum.plus(fragment.counts(&inspector)?);
            Ok(())
        })?;
        Ok(sum)
    }

    pub(crate) fn metrics(&self, queue: &QueueShell) -> Result<Metrics> {
        let inspector = queue.inspector();
        let mut measurements = Vec::new();
        self.visit_fragments(|fragment| {
            measurements.push(fragment.measure(&inspector)?);
            Ok(())
        })?;
        Ok(Metrics::new(measurements, self.clock().time()))
    }

    pub(crate) fn inspect(&self, queue: &QueueShell) -> Result<Snapshot> {
        let inspector = queue.inspector();
        let mut snapshot = Snapshot::empty();
        self.visit_fragments(|fragment| fragment.inspect(&inspector, &mut snapshot))?;
        snapshot.sessions.sort_by(|left, right| left.id.cmp(&right.id));
        if let Some(shards) = &self.shards {
            let now = self.clock().time();
            for (position, partition) in snapshot.fragments.iter_mut().enumerate() {
                partition.index = shards.size(position, now);
            }
        }
        Ok(snapshot)
    }

    /// It plays no deadline, so that checking changes nothing.
    pub(crate) fn check_invariants(&self) -> Result<()> {
        self.fragments.check_invariants()
    }

    fn visit_fragments(&self, mut visit: impl FnMut(&mut Fragment) -> Result<()>) -> Result<()> {
        // Overdue deadlines may forward messages, which happens only when their call ends.
        self.fragments.play_overdue(&mut Call::internal(self.services()));
        let mut call = Call::internal(self.services());
        for index in self.fragments.indexes() {
            self.fragments.with(index, CatchUp::All, &mut call, &mut visit)?;
        }
        Ok(())
    }
}
