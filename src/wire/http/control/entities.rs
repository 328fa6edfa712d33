//! The namespace and its entities, with their counts.

use std::ops::Range;

use serde_json::{Value, json};

use super::fields::Fields;
use super::has_test_controls;
use crate::bus::{Kind, Metrics};
use crate::error::Result;
use crate::hub::HubDescription;
use crate::namespace::Namespace;
use crate::wire::server::listener::EndpointState;

const LONGEST_PAGE: usize = 1000;

enum Listed {
    Bus(Kind, String),
    Hub(HubDescription),
}

impl Listed {
    fn path(&self) -> &str {
        match self {
            Listed::Bus(_, path) => path,
            Listed::Hub(hub) => hub.name(),
        }
    }
}

pub(super) fn namespace(endpoint: &EndpointState, fields: Fields) -> Result<Value> {
    fields.finish()?;
    let namespace = &endpoint.namespace;
    Ok(json!({
        "name": namespace.name(),
        "tier": format!("{:?}", namespace.tier()),
        "durable": namespace.is_durable(),
        "decision_log": namespace.keeps_decisions(),
        "test_controls": has_test_controls(endpoint),
    }))
}

/// Only the entities of the page are counted.
pub(super) fn list(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let part = fields.optional::<String>("contains")?.unwrap_or_default().to_ascii_lowercase();
    let skip = fields.optional("skip")?.unwrap_or(0);
    let max = fields.max(LONGEST_PAGE, LONGEST_PAGE)?;
    fields.finish()?;
    let namespace = &endpoint.namespace;
    let hubs = namespace.list_hubs()?.into_iter().map(Listed::Hub);
    let bus = namespace.bus_paths().into_iter().map(|(kind, path)| Listed::Bus(kind, path));
    let mut listed: Vec<Listed> = bus.chain(hubs).collect();
    listed.retain(|entity| entity.path().to_ascii_lowercase().contains(&part));
    // An entity that has been deleted meanwhile is left out.
    let page = listed.iter().skip(skip).take(max).filter_map(|entity| match entity {
        Listed::Bus(kind, path) => Some(bus_entity(*kind, path, &namespace.metrics(path).ok()?)),
        Listed::Hub(hub) => Some(hub_entity(hub, &extents_of(namespace, hub))),
    });
    Ok(json!({ "entities": page.collect::<Vec<Value>>(), "total": listed.len() }))
}

pub(super) fn describe(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let path: String = fields.required("entity")?;
    fields.finish()?;
    let namespace = &endpoint.namespace;
    let Ok(hub) = namespace.get_hub(&path) else {
        let metrics = namespace.metrics(&path)?;
        return Ok(bus_entity(namespace.entity_facts(&path)?.kind, &path, &metrics));
    };
    let extents = extents_of(namespace, &hub);
    let mut entity = hub_entity(&hub, &extents);
    entity["groups"] = groups_of(namespace, hub.name(), &extents)?.into();
    Ok(entity)
}

fn bus_entity(kind: Kind, path: &str, metrics: &Metrics) -> Value {
    let counts = metrics.counts();
    let partitions = metrics.partitions().iter().map(|partition| partition.counts().active());
    json!({
        "kind": format!("{kind:?}").to_ascii_lowercase(),
        "path": path,
        "partitions": partitions.collect::<Vec<usize>>(),
        "counts": {
            "active": counts.active(),
            "locked": metrics.locked(),
            "deferred": metrics.deferred(),
            "scheduled": counts.scheduled(),
            "dead_letter": counts.dead_letter(),
            "transfer": counts.transfer(),
            "transfer_dead_letter": counts.transfer_dead_letter(),
        },
        "totals": {
            "accepted": metrics.accepted(),
            "duplicates_dropped": metrics.duplicates_dropped(),
            "delivered": metrics.delivered(),
            "completed": metrics.completed(),
            "abandoned": metrics.abandoned(),
            "locks_lost": metrics.locks_lost(),
            "expired": metrics.expired(),
            "dead_lettered": metrics.dead_lettered(),
        },
        "size_in_bytes": counts.size_in_bytes(),
        "oldest_age_seconds": metrics.oldest_message_age().map(|age| age.as_secs_f64()),
    })
}

/// The sequence numbers that each partition holds. One that cannot be read has `None`.
pub(super) fn extents_of(namespace: &Namespace, hub: &HubDescription) -> Vec<Option<Range<i64>>> {
    let extent = |index| {
        let partition = namespace.partition_properties(hub.name(), index).ok()?;
        let end = partition.last_enqueued_sequence_number() + 1;
        Some(if partition.is_empty() {
            end..end
        } else {
            partition.beginning_sequence_number()..end
        })
    };
    (0..hub.partition_count()).map(extent).collect()
}

/// How many numbers of the extent are `from` or above.
fn length_from(extent: &Option<Range<i64>>, from: i64) -> Option<i64> {
    extent.as_ref().map(|extent| (extent.end - extent.start.max(from)).max(0))
}

fn hub_entity(hub: &HubDescription, extents: &[Option<Range<i64>>]) -> Value {
    let lengths: Vec<Option<i64>> = extents.iter().map(|extent| length_from(extent, 0)).collect();
    let events: i64 = lengths.iter().flatten().sum();
    json!({ "kind": "hub", "path": hub.name(), "partitions": lengths, "counts": { "active": events } })
}

/// An SDK keeps its checkpoints elsewhere, so its group's lag is what its readers have not been sent.
fn groups_of(
    namespace: &Namespace,
    hub: &str,
    extents: &[Option<Range<i64>>],
) -> Result<Vec<Value>> {
    let mut groups = Vec::new();
    for name in namespace.list_consumer_groups(hub)? {
        let last_sent = namespace.last_sent(hub, &name)?;
        groups.push(if last_sent.is_empty() {
            let lag = namespace.consumer_lag(hub, &name).ok();
            json!({ "name": name, "basis": "checkpoints", "lag": lag })
        } else {
            let unsent = |(index, extent)| {
                length_from(extent, last_sent.get(&index).map_or(0, |last| last + 1))
            };
            let lag: Option<Vec<i64>> = extents.iter().enumerate().map(unsent).collect();
            json!({ "name": name, "basis": "readers", "lag": lag })
        });
    }
    // The Basic tier has no Kafka.
    if let Ok(kafka) = namespace.kafka() {
        for name in kafka.groups_with_commits_on(hub) {
            let lag = kafka.consumer_lag(hub, &name).ok();
            groups.push(json!({ "name": name, "basis": "commits", "lag": lag }));
        }
    }
    Ok(groups)
}
