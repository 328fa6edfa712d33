//! Which call a method stands for, on each kind of resource.

use hyper::{Method, StatusCode};

use super::resource::Resource;
use super::xml::Element;
use super::{Answer, AtomRequest};
use crate::bus::endpoint::Kind;
use crate::error::{Result, error, excerpt};
use crate::name::not_found;
use crate::wire::auth::access::AccessTarget;
use crate::wire::auth::key::Right;
use crate::wire::http::failure::Failure;

impl AtomRequest {
    /// Makes the call, which may wait for the disk.
    pub(super) fn answer(&self) -> Result<Answer, Failure> {
        let path = &self.head.path;
        let resource = Resource::at(self.route, path, self.namespace());
        // The path may have come to mean another entity while the body was arriving.
        self.permissions
            .check(AccessTarget { path, entity: resource.entity() }, &[Right::Manage])?;
        match *self.head.method() {
            Method::GET => {
                Ok(Answer { status: StatusCode::OK, document: Some(self.get(resource)?) })
            }
            Method::PUT => {
                let status = if self.is_update() { StatusCode::OK } else { StatusCode::CREATED };
                Ok(Answer { status, document: Some(self.put(resource)?) })
            }
            #[cfg(feature = "durable")]
            Method::POST if matches!(resource, Resource::Backups) => {
                Ok(Answer { status: StatusCode::CREATED, document: Some(self.back_up()?) })
            }
            Method::DELETE => {
                self.delete(resource)?;
                Ok(Answer { status: StatusCode::OK, document: None })
            }
            _ => {
                let text =
                    "the admin API has GET, PUT and DELETE. Messages are sent to ENTITY/messages";
                Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, text))
            }
        }
    }

    fn get(&self, resource: Resource<'_>) -> Result<Element> {
        let namespace = self.namespace();
        match resource {
            Resource::NamespaceInfo => Ok(self.namespace_entry()),
            Resource::Queues => self.feed(namespace.list_queues()?, |queue| self.bus_entry(queue)),
            Resource::Topics => self.feed(namespace.list_topics()?, |topic| self.bus_entry(topic)),
            Resource::Hubs => self.feed(namespace.list_hubs()?, |hub| self.hub_entry(&hub)),
            Resource::Backups => Err(error!(Argument, "backups are not listed; a POST makes one")),
            Resource::Entity { name } => self.get_entity(name),
            Resource::Subscriptions { topic } => {
                let subscriptions = namespace.list_subscriptions(topic)?;
                self.feed(subscriptions, |subscription| self.bus_entry(subscription))
            }
            Resource::Subscription { topic, name } => {
                self.bus_entry(namespace.get_subscription(topic, name)?)
            }
            Resource::Rules { topic, subscription } => {
                let rules = namespace.list_rules(topic, subscription)?;
                self.feed(rules, |rule| self.rule_entry(topic, subscription, &rule))
            }
            Resource::Rule { topic, subscription, name } => {
                let rule = namespace.get_rule(topic, subscription, name)?;
                self.rule_entry(topic, subscription, &rule)
            }
            Resource::ConsumerGroups { hub } => {
                self.feed(namespace.list_consumer_groups(hub)?, |name| self.group_entry(hub, &name))
            }
            Resource::ConsumerGroup { hub, name } => self.group_entry(hub, name),
        }
    }

    /// A name that is nothing's is refused as a missing queue is.
    fn get_entity(&self, name: &str) -> Result<Element> {
        let namespace = self.namespace();
        if let Ok(hub) = namespace.get_hub(name) {
            self.hub_entry(&hub)
        } else if self.is_topic(name) {
            self.bus_entry(namespace.get_topic(name)?)
        } else {
            self.bus_entry(namespace.get_queue(name)?)
        }
    }

    fn put(&self, resource: Resource<'_>) -> Result<Element, Failure> {
        let entry = Element::parse(&self.body)?;
        let Some(description) = entry.children_of("content").first() else {
            let text = "the body must be an Atom entry with a description in its content";
            return Err(error!(Argument, "{text}").into());
        };
        let path = &self.head.path;
        match (resource, description.name.as_str()) {
            (Resource::Entity { name }, "QueueDescription") => self.put_queue(name, description),
            (Resource::Entity { name }, "TopicDescription") => self.put_topic(name, description),
            (Resource::Entity { name }, "EventHubDescription") => {
                Ok(self.put_hub(name, description)?)
            }
            (Resource::Subscription { topic, name }, "SubscriptionDescription") => {
                self.put_subscription(topic, name, description)
            }
            (Resource::Rule { topic, subscription, name }, "RuleDescription") => {
                Ok(self.put_rule(topic, subscription, name, description)?)
            }
            (Resource::ConsumerGroup { hub, name }, "ConsumerGroupDescription") => {
                Ok(self.put_group(hub, name, description)?)
            }
            // The path is taken for a group's only if its hub exists.
            (_, "ConsumerGroupDescription") => {
                let hub = path.split('/').next().unwrap_or_default();
                Err(not_found(hub).into())
            }
            (_, element) => {
                let text = format!("a {} cannot be put at '{}'", excerpt(element), excerpt(path));
                Err(error!(Argument, "{text}").into())
            }
        }
    }

    fn delete(&self, resource: Resource<'_>) -> Result<()> {
        let namespace = self.namespace();
        match resource {
            Resource::Entity { name } if self.is_hub(name) => namespace.delete_hub(name),
            Resource::Entity { name } if self.is_topic(name) => namespace.delete_topic(name),
            Resource::Entity { name } => namespace.delete_queue(name),
            Resource::Subscription { topic, name } => namespace.delete_subscription(topic, name),
            Resource::Rule { topic, subscription, name } => {
                namespace.delete_rule(topic, subscription, name)
            }
            Resource::ConsumerGroup { hub, name } => namespace.delete_consumer_group(hub, name),
            _ => Err(error!(
                Argument,
                "'{}' is not an entity, and cannot be deleted",
                excerpt(&self.head.path)
            )),
        }
    }

    fn is_hub(&self, name: &str) -> bool {
        self.namespace().get_hub(name).is_ok()
    }

    fn is_topic(&self, name: &str) -> bool {
        self.namespace().describe_any(name).is_ok_and(|entity| entity.kind() == Kind::Topic)
    }
}
