//! Which call a method and a path stand for.

use std::sync::Arc;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::http::request::Parts;

use super::Failure;
use super::xml::Element;
use crate::bus::Kind;
use crate::error::{Result, error, excerpt};
use crate::namespace::Namespace;
use crate::wire::auth::access::{Permissions, Target};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::EndpointState;

/// A request that has been let in, and has all arrived.
pub(super) struct Request {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) permissions: Permissions,
    /// The scheme and host, as the client wrote them.
    pub(super) origin: String,
    pub(super) path: String,
    pub(super) head: Parts,
    pub(super) body: Bytes,
}

#[derive(Clone, Copy)]
pub(super) enum Resource<'a> {
    Namespace,
    Entities(Kind),
    Hubs,
    /// A queue, topic or hub.
    Entity(&'a str),
    Subscriptions(&'a str),
    Subscription(&'a str, &'a str),
    Rules(&'a str, &'a str),
    Rule(&'a str, &'a str, &'a str),
    ConsumerGroups(&'a str),
    ConsumerGroup(&'a str, &'a str),
}

/// What comes before a last part that is `word`.
fn before<'a>(path: &'a str, word: &str) -> Option<&'a str> {
    path.rsplit_once('/').filter(|(_, last)| last.eq_ignore_ascii_case(word)).map(|(rest, _)| rest)
}

/// For `owner/word/name`, the owner and the name.
fn named<'a>(path: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    path.rsplit_once('/').and_then(|(rest, name)| Some((before(rest, word)?, name)))
}

impl<'a> Resource<'a> {
    /// A queue's or topic's name may have slashes, so a path is read from its end.
    pub(super) fn at(path: &'a str, namespace: &Namespace) -> Resource<'a> {
        let subscription = |path| named(path, "Subscriptions");
        let is_hub = |name: &&str| namespace.hub(name).is_ok();
        match path.to_ascii_lowercase().as_str() {
            "$namespaceinfo" => return Resource::Namespace,
            "$resources/queues" => return Resource::Entities(Kind::Queue),
            "$resources/topics" => return Resource::Entities(Kind::Topic),
            "$resources/eventhubs" => return Resource::Hubs,
            _ => {}
        }
        if let Some(((topic, name), rule)) =
            named(path, "Rules").and_then(|(rest, rule)| Some((subscription(rest)?, rule)))
        {
            Resource::Rule(topic, name, rule)
        } else if let Some((topic, name)) = before(path, "Rules").and_then(subscription) {
            Resource::Rules(topic, name)
        } else if let Some((topic, name)) = subscription(path) {
            Resource::Subscription(topic, name)
        } else if let Some((hub, name)) =
            named(path, "ConsumerGroups").filter(|(hub, _)| is_hub(hub))
        {
            Resource::ConsumerGroup(hub, name)
        } else {
            let groups =
                || before(path, "ConsumerGroups").filter(is_hub).map(Resource::ConsumerGroups);
            before(path, "Subscriptions")
                .map(Resource::Subscriptions)
                .or_else(groups)
                .unwrap_or(Resource::Entity(path))
        }
    }

    /// The queue, topic or hub that it belongs to. Empty if it belongs to the namespace.
    pub(super) fn entity(self) -> &'a str {
        match self {
            Resource::Namespace | Resource::Entities(_) | Resource::Hubs => "",
            Resource::Entity(name)
            | Resource::Subscriptions(name)
            | Resource::Subscription(name, _)
            | Resource::Rules(name, _)
            | Resource::Rule(name, ..)
            | Resource::ConsumerGroups(name)
            | Resource::ConsumerGroup(name, _) => name,
        }
    }
}

impl Request {
    pub(super) fn namespace(&self) -> &Namespace {
        &self.endpoint.namespace
    }

    /// `If-Match` turns a `PUT` into an update.
    pub(super) fn is_update(&self) -> bool {
        self.head.headers.contains_key("if-match")
    }

    pub(super) fn answer(&self) -> Result<(StatusCode, Option<Element>), Failure> {
        let resource = Resource::at(&self.path, self.namespace());
        // The path may have come to mean another entity while the body was arriving.
        self.permissions
            .check(Target { path: &self.path, entity: resource.entity() }, &[Right::Manage])?;
        match self.head.method.as_str() {
            "GET" => Ok((StatusCode::OK, Some(self.get(resource)?))),
            "PUT" if self.is_update() => Ok((StatusCode::OK, Some(self.put(resource)?))),
            "PUT" => Ok((StatusCode::CREATED, Some(self.put(resource)?))),
            "DELETE" => Ok(self.delete(resource).map(|()| (StatusCode::OK, None))?),
            _ => {
                let text =
                    "the admin API has GET, PUT and DELETE. Messages go by AMQP, not by HTTP";
                Err(Failure(StatusCode::METHOD_NOT_ALLOWED, text.into()))
            }
        }
    }

