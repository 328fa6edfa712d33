//! Looking at entities without disturbing them, and waiting for them to change.

use super::Namespace;
use crate::bus::Metrics;
use crate::error::Result;

/// Looking inside. None of these calls is activity, or meets a fault or the throttle.
impl Namespace {
    /// Waits until the metrics of a queue, topic or subscription meet a condition, and gives them.
    ///
    /// The condition is asked at first and then after changes, under no lock. It may miss a state
    /// that passes quickly, so ask `>=` of a total and not `==`. A message that only grows older is
    /// no change.
    ///
    /// # Errors
    /// If the entity does not exist, or is deleted meanwhile.
    pub async fn wait_until(
        &self,
        path: &str,
        condition: impl FnMut(&Metrics) -> bool + Send,
    ) -> Result<Metrics> {
        let (entity, queue) = self.resolve_entity(path)?;
        entity.wait_until(&queue, condition).await
    }
}
