//! The built-in checkpoint store, which keeps each consumer group's records with the group.

use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::hub::model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore, Ownership};
use crate::hub::model::config::not_found;
use crate::hub::model::group_records::Records;
use crate::hub::shell::consumer_group::ConsumerGroup;
use crate::hub::shell::registry::Hubs;
use crate::wait::Reply;

pub(crate) struct BuiltInStore(pub(crate) Arc<Hubs>);

impl BuiltInStore {
    /// Checks the partition and stores the checkpoint, if there are any, and then runs `operation`.
    async fn with<T>(
        &self,
        scope: &CheckpointScope,
        partition: Option<usize>,
        checkpoint: Option<Checkpoint>,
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
        partition.map_or(Ok(()), |index| hub.check_partition(index))?;
        let (config, group) = (hub.config(), hub.group(scope.consumer_group())?);
        let result = group.records.lock().as_mut().map(|records| {
            if let Some(checkpoint) = checkpoint {
                hub.save_checkpoint(&config, &group.name, &checkpoint);
                records.checkpoints.insert(checkpoint.partition(), checkpoint);
            }
            operation(records)
        });
        let result =
            result.ok_or_else(|| not_found(&ConsumerGroup::path(&config.name, &group.name)));
        hub.services.committed(injected.reply(result, &hub.name)).await
    }
}

impl CheckpointStore for BuiltInStore {
    fn list_ownerships<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(self.with(scope, None, None, |own| own.ownerships.values().cloned().collect()))
    }

    fn claim_ownership<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        Reply::new(self.with(scope, Some(claim.partition()), None, |own| own.claim(claim)))
    }

    fn list_checkpoints<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(self.with(scope, None, None, |own| own.checkpoints.values().cloned().collect()))
    }

    fn update_checkpoint<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()> {
        Reply::new(self.with(scope, Some(checkpoint.partition()), Some(checkpoint), |_| ()))
    }
}
