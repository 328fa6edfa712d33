//! The sample file, and short ways to edit and apply it.

pub use hearthbus::ErrorKind::*;
pub use hearthbus::*;

pub use serde_json::{Value, json};

pub use crate::support::*;

pub const CLEAN: &str = include_str!("../data/Config.json");

pub fn parse(text: impl AsRef<[u8]>) -> Topology {
    Topology::parse(text).unwrap()
}

/// The sample with one piece of text replaced.
pub fn edited(old: &str, new: &str) -> String {
    assert!(CLEAN.contains(old), "{old}");
    CLEAN.replacen(old, new, 1)
}

pub fn applied(topology: &Topology) -> Result<Namespace> {
    let shop = topology.namespace_builder().clock(Clock::manual()).build()?;
    shop.apply(topology)?;
    Ok(shop)
}

/// Every setting of every entity.
pub fn contents(shop: &Namespace) -> String {
    let mut lines = vec![format!("{:?}", shop.list_hubs())];
    for queue in shop.list_queues().unwrap() {
        lines.push(format!("{} {:?}", queue.name(), queue.to_options()));
    }
    for hub in shop.list_hubs().unwrap() {
        lines.push(format!("{:?}", shop.list_consumer_groups(hub.name())));
    }
    for topic in shop.list_topics().unwrap() {
        for subscription in shop.list_subscriptions(topic.name()).unwrap() {
            let rules = shop.list_rules(topic.name(), subscription.name());
            lines.push(format!(
                "{} {:?} {rules:?}",
                subscription.path(),
                subscription.to_options()
            ));
        }
    }
    lines.join("\n")
}

/// A resource whose type is written without `Microsoft.` and `namespaces`.
pub fn resource(short_type: &str, name: &str, properties: Value) -> Value {
    let (provider, levels) = short_type.split_once('/').unwrap_or((short_type, ""));
    let full_type = format!("Microsoft.{provider}/namespaces/{levels}");
    json!({ "type": full_type, "name": name, "properties": properties })
}

pub fn queue(name: &str, properties: Value) -> Value {
    resource("ServiceBus/queues", name, properties)
}

/// Why a template cannot be loaded or applied.
#[track_caller]
pub fn refusal(template: Value) -> String {
    Topology::parse(format!("{template:#}")).and_then(|it| applied(&it)).unwrap_err().to_string()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
