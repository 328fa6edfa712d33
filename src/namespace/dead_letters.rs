//! Giving dead letters another try.

use super::Namespace;
use crate::bus::{ReceiveMode, ReceivedMessage, ReceiverLink};
use crate::error::Result;

/// Dead letters. Azure has no such call: there a client receives each one and sends a copy.
impl Namespace {
    /// Returns up to `max` dead letters to their queue or subscription, oldest first, and tells how
    /// many. The path may end in `/$DeadLetterQueue`.
    ///
    /// Each message moves atomically to the tail, with a new sequence number, a fresh delivery
    /// count and time to live, and no dead-letter reason, description or source. It passes
    /// duplicate detection, and no other subscription gets a copy. A call that is dropped may have
    /// moved some messages, each of them wholly.
    ///
    /// A dead letter stays if it is locked, deferred or waiting to be forwarded, if its partition
    /// is down, or if it lacks a session that the entity could deliver. Faults, the throttle and the
    /// status of the queue or topic apply as to a send, but a full entity is no obstacle.
    ///
    /// # Errors
    /// `Argument` for a `max` of zero, and `InvalidOperation` for a topic or a transfer dead-letter
    /// queue. A call that is refused after it has moved some messages gives their count instead,
    /// and the next call meets the refusal.
    pub async fn resubmit_dead_letters(&self, path: &str, max: usize) -> Result<usize> {
        self.resubmit_dead_letters_where(path, max, |_| true).await
    }

    /// Like [`resubmit_dead_letters`](Namespace::resubmit_dead_letters), for those that `pick`
    /// takes. It is shown each dead letter that could go back at most once, as if peeked and under
    /// no lock.
    pub async fn resubmit_dead_letters_where(
        &self,
        path: &str,
        max: usize,
        pick: impl FnMut(&ReceivedMessage) -> bool + Send,
    ) -> Result<usize> {
        let link = ReceiverLink::to(self.0.clone(), path, ReceiveMode::PeekLock)?;
        link.resubmit(max, pick).await
    }
}
