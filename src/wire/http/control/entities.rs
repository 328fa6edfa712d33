//! The namespace and its entities, with their counts.

use std::ops::Range;

use serde_json::{Value, json};

use super::fields::Fields;
use super::has_test_controls;
use crate::bus::Kind;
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
        Listed::Bus(kind, path) => bus_entity(namespace, *kind, path).ok(),
        Listed::Hub(hub) => hub_entity(namespace, hub).ok(),
    });
    Ok(json!({ "entities": page.collect::<Vec<Value>>(), "total": listed.len() }))
}

pub(super) fn describe(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let path: String = fields.required("entity")?;
    fields.finish()?;
    let namespace = &endpoint.namespace;
    let Ok(hub) = namespace.get_hub(&path) else {
        return bus_entity(namespace, namespace.entity_facts(&path)?.kind, &path);
    };
    let mut entity = hub_entity(namespace, &hub)?;
    entity["groups"] = groups_of(namespace, hub.name())?.into();
    Ok(entity)
}

fn bus_entity(namespace: &Namespace, kind: Kind, path: &str) -> Result<Value> {
    let metrics = namespace.metrics(path)?;
    let counts = metrics.counts();
    let held = metrics.partitions().iter().map(|partition| partition.counts().active() as u64);
    Ok(json!({
        "kind": format!("{kind:?}").to_ascii_lowercase(),
        "path": path,
        "partitions": partitions_of(namespace, path, held)?,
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
    }))
}

fn hub_entity(namespace: &Namespace, hub: &HubDescription) -> Result<Value> {
    let mut held = Vec::new();
    for index in 0..hub.partition_count() {
        let extent = extent_of(namespace, hub, index)?;
        held.push(extent.end.abs_diff(extent.start));
    }
    let events: u64 = held.iter().sum();
    let partitions = partitions_of(namespace, hub.name(), held)?;
    Ok(
        json!({ "kind": "hub", "path": hub.name(), "partitions": partitions, "counts": { "active": events } }),
    )
}

/// The sequence numbers that a partition holds.
pub(super) fn extent_of(
    namespace: &Namespace,
    hub: &HubDescription,
    index: usize,
) -> Result<Range<i64>> {
    let partition = namespace.partition_properties(hub.name(), index)?;
    let end = partition.last_enqueued_sequence_number() + 1;
    Ok(if partition.is_empty() { end..end } else { partition.beginning_sequence_number()..end })
}

fn partitions_of(
    namespace: &Namespace,
    path: &str,
    held: impl IntoIterator<Item = u64>,
) -> Result<Vec<Value>> {
    let describe = |(index, active): (usize, u64)| {
        Ok(json!({ "active": active, "available": namespace.is_partition_available(path, index)? }))
    };
    held.into_iter().enumerate().map(describe).collect()
}

/// An SDK keeps its checkpoints elsewhere, so its group's lag is what its readers have not been sent.
fn groups_of(namespace: &Namespace, hub: &str) -> Result<Vec<Value>> {
    let mut groups = Vec::new();
    for name in namespace.list_consumer_groups(hub)? {
        let (basis, lag) = match namespace.link_lag(hub, &name).transpose() {
            Some(lag) => ("readers", lag),
            None => ("checkpoints", namespace.consumer_lag(hub, &name)),
        };
        groups.push(json!({ "name": name, "basis": basis, "lag": lag.ok() }));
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
