//! A processor's dealings with its store, which outlive any one receive.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::options::ProcessorOptions;
use crate::call::{Call, WaitKey};
use crate::error::Result;
use crate::hub::model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::shell::Hub;
use crate::hub::shell::consumer_group::ConsumerGroup;

/// Sequence numbers by partition.
pub(super) type Checkpoints = BTreeMap<usize, i64>;

/// Writes a processor's checkpoints from any task, even while the processor is receiving.
#[derive(Clone)]
pub struct Checkpointer(pub(super) Arc<Instance>);

pub(super) struct Instance {
    pub(super) hub: Arc<Hub>,
    pub(super) group: Arc<ConsumerGroup>,
    pub(super) options: ProcessorOptions,
    pub(super) store: Arc<dyn CheckpointStore>,
    pub(super) scope: CheckpointScope,
    pub(super) owner_id: String,
    /// For each partition that it is reading, the furthest checkpoint that it has known.
    pub(super) furthest: Mutex<Checkpoints>,
    /// The partitions whose marked event could not be checkpointed, and must come again.
    pub(super) failed_marks: Mutex<BTreeSet<usize>>,
}

impl Checkpointer {
    /// Records that this event and all before it in its partition are processed. As on Azure, it
    /// succeeds even if the partition has changed hands, and can then move the checkpoint back.
    pub async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        let Instance { hub, group, store, scope, furthest, failed_marks, .. } = &*self.0;
        self.0.check_exists()?;
        let stored = store.update_checkpoint(scope, event.into()).await;
        if event.is_last_before_growth && stored.is_err() {
            failed_marks.lock().insert(event.partition());
        }
        stored?;
        if let Some(known) = furthest.lock().get_mut(&event.partition()) {
            *known = event.sequence_number().max(*known);
        }
        let mut ends = (0..hub.version())
            .filter_map(|own| hub.growth(own)?.ends.get(event.partition()).copied());
        if event.is_last_before_growth || ends.any(|end| end == event.stamp.sequence + 1) {
            group.ends_reached.fetch_add(1, Ordering::SeqCst);
            Call::internal(&hub.services).wake(&hub.waiters, WaitKey::Anyone, usize::MAX);
        }
        Ok(())
    }
}

impl Instance {
    /// The store goes by names, which a later hub or group may have taken.
    pub(super) fn check_exists(&self) -> Result<()> {
        self.hub.check_exists()?;
        self.group.check_exists(&self.hub.name)
    }

    /// With ordered growth, it also restores those that a former owner has moved back. Nobody else
    /// would, and the group would wait for them for ever.
    pub(super) async fn checkpoints(&self) -> Result<Checkpoints> {
        let listed = self.store.list_checkpoints(&self.scope).await?.into_iter();
        let mut stored: Checkpoints =
            listed.map(|own| (own.partition(), own.sequence_number())).collect();
        let mut moved_back = Vec::new();
        for (&partition, known) in self
            .furthest
            .lock()
            .iter_mut()
            .filter(|_| self.options.orders_growth && self.hub.version() > 0)
        {
            let listed = stored.get(&partition).copied().unwrap_or(-1);
            moved_back.extend((listed < *known).then_some(Checkpoint::new(partition, *known)));
            *known = listed.max(*known);
        }
        for checkpoint in moved_back {
            self.store.update_checkpoint(&self.scope, checkpoint.clone()).await?;
            stored.insert(checkpoint.partition(), checkpoint.sequence_number());
        }
        Ok(stored)
    }
}

impl fmt::Debug for Checkpointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpointer").field(&self.0.scope).finish()
    }
}
