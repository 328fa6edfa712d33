//! The built-in checkpoint store, which keeps each consumer group's records with the group.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::store::{Checkpoint, CheckpointScope, CheckpointStore, Ownership};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::hub::registry::Hubs;
use crate::wait::Reply;

#[derive(Default)]
pub(crate) struct Records {
    ownerships: BTreeMap<usize, Ownership>,
    pub(crate) checkpoints: BTreeMap<usize, Checkpoint>,
    etags: u64,
}

impl Records {
    fn claim(&mut self, claim: Ownership) -> Option<Ownership> {
        if self.ownerships.get(&claim.partition()).and_then(Ownership::etag) != claim.etag() {
            return None;
        }
        self.etags += 1;
        let claimed = claim.with_etag(self.etags.to_string());
        self.ownerships.insert(claimed.partition(), claimed.clone());
        Some(claimed)
    }
}

pub(crate) struct BuiltInStore(pub(crate) Arc<Hubs>);

impl BuiltInStore {
    async fn with<T>(
        &self,
        scope: &CheckpointScope,
        partition: Option<usize>,
        operation: impl FnOnce(&mut Records) -> T,
    ) -> Result<T> {
        let own = &self.0.services.name;
        ensure!(
            scope.namespace().eq_ignore_ascii_case(own),
            Argument,
            "this store holds only the records of the namespace '{own}'"
        );
        let hub = self.0.find(scope.hub())?;
        let injected = hub.enter(Operation::Checkpoint).await?;
        partition.map(|index| hub.partition_properties(index)).transpose()?;
        let result = operation(&mut hub.group(scope.consumer_group())?.records.lock());
        injected.reply(Ok(result), &hub.name)
    }
}

impl CheckpointStore for BuiltInStore {
    fn list_ownerships<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(self.with(scope, None, |own| own.ownerships.values().cloned().collect()))
    }

    fn claim_ownership<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        Reply::new(self.with(scope, Some(claim.partition()), |own| own.claim(claim)))
    }

    fn list_checkpoints<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(self.with(scope, None, |own| own.checkpoints.values().copied().collect()))
    }

    fn update_checkpoint<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()> {
        let partition = checkpoint.partition();
        Reply::new(self.with(scope, Some(partition), move |own| {
            own.checkpoints.insert(partition, checkpoint);
        }))
    }
}
