//! What a consumer group keeps for its processors in the built-in checkpoint store.

use std::collections::BTreeMap;

use super::checkpoint::{Checkpoint, Ownership};

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) ownerships: BTreeMap<usize, Ownership>,
    pub(crate) checkpoints: BTreeMap<usize, Checkpoint>,
    etags: u64,
}

impl Records {
    pub(crate) fn claim(&mut self, claim: Ownership) -> Option<Ownership> {
        if self.ownerships.get(&claim.partition()).and_then(Ownership::etag) != claim.etag() {
            return None;
        }
        self.etags += 1;
        let claimed = claim.with_etag(self.etags.to_string());
        self.ownerships.insert(claimed.partition(), claimed.clone());
        Some(claimed)
    }
}
