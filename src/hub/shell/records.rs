//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! These are the keys and values of a hub's definition, consumer groups and checkpoints. Its
//! partitions' records are in `partition/records.rs`.

use std::time::Duration;

use super::growth::Growth;
use super::layout::Layout;
use crate::codec::{fields, variants};
use crate::hub::model::config::Config;
use crate::hub::model::options::{CleanupPolicy, HubOptions};
use crate::name::fold;
use crate::status::EntityStatus;
use crate::store::{Family, RecordKey};
use crate::time::Time;

/// Every family in which a hub has records.
pub(super) const HUB_FAMILIES: [Family; 5] =
    [Family::Hub, Family::Partition, Family::ConsumerGroup, Family::Checkpoint, Family::Producer];

/// What all of a hub's keys in one family start with.
pub(super) fn hub_prefix(family: Family, config: &Config) -> RecordKey {
    RecordKey::of(family).and(config.key.expect("a hub is given its key when it is made"))
}

pub(super) fn definition_key(config: &Config) -> RecordKey {
    hub_prefix(Family::Hub, config)
}

pub(super) fn group_key(config: &Config, group: &str) -> RecordKey {
    hub_prefix(Family::ConsumerGroup, config).and_text(&fold(group))
}

/// What the keys of all of a consumer group's checkpoints start with.
pub(super) fn checkpoints_prefix(config: &Config, group: &str) -> RecordKey {
    hub_prefix(Family::Checkpoint, config).and_text(&fold(group))
}

pub(super) fn checkpoint_key(config: &Config, group: &str, partition: usize) -> RecordKey {
    checkpoints_prefix(config, group).and(partition as u16)
}

pub(super) struct ConsumerGroupV1 {
    /// The name as it was written at creation.
    pub(super) name: String,
}

fields!(ConsumerGroupV1 { name });

pub(super) struct CheckpointV1 {
    pub(super) sequence_number: i64,
}

fields!(CheckpointV1 { sequence_number });

pub(super) struct HubDefinitionV1 {
    pub(super) name: String,
    pub(super) options: HubOptionsV1,
    pub(super) growths: Vec<GrowthV1>,
    pub(super) created: Time,
    pub(super) updated: Time,
}

fields!(HubDefinitionV1 { name, options, growths, created, updated });

impl From<&Layout> for HubDefinitionV1 {
    fn from(layout: &Layout) -> HubDefinitionV1 {
        HubDefinitionV1 {
            name: layout.config.name.to_string(),
            options: HubOptionsV1::from(&layout.config.options),
            growths: layout.growths.iter().map(GrowthV1::from).collect(),
            created: layout.config.dates.created,
            updated: layout.config.dates.updated,
        }
    }
}

pub(super) struct GrowthV1 {
    time: Time,
    ends: Vec<u64>,
}

fields!(GrowthV1 { time, ends });

impl From<&Growth> for GrowthV1 {
    fn from(growth: &Growth) -> GrowthV1 {
        GrowthV1 { time: growth.time, ends: growth.ends.to_vec() }
    }
}

impl From<GrowthV1> for Growth {
    fn from(record: GrowthV1) -> Growth {
        Growth { time: record.time, ends: record.ends.into() }
    }
}

pub(super) struct HubOptionsV1 {
    partitions: usize,
    retention: Duration,
    cleanup_policy: CleanupPolicyV1,
    tombstone_retention: Duration,
    min_compaction_lag: Duration,
    partition_megabytes: Option<u64>,
    has_producer_timestamps: bool,
    status: HubStatusV1,
}

fields!(HubOptionsV1 {
    partitions,
    retention,
    cleanup_policy,
    tombstone_retention,
    min_compaction_lag,
    partition_megabytes,
    has_producer_timestamps,
    status
});

impl From<&HubOptions> for HubOptionsV1 {
    fn from(options: &HubOptions) -> HubOptionsV1 {
        HubOptionsV1 {
            partitions: options.partitions,
            retention: options.retention,
            cleanup_policy: options.cleanup_policy.into(),
            tombstone_retention: options.tombstone_retention,
            min_compaction_lag: options.min_compaction_lag,
            partition_megabytes: options.partition_megabytes,
            has_producer_timestamps: options.has_producer_timestamps,
            status: options.status.into(),
        }
    }
}

/// A setting that format 1 lacks gets its default here.
impl From<HubOptionsV1> for HubOptions {
    fn from(record: HubOptionsV1) -> HubOptions {
        HubOptions {
            partitions: record.partitions,
            retention: record.retention,
            cleanup_policy: record.cleanup_policy.into(),
            tombstone_retention: record.tombstone_retention,
            min_compaction_lag: record.min_compaction_lag,
            partition_megabytes: record.partition_megabytes,
            has_producer_timestamps: record.has_producer_timestamps,
            status: record.status.into(),
        }
    }
}

enum CleanupPolicyV1 {
    Delete,
    Compact,
    DeleteOrCompact,
}

variants!(CleanupPolicyV1 { 0 => Delete, 1 => Compact, 2 => DeleteOrCompact });

impl From<CleanupPolicy> for CleanupPolicyV1 {
    fn from(policy: CleanupPolicy) -> CleanupPolicyV1 {
        match policy {
            CleanupPolicy::Delete => CleanupPolicyV1::Delete,
            CleanupPolicy::Compact => CleanupPolicyV1::Compact,
            CleanupPolicy::DeleteOrCompact => CleanupPolicyV1::DeleteOrCompact,
        }
    }
}

impl From<CleanupPolicyV1> for CleanupPolicy {
    fn from(record: CleanupPolicyV1) -> CleanupPolicy {
        match record {
            CleanupPolicyV1::Delete => CleanupPolicy::Delete,
            CleanupPolicyV1::Compact => CleanupPolicy::Compact,
            CleanupPolicyV1::DeleteOrCompact => CleanupPolicy::DeleteOrCompact,
        }
    }
}

enum HubStatusV1 {
    Active,
    Disabled,
    SendDisabled,
    ReceiveDisabled,
}

variants!(HubStatusV1 { 0 => Active, 1 => Disabled, 2 => SendDisabled, 3 => ReceiveDisabled });

impl From<EntityStatus> for HubStatusV1 {
    fn from(status: EntityStatus) -> HubStatusV1 {
        match status {
            EntityStatus::Active => HubStatusV1::Active,
            EntityStatus::Disabled => HubStatusV1::Disabled,
            EntityStatus::SendDisabled => HubStatusV1::SendDisabled,
            EntityStatus::ReceiveDisabled => HubStatusV1::ReceiveDisabled,
        }
    }
}

impl From<HubStatusV1> for EntityStatus {
    fn from(record: HubStatusV1) -> EntityStatus {
        match record {
            HubStatusV1::Active => EntityStatus::Active,
            HubStatusV1::Disabled => EntityStatus::Disabled,
            HubStatusV1::SendDisabled => EntityStatus::SendDisabled,
            HubStatusV1::ReceiveDisabled => EntityStatus::ReceiveDisabled,
        }
    }
}
