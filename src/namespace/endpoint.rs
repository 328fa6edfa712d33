//! What an endpoint asks about entities, beyond the public calls. Only a peek is throttled or counts
//! as activity.

mod admin;
mod control;

use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::Namespace;
use crate::bus::{Kind, ReceiveMode, ReceivedMessage, ReceiverLink};
use crate::call::{Look, Place, Watch, wait_for};
use crate::error::Result;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// What a link needs to know about a queue, topic or subscription.
pub(crate) struct EntityFacts {
    pub(crate) kind: Kind,
    pub(crate) max_message_bytes: usize,
    pub(crate) max_batch_bytes: usize,
    pub(crate) created_at: SystemTime,
}

impl Namespace {
    /// Describes the queue, topic or subscription that a path leads to.
    pub(crate) fn entity_facts(&self, path: &str) -> Result<EntityFacts> {
        let (_, queue, _) = self.resolve(path)?;
        let config = queue.config();
        Ok(EntityFacts {
            kind: config.kind,
            max_message_bytes: config.message_bytes,
            max_batch_bytes: config.batch_bytes,
            created_at: config.dates.created.into(),
        })
    }

    /// Peeks without a receiver. That shows all the sessions of an entity that has them, and the
    /// scheduled messages that a topic holds itself.
    pub(crate) async fn peek(
        &self,
        path: &str,
        from_sequence_number: i64,
        max_count: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        let link = ReceiverLink::to(self.0.clone(), path, ReceiveMode::PeekLock)?;
        link.peek(from_sequence_number.max(0) as u64, max_count).await
    }

    /// A count that rises after each management call.
    pub(crate) fn changes(&self) -> u64 {
        self.0.changes.load(Ordering::SeqCst)
    }

    /// Waits until [`changes`](Namespace::changes) is no longer `seen`.
    pub(crate) async fn changed(&self, seen: u64) {
        let mut watch = ChangeWatch { namespace: self, seen };
        let waited = wait_for(&mut watch, self.clock()).await;
        debug_assert!(matches!(waited, Ok(Some(()))), "this wait cannot fail or time out");
    }
}

/// Watches for the next management call.
struct ChangeWatch<'a> {
    namespace: &'a Namespace,
    seen: u64,
}

impl<'a> Watch<'a> for ChangeWatch<'a> {
    type Found = ();

    async fn look(&mut self) -> Result<Look<()>> {
        if self.namespace.changes() == self.seen {
            return Ok(Look::Nothing { retry_at: Time::NEVER });
        }
        Ok(Look::Found(()))
    }

    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'a>>> {
        Ok(vec![self.namespace.0.watchers.join(WaitKey::Anyone)])
    }
}
