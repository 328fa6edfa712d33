//! One table of the settings of event hubs, for every outside format.
//!
//! A format knows how to read and write each type of [`HubValue`], and nothing of any one setting.
//! In every format, a setting that an update leaves out stays as it is.

#![allow(dead_code, reason = "a build with one format leaves the other's columns unread")]

use std::time::Duration;

use super::options::{CleanupPolicy, HubOptions, names};
use crate::status::EntityStatus;
use crate::time::{days, hours, minutes};

/// A row of the table.
pub(crate) struct HubSetting {
    /// What a refusal's reason calls it. One that can be refused takes this from `options::names`.
    pub(crate) name: &'static str,
    /// Its element in the ATOM admin API, if it has one.
    pub(crate) atom: Option<&'static str>,
    pub(crate) arm: ArmKey,
    /// Its key in `Config.json`, if it has one.
    pub(crate) config_json: Option<&'static str>,
    pub(crate) value: HubValue,
}

/// Where a setting is in the `properties` of Resource Manager.
#[derive(Clone, Copy)]
pub(crate) struct ArmKey {
    /// The object among the properties that holds it, if it is not one of them itself.
    pub(crate) within: Option<&'static str>,
    pub(crate) key: &'static str,
}

const RETENTION_DESCRIPTION: &str = "retentionDescription";

/// The type of a setting's value, with the ways to get and set it.
#[derive(Clone, Copy)]
pub(crate) enum HubValue {
    Count { get: Getter<usize>, set: Setter<usize> },
    Span { unit: SpanUnit, get: Getter<Duration>, set: Setter<Duration> },
    Status { get: Getter<EntityStatus>, set: Setter<EntityStatus> },
    CleanupPolicy { get: Getter<CleanupPolicy>, set: Setter<CleanupPolicy> },
    // Whether Kafka's consumers see the producer's time.
    TimestampType { get: Getter<bool>, set: Setter<bool> },
}

type Getter<T> = fn(&HubOptions) -> T;
type Setter<T> = fn(&mut HubOptions, T);

pub(crate) const HUB_SETTINGS: &[HubSetting] = &[
    HubSetting {
        name: names::PARTITION_COUNT,
        atom: Some("PartitionCount"),
        arm: ArmKey { within: None, key: "partitionCount" },
        config_json: Some("PartitionCount"),
        value: HubValue::Count {
            get: |hub| hub.partitions,
            set: |hub, count| hub.partitions = count,
        },
    },
    // The retention has two rows, since Azure gives it both in hours and in days.
    HubSetting {
        name: names::RETENTION,
        atom: Some("RetentionTimeInHours"),
        arm: ArmKey { within: Some(RETENTION_DESCRIPTION), key: "retentionTimeInHours" },
        config_json: Some("RetentionTimeInHours"),
        value: HubValue::Span {
            unit: SpanUnit::HOURS,
            get: |hub| hub.retention,
            set: |hub, span| hub.retention = span,
        },
    },
    HubSetting {
        name: names::RETENTION,
        atom: Some("MessageRetentionInDays"),
        arm: ArmKey { within: None, key: "messageRetentionInDays" },
        config_json: None,
        value: HubValue::Span {
            unit: SpanUnit::DAYS,
            get: |hub| hub.retention,
            set: |hub, span| hub.retention = span,
        },
    },
    HubSetting {
        name: "TombstoneRetention",
        atom: Some("TombstoneRetentionTimeInHours"),
        arm: ArmKey { within: Some(RETENTION_DESCRIPTION), key: "tombstoneRetentionTimeInHours" },
        config_json: None,
        value: HubValue::Span {
            unit: SpanUnit::HOURS,
            get: |hub| hub.tombstone_retention,
            set: |hub, span| hub.tombstone_retention = span,
        },
    },
    HubSetting {
        name: names::CLEANUP_POLICY,
        atom: Some("CleanupPolicy"),
        arm: ArmKey { within: Some(RETENTION_DESCRIPTION), key: "cleanupPolicy" },
        config_json: None,
        value: HubValue::CleanupPolicy {
            get: |hub| hub.cleanup_policy,
            set: |hub, policy| hub.cleanup_policy = policy,
        },
    },
    HubSetting {
        name: "Status",
        atom: Some("Status"),
        arm: ArmKey { within: None, key: "status" },
        config_json: None,
        value: HubValue::Status { get: |hub| hub.status, set: |hub, status| hub.status = status },
    },
    HubSetting {
        name: "MinCompactionLag",
        atom: None,
        arm: ArmKey { within: Some(RETENTION_DESCRIPTION), key: "minCompactionLagTimeInMinutes" },
        config_json: None,
        value: HubValue::Span {
            unit: SpanUnit::MINUTES,
            get: |hub| hub.min_compaction_lag,
            set: |hub, span| hub.min_compaction_lag = span,
        },
    },
    HubSetting {
        name: "TimestampType",
        atom: None,
        arm: ArmKey { within: Some("messageTimestampDescription"), key: "timestampType" },
        config_json: None,
        value: HubValue::TimestampType {
            get: |hub| hub.has_producer_timestamps,
            set: |hub, is_on| hub.has_producer_timestamps = is_on,
        },
    },
];

