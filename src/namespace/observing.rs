//! Looking at entities without disturbing them, and waiting for them to change.

use super::Namespace;
use crate::bus::{Metrics, ReceivedMessage};
use crate::error::{Result, ensure};
use crate::hub::ReceivedEvent;

/// Looking inside. None of these calls is activity, or meets a fault or the throttle.
impl Namespace {
    /// Copies up to `max` messages of a queue, topic or subscription, or of a dead-letter queue, in
    /// order of their sequence numbers. Start from 0, and then from one above the last number of
    /// the page. The cost is that of the page, and partitions that are down are included.
    ///
    /// The messages are as if peeked, in any [`state`](ReceivedMessage::state). One that is locked
    /// has a [`locked_until`](ReceivedMessage::locked_until). One that waits to be forwarded is
    /// active.
    ///
    /// # Errors
    /// `Argument` for a negative number, or a `max` of zero.
    pub fn inspect_messages(
        &self,
        path: &str,
        from_sequence_number: i64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        let from = check_page(from_sequence_number, max)?;
        let (entity, queue, kind) = self.resolve(path)?;
        entity.inspect_messages(&queue, kind, from, max)
    }

    /// Copies up to `max` events of a hub's partition, from a sequence number upwards. It takes no
    /// reader's place, and works while the partition is down.
    ///
    /// # Errors
    /// `Argument` for a partition that is not there, a negative number, or a `max` of zero.
    pub fn inspect_events(
        &self,
        hub: &str,
        partition: usize,
        from_sequence_number: i64,
        max: usize,
    ) -> Result<Vec<ReceivedEvent>> {
        let from = check_page(from_sequence_number, max)?;
        self.0.find_hub(hub)?.inspect_events(partition, from, max)
    }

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

/// Gives the number at which a valid page starts.
fn check_page(from: i64, max: usize) -> Result<u64> {
    ensure!(from >= 0, Argument, "a page starts at the sequence number 0 or above, not {from}");
    ensure!(max > 0, Argument, "a page has room for at least one");
    Ok(from as u64)
}
