//! What only the AMQP endpoint asks of a fragment.

use std::sync::Arc;

use super::Fragment;
use crate::bus::model::address::Requester;
use crate::bus::model::config::Config;
use crate::error::Result;

impl Fragment {
    /// The settings of the requester's queue, topic or subscription, if that is still there.
    pub(crate) fn config_for(&self, requester: &Requester) -> Result<Arc<Config>> {
        Ok(self.find_queue(requester)?.config.clone())
    }

    /// Whether the requester could be served, were the fragment up.
    pub(crate) fn check_requester(&self, requester: &Requester) -> Result<()> {
        self.check_receivable(requester)?;
        self.find_queue(requester)?.check_lease(requester)
    }
}
