//! What a consumer group keeps for its processors in the built-in checkpoint store.

use std::collections::BTreeMap;

use super::checkpoint::{Checkpoint, Ownership};

/// Each partition's ownership and checkpoint.
#[derive(Default)]
pub(crate) struct GroupProgress {
    ownerships: BTreeMap<usize, Ownership>,
    checkpoints: BTreeMap<usize, Checkpoint>,
    last_etag: u64,
}

impl GroupProgress {
    pub(crate) fn ownerships(&self) -> Vec<Ownership> {
        self.ownerships.values().cloned().collect()
    }

    /// Stores the claim under a new etag, unless the ownership has changed since it was listed.
    pub(crate) fn claim(&mut self, claim: Ownership) -> Option<Ownership> {
        let stored_etag = self.ownerships.get(&claim.partition()).and_then(Ownership::etag);
        if stored_etag != claim.etag() {
            return None;
        }
        self.last_etag += 1;
        let claimed = claim.with_etag(self.last_etag.to_string());
        self.ownerships.insert(claimed.partition(), claimed.clone());
        Some(claimed)
    }

    pub(crate) fn checkpoints(&self) -> &BTreeMap<usize, Checkpoint> {
        &self.checkpoints
    }

    pub(crate) fn forget_ownerships(&mut self) {
        self.ownerships.clear();
    }

    pub(crate) fn forget_checkpoints(&mut self) {
        self.checkpoints.clear();
    }

    pub(crate) fn set_checkpoint(&mut self, checkpoint: Checkpoint) {
        self.checkpoints.insert(checkpoint.partition(), checkpoint);
    }
}
