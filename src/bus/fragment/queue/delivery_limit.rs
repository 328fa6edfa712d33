//! The delivery limit: a message that was delivered `max_delivery_count` times without being
//! completed is dead-lettered.

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::dead_letter::Cause;

/// Whether a delivery that ends without completing its message counts towards the limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delivery {
    /// The message was abandoned or deferred, or its lock was lost.
    Counted,
    /// The message's session was released, or the message never reached its receiver.
    NotCounted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum DeliveryLimit {
    NotReached,
    /// The message has been moved to the dead-letter queue.
    Reached,
}

impl QueueState {
    /// Counts a delivery that has ended, and dead-letters the message if that was its last.
    pub(super) fn enforce_delivery_limit(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        delivery: Delivery,
        context: &mut Context,
    ) -> DeliveryLimit {
        // Dead letters have no limit, and their counts stay as they were when they died.
        if delivery == Delivery::NotCounted || kind != SubQueueKind::Main {
            return DeliveryLimit::NotReached;
        }
        let max_deliveries = self.config.settings.max_delivery_count;
        let entry = self.subqueue_mut(kind).entry_mut(number);
        entry.deliveries += 1;
        if entry.deliveries < max_deliveries {
            return DeliveryLimit::NotReached;
        }
        self.dead_letter(number, Cause::too_many_deliveries(max_deliveries), context);
        DeliveryLimit::Reached
    }
}
