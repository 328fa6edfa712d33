//! Getting, listing, putting and deleting the entities of the namespace.

use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use super::describing::{describe, resource};
use super::{Answer, ArmRequest, Group, Refusal};
use crate::bus::endpoint::{AnyDescription, Kind};
use crate::bus::{QueueOptions, SubscriptionOptions, TopicOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::namespace::Namespace;
use crate::topology::arm::requests::Body;
use crate::topology::resource_path::{ResourcePath, ResourceType};

/// A path's names below the namespace, by the type of its resource.
#[derive(Clone, Copy)]
pub(super) enum Entity<'a> {
    Queue { name: &'a str },
    Topic { name: &'a str },
    Subscription { topic: &'a str, name: &'a str },
    Rule { topic: &'a str, subscription: &'a str, name: &'a str },
    Hub { name: &'a str },
    ConsumerGroup { hub: &'a str, name: &'a str },
}

impl<'a> Entity<'a> {
    pub(super) fn at(path: &'a ResourcePath) -> Entity<'a> {
        match (path.resource_type, &path.names[1..]) {
            (ResourceType::Queue, [name]) => Entity::Queue { name },
            (ResourceType::Topic, [name]) => Entity::Topic { name },
            (ResourceType::Subscription, [topic, name]) => Entity::Subscription { topic, name },
            (ResourceType::Rule, [topic, subscription, name]) => {
                Entity::Rule { topic, subscription, name }
            }
            (ResourceType::Hub, [name]) => Entity::Hub { name },
            (ResourceType::ConsumerGroup, [hub, name]) => Entity::ConsumerGroup { hub, name },
            _ => {
                unreachable!("a namespace has its own route, and a path has a name for each level")
            }
        }
    }
}

impl ArmRequest {
    pub(super) fn answer_for_entity(&self, group: Group<'_>, path: &ResourcePath) -> Answer {
        self.check_served(path)?;
        let namespace = self.namespace();
        let entity = Entity::at(path);
        match *self.head.method() {
            Method::GET => {}
            Method::PUT => put(namespace, entity, &Body::parse(&self.body)?)?,
            // Deleting what is not there succeeds, with another status.
            Method::DELETE => {
                return match delete(namespace, entity) {
                    Ok(()) => Ok(Some(json!({}))),
                    Err(error) if is_missing(&error) => Ok(None),
                    Err(error) => Err(error.into()),
                };
            }
            _ => return Err(Refusal::of_method("an entity has GET, PUT and DELETE")),
        }
        Ok(Some(resource(group, path, describe(namespace, entity)?)))
    }

    /// A list is one page. `$skip` and `$top` cut it.
    pub(super) fn list(
        &self,
        group: Group<'_>,
        parent: &ResourcePath,
        resource_type: ResourceType,
    ) -> Answer {
        self.allow_only(Method::GET, "a list can only be read")?;
        self.check_served(parent)?;
        let namespace = self.namespace();
        let skipped = self.count_parameter("$skip")?.unwrap_or(0);
        let most = self.count_parameter("$top")?.unwrap_or(usize::MAX);
        let mut resources: Vec<Value> = Vec::new();
        for name in names_in(namespace, parent, resource_type)?.iter().skip(skipped).take(most) {
            let path = parent.child(resource_type, name);
            match describe(namespace, Entity::at(&path)) {
                Ok(properties) => resources.push(resource(group, &path, properties)),
                // It was deleted while the list was being made.
                Err(error) if is_missing(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Some(json!({ "value": resources })))
    }

    fn count_parameter(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let refusal = |_| {
            let text = format!("{name} must be a whole number from 0");
            Refusal::new(StatusCode::BAD_REQUEST, "BadRequest", text)
        };
        self.head.parameter(name).map(|count| count.parse().map_err(refusal)).transpose()
    }
}

fn is_missing(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::MessagingEntityNotFound | ErrorKind::ResourceNotFound)
}

fn names_in(
    namespace: &Namespace,
    parent: &ResourcePath,
    resource_type: ResourceType,
) -> Result<Vec<String>> {
    fn names<T>(list: Vec<T>, name: fn(&T) -> &str) -> Vec<String> {
        list.iter().map(|item| name(item).to_owned()).collect()
    }
    Ok(match (resource_type, &parent.names[1..]) {
        (ResourceType::Queue, []) => names(namespace.list_queues()?, |queue| queue.name()),
        (ResourceType::Topic, []) => names(namespace.list_topics()?, |topic| topic.name()),
        (ResourceType::Subscription, [topic]) => {
            names(namespace.list_subscriptions(topic)?, |subscription| subscription.name())
        }
        (ResourceType::Rule, [topic, subscription]) => {
            names(namespace.list_rules(topic, subscription)?, |rule| rule.name())
        }
        (ResourceType::Hub, []) => names(namespace.list_hubs()?, |hub| hub.name()),
        (ResourceType::ConsumerGroup, [hub]) => namespace.list_consumer_groups(hub)?,
        _ => unreachable!("a namespace has its own route, and a path has a name for each level"),
    })
}

fn put(namespace: &Namespace, entity: Entity<'_>, body: &Body) -> Result<()> {
    match create_or_update(namespace, entity, body) {
        // Another request may have created the entity since this one looked for it.
        Err(error) if error.kind() == ErrorKind::MessagingEntityAlreadyExists => {
            create_or_update(namespace, entity, body)
        }
        outcome => outcome,
    }
}

fn create_or_update(namespace: &Namespace, entity: Entity<'_>, body: &Body) -> Result<()> {
    match entity {
        Entity::Queue { name } => {
            let live = namespace.get_queue(name).ok().map(AnyDescription::from);
            let options = QueueOptions {
                settings: body.settings(Kind::Queue, live.as_ref(), namespace.plan())?,
            };
            match live {
                Some(_) => namespace.update_queue(name, options).map(drop),
                None => namespace.create_queue(name, options).map(drop),
            }
        }
        Entity::Topic { name } => {
            let live = namespace.get_topic(name).ok().map(AnyDescription::from);
            let options = TopicOptions {
                settings: body.settings(Kind::Topic, live.as_ref(), namespace.plan())?,
            };
            match live {
                Some(_) => namespace.update_topic(name, options).map(drop),
                None => namespace.create_topic(name, options).map(drop),
            }
        }
        Entity::Subscription { topic, name } => {
            let live = namespace.get_subscription(topic, name).ok().map(AnyDescription::from);
            let settings = body.settings(Kind::Subscription, live.as_ref(), namespace.plan())?;
            let options = SubscriptionOptions { settings, rule: None };
            match live {
                Some(_) => namespace.update_subscription(topic, name, options).map(drop),
                None => namespace.create_subscription(topic, name, options).map(drop),
            }
        }
        Entity::Rule { topic, subscription, name } => {
            namespace.put_rule(topic, subscription, body.rule(name)?)
        }
        Entity::Hub { name } if namespace.get_hub(name).is_ok() => {
            namespace.amend_hub(name, |live| body.hub_options(Some(&live))).map(drop)
        }
        Entity::Hub { name } => namespace.create_hub(name, body.hub_options(None)?).map(drop),
        Entity::ConsumerGroup { hub, name } => {
            body.check_for_group()?;
            namespace.create_consumer_group_if_missing(hub, name)
        }
    }
}

fn delete(namespace: &Namespace, entity: Entity<'_>) -> Result<()> {
    match entity {
        Entity::Queue { name } => namespace.delete_queue(name),
        Entity::Topic { name } => namespace.delete_topic(name),
        Entity::Subscription { topic, name } => namespace.delete_subscription(topic, name),
        Entity::Rule { topic, subscription, name } => {
            namespace.delete_rule(topic, subscription, name)
        }
        Entity::Hub { name } => namespace.delete_hub(name),
        Entity::ConsumerGroup { hub, name } => namespace.delete_consumer_group(hub, name),
    }
}