impl HubSetting {
    /// Whether `count` only repeats the span that a live hub shows in this row's unit.
    ///
    /// A client that reads a hub and sends it back gives each span rounded up, and the retention in
    /// both of its units. Only one that the client has changed may count.
    pub(crate) fn is_echo(&self, count: i64, live: &HubOptions) -> bool {
        match self.value {
            HubValue::Span { unit, get, .. } => unit.count_in(get(live)) == count,
            _ => false,
        }
    }

    fn copy(&self, from: &HubOptions, to: &mut HubOptions) {
        match self.value {
            HubValue::Count { get, set } => set(to, get(from)),
            HubValue::Span { get, set, .. } => set(to, get(from)),
            HubValue::Status { get, set } => set(to, get(from)),
            HubValue::CleanupPolicy { get, set } => set(to, get(from)),
            HubValue::TimestampType { get, set } => set(to, get(from)),
        }
    }
}

/// The options of a live hub once it has taken from `wanted` the settings that were given.
pub(crate) fn merge_hub_options(
    wanted: &HubOptions,
    live: &HubOptions,
    is_given: impl Fn(&HubSetting) -> bool,
) -> HubOptions {
    let mut options = live.clone();
    for setting in HUB_SETTINGS {
        if is_given(setting) {
            setting.copy(wanted, &mut options);
        }
    }
    options
}

/// The unit in which outside formats count a span of time.
#[derive(Clone, Copy)]
pub(crate) struct SpanUnit(Duration);

impl SpanUnit {
    const MINUTES: SpanUnit = SpanUnit(minutes(1));
    const HOURS: SpanUnit = SpanUnit(hours(1));
    const DAYS: SpanUnit = SpanUnit(days(1));
    /// The count that stands for `Duration::MAX`.
    pub(crate) const FOR_EVER: i64 = -1;

    /// How many units a span has, rounded up.
    pub(crate) fn count_in(self, span: Duration) -> i64 {
        if span == Duration::MAX {
            SpanUnit::FOR_EVER
        } else {
            span.as_secs().div_ceil(self.0.as_secs()) as i64
        }
    }

    /// The span of `count` units, unless the count is out of range.
    pub(crate) fn span_of(self, count: i64) -> Option<Duration> {
        if count == SpanUnit::FOR_EVER {
            return Some(Duration::MAX);
        }
        let seconds = u64::try_from(count).ok()?.checked_mul(self.0.as_secs())?;
        Some(Duration::from_secs(seconds))
    }
}

pub(crate) const CLEANUP_POLICIES: [CleanupPolicy; 3] =
    [CleanupPolicy::Delete, CleanupPolicy::Compact, CleanupPolicy::DeleteOrCompact];

/// A policy as Azure spells it.
pub(crate) fn policy_name(policy: CleanupPolicy) -> &'static str {
    match policy {
        CleanupPolicy::Delete => "Delete",
        CleanupPolicy::Compact => "Compact",
        CleanupPolicy::DeleteOrCompact => "DeleteOrCompact",
    }
}

/// Whose time Kafka's consumers see, as Azure spells it.
pub(crate) fn timestamp_type_name(is_producers: bool) -> &'static str {
    if is_producers { "Create" } else { "LogAppend" }
}
