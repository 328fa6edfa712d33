//! A hub's settings as the configs of a topic.

use std::time::Duration;

use crate::error::{Result, error, excerpt};
use crate::hub::{CleanupPolicy, HubDescription, HubOptions};

const RETENTION: &str = "retention.ms";
const TOMBSTONE_RETENTION: &str = "delete.retention.ms";
const COMPACTION_LAG: &str = "min.compaction.lag.ms";
const CLEANUP_POLICY: &str = "cleanup.policy";
const TIMESTAMP_TYPE: &str = "message.timestamp.type";

// The two timestamp types.
const LOG_APPEND_TIME: &str = "LogAppendTime";
const CREATE_TIME: &str = "CreateTime";

/// The number of milliseconds that stands for no limit.
const FOR_EVER: i64 = -1;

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

/// One config of a topic, as a client is shown it.
pub(super) struct TopicConfig {
    pub(super) name: &'static str,
    pub(super) value: String,
}

/// The settings with one config applied.
pub(super) fn apply(options: HubOptions, name: &str, value: &str) -> Result<HubOptions> {
    let applied = match name {
        RETENTION => parse_span(value).map(|span| options.retention(span)),
        TOMBSTONE_RETENTION => parse_span(value).map(|span| options.tombstone_retention(span)),
        COMPACTION_LAG => parse_span(value).map(|span| options.min_compaction_lag(span)),
        CLEANUP_POLICY => parse_policy(value).map(|policy| options.cleanup_policy(policy)),
        TIMESTAMP_TYPE => match value {
            LOG_APPEND_TIME => Some(options.producer_timestamps(false)),
            CREATE_TIME => Some(options.producer_timestamps(true)),
            _ => None,
        },
        _ if WITHOUT_EFFECT.contains(&name) => Some(options),
        _ => {
            return Err(error!(
                Argument / InvalidConfig,
                "hearthbus does not support the config '{}'",
                excerpt(name)
            ));
        }
    };
    applied.ok_or_else(|| {
        error!(Argument / InvalidConfig, "'{}' is not a valid {name}", excerpt(value))
    })
}

/// The configs that have an effect, in the order of their names.
pub(super) fn configs_of(hub: &HubDescription) -> [TopicConfig; 5] {
    let timestamp_type = if hub.producer_timestamps() { CREATE_TIME } else { LOG_APPEND_TIME };
    [
        TopicConfig { name: CLEANUP_POLICY, value: policy_text(hub.cleanup_policy()).to_owned() },
        TopicConfig { name: TOMBSTONE_RETENTION, value: span_text(hub.tombstone_retention()) },
        TopicConfig { name: TIMESTAMP_TYPE, value: timestamp_type.to_owned() },
        TopicConfig { name: COMPACTION_LAG, value: span_text(hub.min_compaction_lag()) },
        TopicConfig { name: RETENTION, value: span_text(hub.retention()) },
    ]
}

fn parse_span(text: &str) -> Option<Duration> {
    match text.trim().parse().ok()? {
        FOR_EVER | i64::MAX => Some(Duration::MAX),
        millis => u64::try_from(millis).ok().map(Duration::from_millis),
    }
}

fn span_text(span: Duration) -> String {
    i64::try_from(span.as_millis()).unwrap_or(FOR_EVER).to_string()
}

fn parse_policy(text: &str) -> Option<CleanupPolicy> {
    match text.replace(' ', "").as_str() {
        "delete" => Some(CleanupPolicy::Delete),
        "compact" => Some(CleanupPolicy::Compact),
        "compact,delete" | "delete,compact" => Some(CleanupPolicy::DeleteOrCompact),
        _ => None,
    }
}

fn policy_text(policy: CleanupPolicy) -> &'static str {
    match policy {
        CleanupPolicy::Delete => "delete",
        CleanupPolicy::Compact => "compact",
        CleanupPolicy::DeleteOrCompact => "compact,delete",
    }
}
