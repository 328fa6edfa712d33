//! The handle with which other tasks write a processor's checkpoints.

use std::fmt;
use std::sync::Arc;

use super::instance::Instance;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;

/// Writes a processor's checkpoints from any task, even while the processor is receiving.
#[derive(Clone)]
pub struct Checkpointer {
    instance: Arc<Instance>,
}

impl Checkpointer {
    pub(super) fn new(instance: Arc<Instance>) -> Checkpointer {
        Checkpointer { instance }
    }

    /// Records that this event and all before it in its partition are processed. As on Azure, it
    /// succeeds even if the partition has changed hands, and can then move the checkpoint back.
    pub async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        self.instance.checkpoint(event).await
    }
}

impl fmt::Debug for Checkpointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpointer").field(&self.instance.scope).finish()
    }
}
