//! What an endpoint asks about entities. Only a peek is throttled or counts as activity.

mod admin;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Namespace;
use crate::bus::{Config, ReceiveMode, ReceivedMessage, ReceiverLink};
use crate::error::Result;
use crate::hub::Hub;
use crate::time::Time;

impl Namespace {
    /// Of the queue, topic or subscription that a path leads to.
    pub(crate) fn config_of(&self, path: &str) -> Result<Arc<Config>> {
        self.resolve(path).map(|(_, queue, _)| queue.config())
    }

    /// Peeks without a receiver: all the sessions of an entity that has them, or the scheduled
    /// messages that a topic holds itself.
    pub(crate) async fn peek(
        &self,
        path: &str,
        from: i64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        let link = ReceiverLink::to(self.0.clone(), path, ReceiveMode::PeekLock)?;
        link.peek(from.max(0) as u64, max).await
    }

    /// Rises after each management call.
    pub(crate) fn changes(&self) -> u64 {
        self.0.changes.load(Ordering::SeqCst)
    }

    /// Waits until `changes` is no longer `seen`.
    pub(crate) async fn changed(&self, seen: u64) {
        loop {
            let place = self.0.watchers.join(crate::call::WaitKey::Anyone);
            if self.changes() != seen {
                return;
            }
            crate::call::sleep_in_any(vec![place], self.clock(), Time::NEVER).await;
        }
    }

    pub(crate) fn hub(&self, name: &str) -> Result<Arc<Hub>> {
        self.0.hubs.find(name)
    }
}
