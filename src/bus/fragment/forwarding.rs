//! The forwarder's requests. The rules of forwarding are in `queue/forwarding.rs`.
//!
//! The fragment is unlocked while a copy is on its way. So by the time that its fate is reported,
//! the message may be gone with its entity, and then there is nothing left to do.

use super::Fragment;
use super::queue::{Forward, ForwardProgress, QueueState, waits_for_target};
use crate::bus::model::address::SubQueueId;
use crate::error::Error;

impl Fragment {
    /// A copy of the subqueue's next message for `target`. There is none in an outage, or once the
    /// subscription is deleted.
    pub(crate) fn next_forward(&mut self, subqueue: SubQueueId, target: &str) -> Option<Forward> {
        if !self.is_up() {
            return None;
        }
        self.queues.get_mut(subqueue.slot)?.next_forward(subqueue.kind, target, &mut self.context)
    }

    pub(crate) fn forward_arrived(
        &mut self,
        subqueue: SubQueueId,
        number: u64,
        target: &str,
    ) -> ForwardProgress {
        if let Some(queue) = self.queues.holding(subqueue, number) {
            queue.forward_arrived(subqueue.kind, number, target, &mut self.context);
        }
        ForwardProgress::Moved
    }

    pub(crate) fn forward_refused(
        &mut self,
        subqueue: SubQueueId,
        number: u64,
        error: &Error,
    ) -> ForwardProgress {
        if waits_for_target(subqueue.kind, error) {
            return ForwardProgress::Stalled;
        }
        if let Some(queue) = self.queues.holding(subqueue, number) {
            queue.forward_refused(subqueue.kind, number, error, &mut self.context);
        }
        ForwardProgress::Moved
    }

    /// Asks again to forward all that waits in any outbox, as after an outage.
    pub(super) fn signal_outboxes(&mut self) {
        for subqueue in self.queues.iter().flat_map(QueueState::subqueues) {
            for target in subqueue.outbox().targets() {
                self.context.effects.signal_outgoing(subqueue.id(), target.clone());
            }
        }
    }
}
