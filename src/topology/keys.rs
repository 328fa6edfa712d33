//! The keys of each kind of object, and what to say about any other.

use super::node::printable;

pub(super) const ROOT: &[&str] = &["UserConfig"];
pub(super) const USER_CONFIG: &[&str] =
    &["Namespaces", "NamespaceConfig", "Logging", "LoggingConfig"];
pub(super) const BUS_NAMESPACE: &[&str] = &["Name", "Tier", "Queues", "Topics"];
pub(super) const QUEUE: &[&str] = &["Name", "Properties"];
pub(super) const TOPIC: &[&str] = &["Name", "Properties", "Subscriptions"];
pub(super) const SUBSCRIPTION: &[&str] = &["Name", "Properties", "Rules"];
pub(super) const RULE: &[&str] = &["Name", "Properties"];
pub(super) const RULE_PROPERTIES: &[&str] =
    &["FilterType", "SqlFilter", "CorrelationFilter", "Action"];
pub(super) const SQL: &[&str] = &["SqlExpression"];
pub(super) const CORRELATION: &[&str] = &[
    "ContentType",
    "CorrelationId",
    "Label",
    "Subject",
    "MessageId",
    "ReplyTo",
    "ReplyToSessionId",
    "SessionId",
    "To",
    "Properties",
    "RequiresPreprocessing",
];
pub(super) const HUB_NAMESPACE: &[&str] = &["Name", "Type", "Tier", "Entities"];
pub(super) const HUB: &[&str] =
    &["Name", "PartitionCount", "RetentionTimeInHours", "ConsumerGroups"];
pub(super) const CONSUMER_GROUP: &[&str] = &["Name"];

/// A topic's come first and a subscription's last. They share the one in the middle.
pub(super) const QUEUE_PROPERTIES: &[&str] = &[
    "EnablePartitioning",
    "MaxSizeInMegabytes",
    "RequiresDuplicateDetection",
    "DuplicateDetectionHistoryTimeWindow",
    "DefaultMessageTimeToLive",
    "LockDuration",
    "MaxDeliveryCount",
    "RequiresSession",
    "DeadLetteringOnMessageExpiration",
    "ForwardTo",
    "ForwardDeadLetteredMessagesTo",
];
pub(super) const TOPIC_PROPERTIES: &[&str] = QUEUE_PROPERTIES.split_at(5).0;
pub(super) const SUBSCRIPTION_PROPERTIES: &[&str] = QUEUE_PROPERTIES.split_at(4).1;

const HOMES: [(&[&str], &str); 13] = [
    (ROOT, "at the top of the file"),
    (USER_CONFIG, "in UserConfig"),
    (QUEUE, "directly in a queue, topic, subscription or rule"),
    (BUS_NAMESPACE, "in an item of Namespaces"),
    (TOPIC, "directly in a topic"),
    (SUBSCRIPTION, "directly in a subscription"),
    (&["DefaultMessageTimeToLive"], "in the Properties of a queue, topic or subscription"),
    (TOPIC_PROPERTIES, "in the Properties of a queue or topic"),
    (SUBSCRIPTION_PROPERTIES, "in the Properties of a queue or subscription"),
    (RULE_PROPERTIES, "in the Properties of a rule"),
    (SQL, "in a SqlFilter or an Action"),
    (CORRELATION, "in a CorrelationFilter"),
    (HUB, "in an item of Entities"),
];

fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// `LockDuration`, `lockDuration` and `lock_duration` are one key.
pub(super) fn same_key(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

pub(super) fn advice(written: &str, known: &[&str]) -> String {
    let (shown, plain): (_, String) = (printable(written), letters(written).take(100).collect());
    let likeness = |key: &str| strsim::jaro_winkler(&plain, &letters(key).collect::<String>());
    let here = known.iter().map(|key| (*key, None));
    let elsewhere =
        HOMES.iter().flat_map(|(keys, home)| keys.iter().map(move |key| (*key, Some(home))));
    let closest =
        here.chain(elsewhere).min_by(|one, other| likeness(other.0).total_cmp(&likeness(one.0)));
    match closest.filter(|(key, _)| likeness(key) > 0.85) {
        Some((key, Some(home))) if same_key(key, written) => {
            format!("'{shown}' is ignored here; it belongs {home}")
        }
        Some((key, Some(home))) => {
            format!("'{shown}' is ignored; did you mean {key}, which belongs {home}?")
        }
        Some((key, None)) => format!("'{shown}' is ignored; did you mean {key}?"),
        None => format!("'{shown}' is ignored; the keys here are {}", known.join(", ")),
    }
}
