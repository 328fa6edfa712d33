//! The settings of an event hub.

use std::time::Duration;

use crate::status::EntityStatus;
use crate::time::hours;

/// What a refusal's reason calls each setting. A name joins the refusal to its row of the table of
/// settings.
pub(crate) mod names {
    pub(crate) const PARTITION_COUNT: &str = "PartitionCount";
    pub(crate) const PARTITION_SIZE: &str = "PartitionSize";
    pub(crate) const RETENTION: &str = "Retention";
    pub(crate) const CLEANUP_POLICY: &str = "CleanupPolicy";
}

/// How a hub gets rid of events. It is fixed at creation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CleanupPolicy {
    /// Events expire by age.
    #[default]
    Delete,
    /// Compaction keeps the newest of each key, whatever its age. Every event needs a key.
    Compact,
    /// Events expire by age, and are compacted too.
    DeleteOrCompact,
}

/// The settings of an event hub. They are checked when it is created or updated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct HubOptions {
    pub(crate) partitions: usize,
    pub(crate) retention: Duration,
    pub(crate) cleanup_policy: CleanupPolicy,
    pub(crate) tombstone_retention: Duration,
    pub(crate) min_compaction_lag: Duration,
    /// `None` stands for the tier's limit.
    pub(crate) partition_megabytes: Option<u64>,
    pub(crate) has_producer_timestamps: bool,
    pub(crate) status: EntityStatus,
}

impl HubOptions {
    /// The defaults that each method names.
    pub fn new() -> HubOptions {
        HubOptions {
            partitions: 4,
            retention: hours(1),
            cleanup_policy: CleanupPolicy::Delete,
            tombstone_retention: hours(24),
            min_compaction_lag: Duration::ZERO,
            partition_megabytes: None,
            has_producer_timestamps: false,
            status: EntityStatus::Active,
        }
    }

    /// The number of partitions: 4 by default, and at most 32, on Premium 100, or on Dedicated and
    /// Unrestricted 1,024. Those three tiers can raise it later.
    pub fn partitions(self, partitions: usize) -> HubOptions {
        HubOptions { partitions, ..self }
    }

    /// How long an event is kept, in whole hours: 1 by default, and at most a day on Basic, 7 on
    /// Standard and 90 above. Above Standard, `Duration::MAX` keeps events until a partition is
    /// full. Unrestricted takes any time from a second.
    pub fn retention(self, retention: Duration) -> HubOptions {
        HubOptions { retention, ..self }
    }

    /// How events are removed: by age, by default. Basic has no compaction.
    pub fn cleanup_policy(self, cleanup_policy: CleanupPolicy) -> HubOptions {
        HubOptions { cleanup_policy, ..self }
    }

    /// How long compaction spares a keyed event with a null body: 24 hours by default.
    pub fn tombstone_retention(self, tombstone_retention: Duration) -> HubOptions {
        HubOptions { tombstone_retention, ..self }
    }

    /// Compaction leaves alone the events that are younger than this: zero by default.
    pub fn min_compaction_lag(self, min_compaction_lag: Duration) -> HubOptions {
        HubOptions { min_compaction_lag, ..self }
    }

    /// What one partition may hold before it refuses sends. The default is also the tier's limit:
    /// 1,024 on Basic and Standard, and 256,000 above, which Unrestricted may exceed.
    pub fn max_partition_size_in_megabytes(self, megabytes: u64) -> HubOptions {
        HubOptions { partition_megabytes: Some(megabytes), ..self }
    }

    /// Whether Kafka consumers see the time that a producer gave a record. By default they see
    /// the time that it was enqueued, which is always the one that seeking goes by. A producer's
    /// time is kept only while this is on.
    pub fn producer_timestamps(self, enabled: bool) -> HubOptions {
        HubOptions { has_producer_timestamps: enabled, ..self }
    }

    /// Switches sending or reading off, or on again.
    pub fn status(self, status: EntityStatus) -> HubOptions {
        HubOptions { status, ..self }
    }
}

impl Default for HubOptions {
    fn default() -> HubOptions {
        HubOptions::new()
    }
}
