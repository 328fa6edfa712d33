//! What a client knows of its hub, and how it learns that the hub grew.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use crate::error::{Result, ensure};
use crate::hub::shell::Hub;
use crate::shield::report;
use crate::time::{Time, nanos};

/// An AMQP client's connection to a hub, which growth breaks once.
pub(crate) struct HubLink {
    pub(crate) hub: Arc<Hub>,
    pub(crate) retries: bool,
    version: AtomicUsize,
    reopenings: AtomicU64,
}

impl HubLink {
    pub(crate) fn open(hub: Arc<Hub>, retries: bool) -> HubLink {
        HubLink { version: hub.version().into(), hub, retries, reopenings: 0.into() }
    }

    /// Opens the link again if the hub has grown since it was last used.
    pub(crate) fn check(&self) -> Result<()> {
        let version = self.hub.version();
        let is_broken = self.version.load(Ordering::Relaxed) < version
            && self.version.fetch_max(version, Ordering::Relaxed) < version;
        if is_broken {
            self.reopenings.fetch_add(1, Ordering::Relaxed);
            report!(debug, target: "hearthbus", entity = &*self.hub.name, "reopened a link after growth");
        }
        ensure!(
            !is_broken || self.retries,
            ServiceCommunicationProblem,
            "the link was closed because the event hub's metadata changed: partitions were added. \
             Nothing was sent or read; try again"
        );
        Ok(())
    }

    pub(crate) fn reopenings(&self) -> u64 {
        self.reopenings.load(Ordering::Relaxed)
    }
}

/// The partition count of a client that places keys itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Metadata {
    pub(crate) partitions: usize,
    fetched: Time,
}

impl Metadata {
    pub(crate) fn fetch(hub: &Hub) -> Metadata {
        Metadata { fetched: hub.services.clock.time(), partitions: hub.partition_count() }
    }

    pub(crate) fn due(&self, max_age: Duration) -> Time {
        self.fetched.plus(max_age)
    }

    /// Catches up with a refresh that runs every `max_age`, whether or not the client is used.
    pub(crate) fn refresh(&mut self, hub: &Hub, now: Time, max_age: Duration) {
        if max_age.is_zero() {
            *self = Metadata::fetch(hub);
        } else if now >= self.due(max_age) {
            self.fetched = Time(now.0 - (now.0 - self.fetched.0) % nanos(max_age));
            self.partitions = self.partitions.max(hub.partition_count_at(self.fetched));
        }
    }
}
