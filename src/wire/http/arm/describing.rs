//! A resource as an answer shows it: its settings, and what can only be read.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::Group;
use super::entities::Entity;
use crate::bus::endpoint::{AnyDescription, Kind};
use crate::error::Result;
use crate::hub::HubDescription;
use crate::namespace::Namespace;
use crate::time::rfc3339;
use crate::topology::LOCATION;
use crate::topology::arm::writing::{Purpose, entity_properties, hub_properties, rule_properties};
use crate::topology::resource_path::ResourcePath;

pub(super) fn resource(group: Group<'_>, path: &ResourcePath, properties: Value) -> Value {
    json!({
        "id": path.id(&group.id()),
        "name": path.written_names().last(),
        "type": path.resource_type.name(),
        "location": LOCATION,
        "properties": properties,
    })
}

/// Gives an entity's `properties`.
pub(super) fn describe(namespace: &Namespace, entity: Entity<'_>) -> Result<Value> {
    match entity {
        Entity::Queue { name } => describe_on_bus(namespace, namespace.get_queue(name)?.into()),
        Entity::Topic { name } => describe_on_bus(namespace, namespace.get_topic(name)?.into()),
        Entity::Subscription { topic, name } => {
            describe_on_bus(namespace, namespace.get_subscription(topic, name)?.into())
        }
        Entity::Rule { topic, subscription, name } => {
            Ok(rule_properties(&namespace.get_rule(topic, subscription, name)?))
        }
        Entity::Hub { name } => Ok(describe_hub(&namespace.get_hub(name)?)),
        // A group has no dates of its own, and shows when its hub was created.
        Entity::ConsumerGroup { hub, name } => {
            let created = instant(namespace.describe_consumer_group(hub, name)?.hub.created_at());
            Ok(json!({ "createdAt": created, "updatedAt": created }))
        }
    }
}

fn describe_on_bus(namespace: &Namespace, entity: AnyDescription) -> Result<Value> {
    let counts = namespace.counts(entity.path())?;
    let usage = namespace.usage(entity.path())?;
    let mut properties = Value::from(entity_properties(&entity, Purpose::Answer));
    properties["createdAt"] = instant(entity.dates().created);
    properties["updatedAt"] = instant(entity.dates().updated);
    properties["accessedAt"] = instant(usage.last_active);
    properties["countDetails"] = json!({
        "activeMessageCount": counts.active(),
        "deadLetterMessageCount": counts.dead_letter(),
        "scheduledMessageCount": counts.scheduled(),
        "transferMessageCount": counts.transfer(),
        "transferDeadLetterMessageCount": counts.transfer_dead_letter(),
    });
    if entity.kind() == Kind::Topic {
        properties["subscriptionCount"] = usage.subscriptions.into();
    } else {
        properties["messageCount"] = counts.total().into();
    }
    if entity.kind() != Kind::Subscription {
        properties["sizeInBytes"] = counts.size_in_bytes().into();
    }
    Ok(properties)
}

fn describe_hub(hub: &HubDescription) -> Value {
    let mut properties = Value::from(hub_properties(&hub.to_options(), Purpose::Answer));
    properties["createdAt"] = instant(hub.created_at());
    properties["updatedAt"] = instant(hub.updated_at());
    properties["partitionIds"] = (0..hub.partition_count()).map(|id| id.to_string()).collect();
    properties
}

pub(super) fn instant(time: impl Into<SystemTime>) -> Value {
    rfc3339(time.into()).into()
}
