//! A hub and its partitions, as they are read back.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::config::Config;
use super::options::{CleanupPolicy, HubOptions};
use super::stamp::Stamp;
use crate::status::EntityStatus;

/// An event hub as it was when it was asked for.
#[derive(Clone)]
pub struct HubDescription(pub(crate) Arc<Config>);

impl HubDescription {
    /// The name, in lower case.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The number of partitions. They are numbered from zero.
    pub fn partition_count(&self) -> usize {
        self.0.options.partitions
    }

    /// How long an event is kept, unless the hub only compacts.
    pub fn retention(&self) -> Duration {
        self.0.options.retention
    }

    /// How events are removed.
    pub fn cleanup_policy(&self) -> CleanupPolicy {
        self.0.options.cleanup_policy
    }

    /// How long compaction spares a tombstone.
    pub fn tombstone_retention(&self) -> Duration {
        self.0.options.tombstone_retention
    }

    /// The age below which compaction leaves events alone.
    pub fn min_compaction_lag(&self) -> Duration {
        self.0.options.min_compaction_lag
    }

    /// What one partition may hold.
    pub fn max_partition_size_in_megabytes(&self) -> u64 {
        self.0.partition_megabytes()
    }

    /// Whether Kafka consumers see the producers' times.
    pub fn producer_timestamps(&self) -> bool {
        self.0.options.has_producer_timestamps
    }

    /// When it was created, by the namespace's clock.
    pub fn created_at(&self) -> SystemTime {
        self.0.dates.created.into()
    }

    /// When its settings last changed.
    pub fn updated_at(&self) -> SystemTime {
        self.0.dates.updated.into()
    }

    /// Which calls it accepts.
    pub fn status(&self) -> EntityStatus {
        self.0.options.status
    }

    /// The present settings, to change and pass to an update.
    pub fn to_options(&self) -> HubOptions {
        self.0.options.clone()
    }
}

/// Where a partition begins and ends. One that was never used has -1 for every number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionProperties {
    /// The oldest event that can still be read.
    pub(in crate::hub) first: Option<Stamp>,
    /// The newest event, even if it has expired.
    pub(in crate::hub) last: Option<Stamp>,
}

impl PartitionProperties {
    /// The number of the oldest event. Once all have expired it equals the last number.
    pub fn beginning_sequence_number(&self) -> i64 {
        self.first.or(self.last).map_or(-1, |stamp| stamp.sequence as i64)
    }

    /// The number of the newest event, even if that has expired.
    pub fn last_enqueued_sequence_number(&self) -> i64 {
        self.last.map_or(-1, |stamp| stamp.sequence as i64)
    }

    /// The offset of the newest event.
    pub fn last_enqueued_offset(&self) -> i64 {
        self.last.map_or(-1, |stamp| stamp.offset as i64)
    }

    /// When the newest event was enqueued, if there ever was one.
    pub fn last_enqueued_time(&self) -> Option<SystemTime> {
        self.last.map(|stamp| stamp.time.into())
    }

    /// Whether there is nothing to read.
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }
}

impl fmt::Debug for HubDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubDescription")
            .field("name", &self.name())
            .field("options", &self.0.options)
            .finish_non_exhaustive()
    }
}
