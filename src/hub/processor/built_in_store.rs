//! The built-in checkpoint store, which keeps each consumer group's records with the group.

use std::sync::Arc;

use crate::call::Request;
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::hub::model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore, Ownership};
use crate::hub::shell::Hub;
use crate::hub::shell::consumer_group::ConsumerGroup;
use crate::hub::shell::registry::Hubs;
use crate::wait::Reply;

pub(crate) struct BuiltInStore(pub(crate) Arc<Hubs>);

impl BuiltInStore {
    /// Makes one request about a scope's consumer group. If it is about one `partition`, the hub
    /// must have that.
    async fn request<T>(
        &self,
        scope: &CheckpointScope,
        partition: Option<usize>,
        work: impl FnOnce(&Hub, &ConsumerGroup) -> Result<T>,
    ) -> Result<T> {
        let hub = self.find_hub(scope)?;
        let request = Request::begin(&*hub, Operation::Checkpoint).await?;
        if let Some(partition) = partition {
            hub.check_partition(partition)?;
        }
        let group = hub.group(scope.consumer_group())?;
        request.finish(work(&hub, &group)).await
    }

    fn find_hub(&self, scope: &CheckpointScope) -> Result<Arc<Hub>> {
        let BuiltInStore(hubs) = self;
        let namespace = &hubs.services.name;
        ensure!(
            scope.namespace().eq_ignore_ascii_case(namespace),
            Argument,
            "this store holds only the records of the namespace '{namespace}'"
        );
        hubs.find(scope.hub())
    }
}

impl CheckpointStore for BuiltInStore {
    fn list_ownerships<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(self.request(scope, None, Hub::list_ownerships))
    }

    fn claim_ownership<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        let partition = Some(claim.partition());
        Reply::new(self.request(scope, partition, |hub, group| hub.claim_ownership(group, claim)))
    }

    fn list_checkpoints<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(self.request(scope, None, Hub::list_checkpoints))
    }

    fn update_checkpoint<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()> {
        let partition = Some(checkpoint.partition());
        Reply::new(
            self.request(scope, partition, |hub, group| hub.update_checkpoint(group, checkpoint)),
        )
    }
}
