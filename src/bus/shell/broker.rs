//! What all the queues and topics of a namespace share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Entity;
use super::forwarder::Forwarder;
use super::throttle::Throttle;
use crate::call::services::Services;
use crate::error::{Result, ensure};
use crate::random::entropy;

/// The namespace, as far as its queues and topics need it. A handle holds one, so that the
/// namespace lives as long as any handle.
pub(crate) trait Directory: Send + Sync {
    fn find(&self, name: &str) -> Result<Arc<Entity>>;
    /// Deletes the entity, or those of its subscriptions, that have been idle too long.
    fn delete_if_idle(&self, entity: &Arc<Entity>, slot: u32);
}

pub(crate) struct Broker {
    pub(crate) services: Arc<Services>,
    pub(crate) directory: Weak<dyn Directory>,
    pub(crate) forwarder: Forwarder,
    pub(crate) pending: super::pending::PendingDeliveries,
    /// Differs between namespaces with the same seed, so that they know their own messages.
    pub(crate) nonce: u64,
    throttle: Option<Mutex<Throttle>>,
    /// The sum of each fragment's whole megabytes.
    stored_megabytes: AtomicU64,
}

impl Broker {
    pub(crate) fn new(services: Arc<Services>, directory: Weak<dyn Directory>) -> Broker {
        Broker {
            throttle: services.is_throttled.then(Mutex::default),
            services,
            directory,
            forwarder: Forwarder::default(),
            pending: Default::default(),
            nonce: entropy(),
            stored_megabytes: AtomicU64::new(0),
        }
    }

    /// For a call whose cost is known before it runs.
    pub(crate) fn spend(&self, credits: usize) -> Result<()> {
        let Some(throttle) = &self.throttle else { return Ok(()) };
        let now = self.services.clock.time();
        let mut throttle = throttle.lock();
        throttle.afford(now, credits, credits)?;
        throttle.charge(now, credits);
        Ok(())
    }

    /// How many messages a receive or a peek may take. Nothing is set aside for it, since that
    /// would throttle others for messages that it may not find. It is charged for what it got.
    pub(crate) fn afford(&self, least: usize, most: usize) -> Result<usize> {
        let Some(throttle) = &self.throttle else { return Ok(most) };
        throttle.lock().afford(self.services.clock.time(), least, most)
    }

    pub(crate) fn charge(&self, credits: usize) {
        if let Some(throttle) = &self.throttle {
            throttle.lock().charge(self.services.clock.time(), credits);
        }
    }

    /// Tells whether a full namespace now holds less.
    pub(crate) fn resize(&self, before: u64, after: u64) -> bool {
        let held = self.stored_megabytes.fetch_add(after.wrapping_sub(before), Ordering::Relaxed);
        after < before && held >= self.services.plan.limits.namespace_megabytes
    }

    fn has_room(&self) -> bool {
        self.stored_megabytes.load(Ordering::Relaxed)
            < self.services.plan.limits.namespace_megabytes
    }

    /// What has expired in any entity must not count against a send. Hold no lock.
    pub(crate) fn expire_if_full(&self) {
        if !self.has_room() {
            self.services.clock.play_due();
        }
    }

    pub(crate) fn check_room(&self) -> Result<()> {
        let most = self.services.plan.limits.namespace_megabytes;
        ensure!(
            self.has_room(),
            QuotaExceeded,
            "the namespace holds its limit of {most} MiB; receive messages or dead letters"
        );
        Ok(())
    }
}