    fn get(&self, resource: Resource<'_>) -> Result<Element> {
        let namespace = self.namespace();
        match resource {
            Resource::Namespace => Ok(self.namespace_entry()),
            Resource::Entities(Kind::Queue) => {
                self.feed(namespace.list_queues()?, |own| self.bus_entry(&own.0, own.1))
            }
            Resource::Entities(_) => {
                self.feed(namespace.list_topics()?, |own| self.bus_entry(&own.0, own.1))
            }
            Resource::Hubs => self.feed(namespace.list_hubs()?, |own| self.hub_entry(own)),
            Resource::Entity(name) => match namespace.get_hub(name) {
                Ok(hub) => self.hub_entry(&hub),
                Err(_) if self.is_topic(name) => {
                    namespace.get_topic(name).and_then(|own| self.bus_entry(&own.0, own.1))
                }
                Err(_) => namespace.get_queue(name).and_then(|own| self.bus_entry(&own.0, own.1)),
            },
            Resource::Subscriptions(topic) => {
                self.feed(namespace.list_subscriptions(topic)?, |own| self.bus_entry(&own.0, own.1))
            }
            Resource::Subscription(topic, name) => namespace
                .get_subscription(topic, name)
                .and_then(|own| self.bus_entry(&own.0, own.1)),
            Resource::Rules(topic, name) => self
                .feed(namespace.list_rules(topic, name)?, |own| self.rule_entry(topic, name, own)),
            Resource::Rule(topic, name, rule) => {
                self.rule_entry(topic, name, &namespace.get_rule(topic, name, rule)?)
            }
            Resource::ConsumerGroups(hub) => {
                self.feed(namespace.list_consumer_groups(hub)?, |own| self.group_entry(hub, own))
            }
            Resource::ConsumerGroup(hub, name) => self.group_entry(hub, name),
        }
    }

    fn put(&self, resource: Resource<'_>) -> Result<Element, Failure> {
        let entry = Element::parse(&self.body)?;
        let description = entry.child("content").and_then(|own| own.children.first());
        let description = description.ok_or_else(|| {
            error!(Argument, "the body must be an Atom entry with a description in its content")
        })?;
        match (resource, description.name.as_str()) {
            (Resource::Entity(name), "QueueDescription") => self.put_queue(name, description),
            (Resource::Entity(name), "TopicDescription") => self.put_topic(name, description),
            (Resource::Entity(name), "EventHubDescription") => Ok(self.put_hub(name, description)?),
            (Resource::Subscription(topic, name), "SubscriptionDescription") => {
                self.put_subscription(topic, name, description)
            }
            (Resource::Rule(topic, name, rule), "RuleDescription") => {
                Ok(self.put_rule(topic, name, rule, description)?)
            }
            (Resource::ConsumerGroup(hub, name), "ConsumerGroupDescription") => {
                Ok(self.put_group(hub, name, description)?)
            }
            (_, "ConsumerGroupDescription") => {
                Err(crate::name::not_found(self.path.split('/').next().unwrap_or_default()).into())
            }
            (_, other) => Err(error!(
                Argument,
                "a {} cannot be put at '{}'",
                excerpt(other),
                excerpt(&self.path)
            )
            .into()),
        }
    }

    fn delete(&self, resource: Resource<'_>) -> Result<()> {
        let namespace = self.namespace();
        match resource {
            Resource::Entity(name) if namespace.hub(name).is_ok() => namespace.delete_hub(name),
            Resource::Entity(name) if self.is_topic(name) => namespace.delete_topic(name),
            Resource::Entity(name) => namespace.delete_queue(name),
            Resource::Subscription(topic, name) => namespace.delete_subscription(topic, name),
            Resource::Rule(topic, name, rule) => namespace.delete_rule(topic, name, rule),
            Resource::ConsumerGroup(hub, name) => namespace.delete_consumer_group(hub, name),
            _ => Err(error!(
                Argument,
                "'{}' is not an entity, and cannot be deleted",
                excerpt(&self.path)
            )),
        }
    }

    fn is_topic(&self, name: &str) -> bool {
        self.namespace().config_of(name).is_ok_and(|own| own.is_topic())
    }
}
