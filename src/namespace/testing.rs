//! Staging failures and reading back what the broker did. Azure has none of this.

use super::Namespace;
use crate::bus::Directory;
use crate::error::Result;
use crate::explain::Decision;
use crate::faults::{Fault, FaultHandle};

/// For tests.
impl Namespace {
    /// Takes a fragment of a queue or topic, or a partition of a hub, down or brings it back.
    /// Nothing is lost.
    ///
    /// While it is down, sends without a key go round it and its messages are invisible. A send
    /// keyed to it, a settlement of one of its messages, or a direct read is `ServiceBusy`.
    pub fn set_partition_available(
        &self,
        entity: &str,
        index: usize,
        is_available: bool,
    ) -> Result<()> {
        if let Ok(hub) = self.0.hubs.find(entity) {
            return hub.set_available(index, is_available);
        }
        self.0.alone(|call| {
            let entity = self.0.find(entity)?;
            entity.set_available(index, is_available, call).map_err(|error| error.on(entity.path()))
        })
    }

    /// Puts a fault in place. At most 1,000 can be.
    ///
    /// # Errors
    /// `Argument` for a fault that could never hit.
    pub fn inject(&self, fault: Fault) -> Result<FaultHandle> {
        self.0.services.faults.inject(fault, self.0.services.draw())
    }

    /// The decision log, oldest first. It is empty unless
    /// [`decision_log`](super::NamespaceBuilder::decision_log) turned it on.
    pub fn decisions(&self) -> Vec<Decision> {
        self.0.services.log.decisions()
    }

    /// Deletes every entity, fault and decision. The clock stays where it is.
    pub fn reset(&self) {
        self.0.clear(false);
        self.0.services.faults.clear();
        self.0.services.log.clear();
    }
}
