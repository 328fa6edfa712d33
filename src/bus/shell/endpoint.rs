//! What only an endpoint asks: whether a client's link may stay open, and what a topic has. The
//! library's own handles find out that an entity has changed at their next call.

use std::sync::Arc;

use super::entity::Entity;
use super::link::ReceiverLink;
use crate::bus::fragment::CatchUp;
use crate::bus::model::config::Config;
use crate::call::{Addressee, Call};
use crate::error::Result;

/// How many subscriptions and filters a topic has.
pub(crate) struct Census {
    pub(crate) subscriptions: usize,
    pub(crate) sql_filters: usize,
    pub(crate) correlation_filters: usize,
}

impl Entity {
    pub(crate) fn census(&self) -> Census {
        let subscriptions = self.subscriptions.lock();
        Census {
            subscriptions: subscriptions.len(),
            sql_filters: subscriptions.sql_filters,
            correlation_filters: subscriptions.correlation_filters,
        }
    }

    /// The present configuration. It fails once the entity is gone.
    pub(crate) fn live_config(&self) -> Result<Arc<Config>> {
        let inspector = self.top_level.inspector();
        let call = &mut Call::internal(self.services());
        self.ask_any_fragment(call, |fragment| fragment.config_for(&inspector))
    }
}

impl ReceiverLink {
    /// Fails once its entity is gone, disabled or forwarded, or its session's lock has ended.
    pub(crate) fn check_usable(&self) -> Result<()> {
        let index = self.session_fragment().unwrap_or(0);
        let call = &mut Call::internal(self.services());
        self.fragments().with(index, CatchUp::ForSettlement, call, |fragment| {
            fragment.check_requester(&self.requester)
        })
    }
}
