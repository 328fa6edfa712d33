//! The keys of each kind of object, and what to say about any other.

use super::node::Format;
use super::remarks::printable;
use super::settings::{hub_setting_keys, property_keys};
use crate::bus::Kind;

/// A key is suggested only if its Jaro-Winkler likeness to what was written is above this.
const LEAST_LIKENESS: f64 = 0.85;
/// Only this many letters of a key are compared, so that a huge key costs little.
const COMPARED_LETTERS: usize = 100;

pub(super) const ROOT: &[&str] = &["UserConfig"];
pub(super) const USER_CONFIG: &[&str] =
    &["Namespaces", "NamespaceConfig", "Logging", "LoggingConfig"];
pub(super) const LOGGING: &[&str] = &["Type"];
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
pub(super) const CONSUMER_GROUP: &[&str] = &["Name"];

pub(super) fn of_hub() -> Vec<&'static str> {
    let mut keys = vec!["Name"];
    keys.extend(hub_setting_keys());
    keys.push("ConsumerGroups");
    keys
}

/// A key that may have been meant.
struct Candidate {
    key: &'static str,
    /// Where it belongs, unless that is the object being read.
    home: Option<&'static str>,
}

/// The keys of the object being read, and then those of every kind of object in `Config.json`. A
/// key that is listed twice is suggested with its first home.
fn candidates(known: &[&'static str], format: Format) -> Vec<Candidate> {
    let mut candidates: Vec<_> = known.iter().map(|key| Candidate { key, home: None }).collect();
    if format == Format::Arm {
        return candidates;
    }

    let topic_properties = property_keys(Kind::Topic);
    let subscription_properties = property_keys(Kind::Subscription);
    let mut common_properties = topic_properties.clone();
    common_properties.retain(|key| subscription_properties.contains(key));

    let mut add = |keys: &[&'static str], home| {
        candidates.extend(keys.iter().map(|key| Candidate { key, home: Some(home) }));
    };
    add(ROOT, "at the top of the file");
    add(USER_CONFIG, "in UserConfig");
    add(QUEUE, "directly in a queue, topic, subscription or rule");
    add(BUS_NAMESPACE, "in an item of Namespaces");
    add(TOPIC, "directly in a topic");
    add(SUBSCRIPTION, "directly in a subscription");
    add(&common_properties, "in the Properties of a queue, topic or subscription");
    add(&topic_properties, "in the Properties of a queue or topic");
    add(&subscription_properties, "in the Properties of a queue or subscription");
    add(&property_keys(Kind::Queue), "in the Properties of a queue");
    add(RULE_PROPERTIES, "in the Properties of a rule");
    add(SQL, "in a SqlFilter or an Action");
    add(CORRELATION, "in a CorrelationFilter");
    add(&of_hub(), "in an item of Entities");
    candidates
}

/// A key in lower case, without the marks that part its words.
fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// `LockDuration`, `lockDuration` and `lock_duration` are one key.
pub(super) fn same_key(key: &str, written: &str) -> bool {
    letters(key).eq(letters(written))
}

/// The first of the candidates that are most like what was written, if it is like enough.
fn closest(written: &str, known: &[&'static str], format: Format) -> Option<Candidate> {
    let written: String = letters(written).take(COMPARED_LETTERS).collect();
    let mut best = None;
    let mut best_likeness = LEAST_LIKENESS;
    for candidate in candidates(known, format) {
        let likeness = strsim::jaro_winkler(&written, &letters(candidate.key).collect::<String>());
        if likeness > best_likeness {
            best = Some(candidate);
            best_likeness = likeness;
        }
    }
    best
}

/// What to say about a key that is not among the `known` keys of its object.
pub(super) fn advice(written: &str, known: &[&'static str], format: Format) -> String {
    let shown = printable(written);
    let Some(Candidate { key, home }) = closest(written, known, format) else {
        if known.is_empty() {
            return format!("'{shown}' is ignored; hearthbus has no settings here");
        }
        return format!("'{shown}' is ignored; the keys here are {}", known.join(", "));
    };
    match home {
        Some(home) if same_key(key, written) => {
            format!("'{shown}' is ignored here; it belongs {home}")
        }
        Some(home) => format!("'{shown}' is ignored; did you mean {key}, which belongs {home}?"),
        None => format!("'{shown}' is ignored; did you mean {key}?"),
    }
}
