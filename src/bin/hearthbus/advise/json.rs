//! The findings for programs.

use serde_json::{Value, json};

use super::Advice;
use super::duplicates::DuplicateTrap;
use super::hubs::HubAdvice;

pub fn of(advice: &Advice) -> Value {
    let sample = &advice.sample;
    json!({
        "duplicate_detection": advice.traps.iter().map(of_trap).collect::<Value>(),
        "hubs": advice.hubs.iter().map(of_hub).collect::<Value>(),
        "sample": { "keys": sample.keys.len(), "events": sample.events, "made_up": sample.is_made_up },
        "notes": advice.notes(),
    })
}

fn of_trap(trap: &DuplicateTrap) -> Value {
    json!({
        "namespace": trap.namespace,
        "kind": trap.kind,
        "name": trap.name,
        "fragments": trap.fragments,
        "senders_must": trap.senders_must,
    })
}

fn of_hub(hub: &HubAdvice) -> Value {
    let spread = &hub.spread;
    let hottest = spread.hottest.iter();
    let hottest = hottest
        .map(|hot| json!({ "key": hot.key, "events": hot.events, "partition": hot.partition }));
    let moved_keys = spread.moved_keys.iter().map(|(client, moved)| (client.name, *moved));
    json!({
        "namespace": hub.namespace,
        "name": hub.name,
        "tier": format!("{:?}", hub.tier),
        "partitions": hub.partitions,
        "events_by_partition": spread.events,
        "hottest_keys": hottest.collect::<Value>(),
        "warnings": spread.warnings,
        "growth": {
            "to": hub.grow_to,
            "refusal": hub.refusal,
            "moved_keys": moved_keys.collect::<Value>(),
        },
    })
}
