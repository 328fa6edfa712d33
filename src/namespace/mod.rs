//! The namespace: the catalogue of entities, and the way to every handle.

#[cfg(feature = "topology")]
pub(crate) mod blueprint;
mod builder;
mod catalog;
mod clients;
mod dead_letters;
#[cfg(feature = "durable")]
mod durable;
#[cfg(feature = "amqp")]
mod endpoint;
mod entities;
mod hubs;
mod observing;
mod subscriptions;
mod testing;

use std::fmt;
use std::sync::Arc;

pub use builder::NamespaceBuilder;
use catalog::Catalog;

use crate::clock::Clock;
use crate::error::Result;
use crate::tier::Tier;

/// A broker: a set of queues, topics and event hubs with one tier and one clock.
///
/// Clones share it. It lives as long as any clone or any handle made from it, and frees everything
/// when the last is dropped. Entity names ignore case.
#[derive(Clone)]
pub struct Namespace(Arc<Catalog>);

impl Namespace {
    /// Starts a namespace whose name has up to 50 letters, digits, `.`, `-` and `_`.
    pub fn builder(name: impl Into<String>) -> NamespaceBuilder {
        NamespaceBuilder::new(name.into())
    }

    /// The namespace's name.
    pub fn name(&self) -> &str {
        &self.0.services.name
    }

    /// The namespace's tier.
    pub fn tier(&self) -> Tier {
        self.0.services.plan.tier
    }

    /// The namespace's clock.
    pub fn clock(&self) -> &Clock {
        &self.0.services.clock
    }

    /// Frees every entity. Waiting and later calls, through any handle, fail with `Closed`.
    /// A durable namespace keeps them on disk, and has let go of its directory when this returns.
    ///
    /// # Errors
    /// `Storage` if a write to its directory has failed, this last one or an earlier.
    pub fn close(&self) -> Result<()> {
        self.0.broker.pending_deliveries.undo_all();
        self.0.end(self.0.services.closed());
        self.0.services.store.close()
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Namespace").field("name", &self.name()).field("tier", &self.tier()).finish()
    }
}
