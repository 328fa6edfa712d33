//! What all the queues and topics of a namespace share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use super::entity::Entity;
use super::forwarder::Forwarder;
use super::pending::PendingDeliveries;
use super::throttle::Throttle;
use crate::call::Call;
use crate::call::services::Services;
use crate::error::{Result, ensure};
use crate::random::entropy;

/// The namespace, as far as its queues and topics need it. A handle holds one, so that the
/// namespace lives as long as any handle.
pub(crate) trait Directory: Send + Sync {
    fn find(&self, name: &str) -> Result<Arc<Entity>>;
    /// Deletes the queue, topic or subscription in that slot if it has been idle too long.
    fn delete_if_idle(&self, entity: &Arc<Entity>, slot: u32);
}

pub(crate) struct Broker {
    pub(crate) services: Arc<Services>,
    pub(crate) throttle: Throttle,
    pub(crate) pending_deliveries: PendingDeliveries,
    pub(super) directory: Weak<dyn Directory>,
    pub(super) forwarder: Forwarder,
    /// It differs between namespaces with the same seed, so that each knows its own messages.
    pub(super) nonce: u64,
    /// The sum of each fragment's whole megabytes.
    stored_megabytes: AtomicU64,
}

impl Broker {
    pub(crate) fn new(services: Arc<Services>, directory: Weak<dyn Directory>) -> Broker {
        Broker {
            throttle: Throttle::of(&services),
            services,
            pending_deliveries: PendingDeliveries::default(),
            directory,
            forwarder: Forwarder::default(),
            nonce: entropy(),
            stored_megabytes: AtomicU64::new(0),
        }
    }

    /// Takes note that a fragment has gone from one size in megabytes to another.
    pub(super) fn resize(self: &Arc<Self>, before: u64, after: u64, call: &mut Call<'_>) {
        let change = after.wrapping_sub(before);
        let total_before = self.stored_megabytes.fetch_add(change, Ordering::Relaxed);
        let was_full = total_before >= self.max_megabytes();
        if was_full && after < before {
            self.retry_stalled_forwards(call);
        }
    }

    /// What has expired in any entity must not count against a send. Hold no lock.
    pub(crate) fn expire_if_full(&self) {
        if !self.has_room() {
            self.services.clock.play_due();
        }
    }

    pub(super) fn check_room(&self) -> Result<()> {
        ensure!(
            self.has_room(),
            QuotaExceeded,
            "the namespace holds its limit of {} MiB; receive messages or dead letters",
            self.max_megabytes()
        );
        Ok(())
    }

    fn has_room(&self) -> bool {
        self.stored_megabytes.load(Ordering::Relaxed) < self.max_megabytes()
    }

    fn max_megabytes(&self) -> u64 {
        self.services.plan.limits.namespace_megabytes
    }
}
