//! What an endpoint asks about entities. None of it is throttled or counts as activity.

use std::sync::Arc;

use super::Namespace;
use crate::bus::Config;
use crate::error::Result;
use crate::hub::Hub;
use crate::time::Time;

impl Namespace {
    /// Of the queue, topic or subscription that a path leads to.
    pub(crate) fn config_of(&self, path: &str) -> Result<Arc<Config>> {
        self.resolve(path).map(|(_, inbox, _)| inbox.config())
    }

    /// When a queue, topic or subscription was last used or changed, or the namespace opened.
    pub(crate) fn last_active(&self, path: &str) -> Result<Time> {
        self.resolve(path).map(|(_, inbox, _)| inbox.last_active())
    }

    /// A topic's subscriptions, SQL filters and correlation filters.
    pub(crate) fn census(&self, topic: &str) -> Result<[usize; 3]> {
        self.resolve(topic).map(|(entity, ..)| entity.census())
    }

    pub(crate) fn hub(&self, name: &str) -> Result<Arc<Hub>> {
        self.0.hubs.find(name)
    }

    pub(crate) fn plan(&self) -> &crate::tier::Plan {
        &self.0.services.plan
    }
}
