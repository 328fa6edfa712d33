//! Questions about an entity that change nothing.

use super::bodies::attach_bodies;
use super::entity::Entity;
use super::queue::QueueShell;
use crate::bus::fragment::{CatchUp, Fragment};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::counts::Counts;
use crate::bus::model::metrics::Metrics;
use crate::bus::model::received::{ReceiveMode, ReceivedMessage};
use crate::bus::model::snapshot::Snapshot;
use crate::call::{Addressee, Call};
use crate::error::Result;
use crate::wait::Wait;

/// The messages of a page that are copied in one hold of a fragment's lock.
const MESSAGES_PER_SLICE: usize = 256;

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
        for list in snapshot.lists_mut() {
            attach_bodies(&self.services().store, list).wait()?;
        }
        snapshot.sessions.sort_by(|left, right| left.id.cmp(&right.id));
        if let Some(shards) = &self.shards {
            let now = self.clock().time();
            for (position, partition) in snapshot.fragments.iter_mut().enumerate() {
                partition.index = shards.size(position, now);
            }
        }
        Ok(snapshot)
    }

    /// Up to `max` messages of a subqueue, from the number `from` upwards. A fragment's numbers
    /// are all above those of the fragments before it.
    pub(crate) fn inspect_messages(
        &self,
        queue: &QueueShell,
        kind: SubQueueKind,
        mut from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        let inspector = queue.requester(kind, ReceiveMode::PeekLock, self.broker.nonce);
        let mut call = self.begin_inspection();
        let mut page = Vec::new();
        let mut index = 0;
        while index < self.fragments.len() && page.len() < max {
            let wanted = MESSAGES_PER_SLICE.min(max - page.len());
            let slice = self.fragments.with(index, CatchUp::All, &mut call, |fragment| {
                fragment.inspect_messages(&inspector, from, wanted)
            })?;
            match slice.last() {
                Some(last) => from = last.stamps.number + 1,
                None => index += 1,
            }
            page.extend(slice);
        }
        attach_bodies(&self.services().store, &mut page).wait()?;
        Ok(page)
    }

    /// It plays no deadline, so that checking changes nothing.
    pub(crate) fn check_invariants(&self) -> Result<()> {
        self.fragments.check_invariants()
    }

    /// A call that finds done all that was overdue.
    pub(super) fn begin_inspection(&self) -> Call<'_> {
        // Overdue deadlines may forward messages, which happens only when their call ends.
        self.fragments.play_overdue(&mut Call::internal(self.services()));
        Call::internal(self.services())
    }

    fn visit_fragments(&self, mut visit: impl FnMut(&mut Fragment) -> Result<()>) -> Result<()> {
        let mut call = self.begin_inspection();
        for index in self.fragments.indexes() {
            self.fragments.with(index, CatchUp::All, &mut call, &mut visit)?;
        }
        Ok(())
    }
}
