//! What a client knows of its hub, and how it learns that the hub grew.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use crate::error::{Result, ensure};
use crate::hub::shell::Hub;
use crate::shield::report;
use crate::time::{Time, nanos};

/// How often a buffered producer asks for the partition count.
pub(super) const BUFFERED_REFRESH: Duration = Duration::from_secs(10);

/// An AMQP client's connection to a hub. After the hub has grown, it breaks once.
pub(in crate::hub) struct HubLink {
    pub(in crate::hub) hub: Arc<Hub>,
    /// Whether the client absorbs a break, as the SDKs do.
    retries: bool,
    /// How often the hub had grown when the link was last used.
    known_growths: AtomicUsize,
    reopen_count: AtomicU64,
}

impl HubLink {
    /// A link whose client retries.
    pub(in crate::hub) fn open(hub: Arc<Hub>) -> HubLink {
        let known_growths = AtomicUsize::new(hub.growth_count());
        HubLink { hub, retries: true, known_growths, reopen_count: AtomicU64::new(0) }
    }

    pub(in crate::hub) fn with_retries(self, retries: bool) -> HubLink {
        HubLink { retries, ..self }
    }

    /// A new link to the same hub, for a client that retries as this one's does.
    pub(super) fn open_another(&self) -> HubLink {
        HubLink::open(self.hub.clone()).with_retries(self.retries)
    }

    /// Opens the link again if the hub has grown since it was last used. For a client that does not
    /// retry, that one call fails.
    pub(in crate::hub) fn check(&self) -> Result<()> {
        if !self.learn_of_growth() {
            return Ok(());
        }
        self.reopen_count.fetch_add(1, Ordering::Relaxed);
        report!(debug, target: "hearthbus", entity = &*self.hub.name, "reopened a link after growth");
        ensure!(
            self.retries,
            ServiceCommunicationProblem,
            "the link was closed because the event hub's metadata changed: partitions were added. \
             Nothing was sent or read; try again"
        );
        Ok(())
    }

    /// Tells whether this caller is the first on the link to learn of a growth.
    fn learn_of_growth(&self) -> bool {
        let growths = self.hub.growth_count();
        // Loading first spares nearly every call a write to memory that threads share.
        self.known_growths.load(Ordering::Relaxed) < growths
            && self.known_growths.fetch_max(growths, Ordering::Relaxed) < growths
    }

    pub(in crate::hub) fn reopen_count(&self) -> u64 {
        self.reopen_count.load(Ordering::Relaxed)
    }
}

/// The partition count as it is known to a client that places keys itself. It may be out of date.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnownPartitionCount {
    pub(crate) partitions: usize,
    fetched_at: Time,
}

impl KnownPartitionCount {
    pub(crate) fn fetch(hub: &Hub) -> KnownPartitionCount {
        KnownPartitionCount {
            fetched_at: hub.services.clock.time(),
            partitions: hub.partition_count(),
        }
    }

    /// Catches up with a refresh that runs every `max_age`, whether or not the client is used.
    pub(crate) fn refresh(&mut self, hub: &Hub, now: Time, max_age: Duration) {
        if max_age.is_zero() {
            *self = KnownPartitionCount::fetch(hub);
        } else if now >= self.fetched_at.plus(max_age) {
            let since_last_refresh = (now.0 - self.fetched_at.0) % nanos(max_age);
            self.fetched_at = Time(now.0 - since_last_refresh);
            self.partitions = self.partitions.max(hub.partition_count_at(self.fetched_at));
        }
    }
}
