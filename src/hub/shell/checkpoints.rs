//! The ownerships and checkpoints that a hub's consumer groups keep for the built-in store.

use super::Hub;
use super::consumer_group::ConsumerGroup;
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::checkpoint::{Checkpoint, Ownership};
use crate::wait_key::WaitKey;

impl Hub {
    pub(crate) fn list_ownerships(&self, group: &ConsumerGroup) -> Result<Vec<Ownership>> {
        group.with_progress(&self.name, |progress| progress.ownerships())
    }

    /// Ownerships are leases, and are not saved.
    pub(crate) fn claim_ownership(
        &self,
        group: &ConsumerGroup,
        claim: Ownership,
    ) -> Result<Option<Ownership>> {
        group.with_progress(&self.name, |progress| progress.claim(claim))
    }

    pub(crate) fn list_checkpoints(&self, group: &ConsumerGroup) -> Result<Vec<Checkpoint>> {
        group.with_progress(&self.name, |progress| {
            progress.checkpoints().values().cloned().collect()
        })
    }

    pub(crate) fn update_checkpoint(
        &self,
        group: &ConsumerGroup,
        checkpoint: Checkpoint,
    ) -> Result<()> {
        // The settings are fetched first, because the layout may not be locked after the progress.
        let config = self.config();
        group.with_progress(&self.name, |progress| {
            self.save_checkpoint(&config, &group.name, &checkpoint);
            progress.set_checkpoint(checkpoint);
        })
    }

    /// For each partition, how many sequence numbers a consumer group has yet to process after its
    /// checkpoint.
    pub(crate) fn checkpoint_lag(&self, consumer_group: &str) -> Result<Vec<u64>> {
        let group = self.group(consumer_group)?;
        let checkpoints =
            group.with_progress(&self.name, |progress| progress.checkpoints().clone());
        // A group that was deleted a moment ago counts as having no checkpoints.
        let checkpoints = checkpoints.unwrap_or_default();
        self.lag(|partition| {
            let checkpoint = checkpoints.get(&partition)?;
            Some(checkpoint.sequence_number().saturating_add(1))
        })
    }

    /// Has the group's processors ask their store again, because one of them has written a
    /// checkpoint that ordered growth may be waiting for.
    pub(crate) fn announce_awaited_checkpoint(&self, group: &ConsumerGroup) {
        group.count_awaited_checkpoint();
        self.wake_processors();
    }

    pub(crate) fn wake_processors(&self) {
        Call::internal(&self.services).wake(&self.waiters, WaitKey::Anyone, usize::MAX);
    }
}
