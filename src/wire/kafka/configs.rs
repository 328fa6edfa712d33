//! A hub's settings as the configs of a topic.

use std::time::Duration;

use crate::error::{Result, error, excerpt};
use crate::hub::{CleanupPolicy, HubOptions};

const RETENTION: &str = "retention.ms";
const TOMBSTONE_RETENTION: &str = "delete.retention.ms";
const COMPACTION_LAG: &str = "min.compaction.lag.ms";
const CLEANUP: &str = "cleanup.policy";
const TIMESTAMPS: &str = "message.timestamp.type";

/// Kafka's other configs of a topic. They tune its files, replicas and limits, and tools such as
/// Kafka Streams set them unasked. As on Azure, they are accepted and have no effect.
const WITHOUT_EFFECT: [&str; 28] = [
    "compression.gzip.level",
    "compression.lz4.level",
    "compression.type",
    "compression.zstd.level",
    "file.delete.delay.ms",
    "flush.messages",
    "flush.ms",
    "follower.replication.throttled.replicas",
    "index.interval.bytes",
    "leader.replication.throttled.replicas",
    "local.retention.bytes",
    "local.retention.ms",
    "max.compaction.lag.ms",
    "max.message.bytes",
    "message.downconversion.enable",
    "message.format.version",
    "message.timestamp.after.max.ms",
    "message.timestamp.before.max.ms",
    "message.timestamp.difference.max.ms",
    "min.cleanable.dirty.ratio",
    "min.insync.replicas",
    "preallocate",
    "retention.bytes",
    "segment.bytes",
    "segment.index.bytes",
    "segment.jitter.ms",
    "segment.ms",
    "unclean.leader.election.enable",
];

const POLICIES: [(&str, CleanupPolicy); 4] = [
    ("delete", CleanupPolicy::Delete),
    ("compact", CleanupPolicy::Compact),
    ("compact,delete", CleanupPolicy::DeleteOrCompact),
    ("delete,compact", CleanupPolicy::DeleteOrCompact),
];
/// By whether the hub keeps its producers' times.
const TIMESTAMP_TYPES: [&str; 2] = ["LogAppendTime", "CreateTime"];

pub(super) fn set(options: &mut HubOptions, name: &str, value: &str) -> Result<()> {
    let invalid = || error!(Argument / InvalidConfig, "'{}' is not a valid {name}", excerpt(value));
    let span = || match value.trim().parse() {
        Ok(-1 | i64::MAX) => Ok(Duration::MAX),
        Ok(millis @ 0..) => Ok(Duration::from_millis(millis as u64)),
        _ => Err(invalid()),
    };
    match name {
        RETENTION => options.retention = span()?,
        TOMBSTONE_RETENTION => options.tombstone_retention = span()?,
        COMPACTION_LAG => options.min_compaction_lag = span()?,
        CLEANUP => {
            options.cleanup_policy =
                POLICIES.iter().find(|own| own.0 == value.replace(' ', "")).ok_or_else(invalid)?.1
        }
        TIMESTAMPS => {
            options.has_producer_timestamps =
                TIMESTAMP_TYPES.iter().position(|own| *own == value).ok_or_else(invalid)? == 1
        }
        _ if WITHOUT_EFFECT.contains(&name) => {}
        _ => {
            return Err(error!(
                Argument / InvalidConfig,
                "hearthbus does not support the config '{}'",
                excerpt(name)
            ));
        }
    }
    Ok(())
}

pub(super) fn all(options: &HubOptions) -> [(&'static str, String); 5] {
    let span = |span: Duration| i64::try_from(span.as_millis()).unwrap_or(-1).to_string();
    let policy = POLICIES.iter().find(|own| own.1 == options.cleanup_policy);
    [
        (CLEANUP, policy.map_or("", |own| own.0).into()),
        (TOMBSTONE_RETENTION, span(options.tombstone_retention)),
        (TIMESTAMPS, TIMESTAMP_TYPES[usize::from(options.has_producer_timestamps)].into()),
        (COMPACTION_LAG, span(options.min_compaction_lag)),
        (RETENTION, span(options.retention)),
    ]
}
