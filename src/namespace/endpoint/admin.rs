//! What the admin API asks about entities, beyond the public calls.

use crate::error::Result;
use crate::namespace::Namespace;
use crate::time::Time;

impl Namespace {
    /// When a queue, topic or subscription was last used or changed, or the namespace opened.
    pub(crate) fn last_active(&self, path: &str) -> Result<Time> {
        self.resolve(path).map(|(_, queue, _)| queue.last_active())
    }

    /// A topic's subscriptions, SQL filters and correlation filters.
    pub(crate) fn census(&self, topic: &str) -> Result<[usize; 3]> {
        self.resolve(topic).map(|(entity, ..)| entity.census())
    }

    pub(crate) fn plan(&self) -> &crate::tier::Plan {
        &self.0.services.plan
    }
}
