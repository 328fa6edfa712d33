//! The types of resource that hearthbus has, and how one resource is named.

use crate::bus::Kind;
use crate::topology::section::Service;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ResourceType {
    BusNamespace,
    Queue,
    Topic,
    Subscription,
    Rule,
    HubNamespace,
    Hub,
    ConsumerGroup,
}

impl ResourceType {
    pub(crate) const ALL: [ResourceType; 8] = {
        use ResourceType::*;
        [BusNamespace, Queue, Topic, Subscription, Rule, HubNamespace, Hub, ConsumerGroup]
    };

    pub(crate) fn named(name: &str) -> Option<ResourceType> {
        let name = name.trim_end_matches('/');
        ResourceType::ALL.into_iter().find(|candidate| candidate.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn of(kind: Kind) -> ResourceType {
        match kind {
            Kind::Queue => ResourceType::Queue,
            Kind::Topic => ResourceType::Topic,
            Kind::Subscription => ResourceType::Subscription,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            ResourceType::BusNamespace => "Microsoft.ServiceBus/namespaces",
            ResourceType::Queue => "Microsoft.ServiceBus/namespaces/queues",
            ResourceType::Topic => "Microsoft.ServiceBus/namespaces/topics",
            ResourceType::Subscription => "Microsoft.ServiceBus/namespaces/topics/subscriptions",
            ResourceType::Rule => "Microsoft.ServiceBus/namespaces/topics/subscriptions/rules",
            ResourceType::HubNamespace => "Microsoft.EventHub/namespaces",
            ResourceType::Hub => "Microsoft.EventHub/namespaces/eventhubs",
            ResourceType::ConsumerGroup => "Microsoft.EventHub/namespaces/eventhubs/consumergroups",
        }
    }

    /// The parts of its name after the provider. A resource has a name for each.
    pub(crate) fn levels(self) -> impl Iterator<Item = &'static str> {
        self.name().split('/').skip(1)
    }

    pub(crate) fn parent(self) -> Option<ResourceType> {
        ResourceType::named(self.name().rsplit_once('/')?.0)
    }

    pub(crate) fn service(self) -> Service {
        use ResourceType::*;
        match self {
            BusNamespace | Queue | Topic | Subscription | Rule => Service::ServiceBus,
            HubNamespace | Hub | ConsumerGroup => Service::EventHubs,
        }
    }
}

/// A resource's type, and its names from the namespace's down to its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ResourcePath {
    pub(crate) resource_type: ResourceType,
    /// These are the entities' own names, with their slashes.
    pub(crate) names: Vec<String>,
}

impl ResourcePath {
    /// Takes the names as Resource Manager writes them, with `~` for a slash. Gives `None` unless
    /// there is one for each level.
    pub(crate) fn new<'a>(
        resource_type: ResourceType,
        written_names: impl IntoIterator<Item = &'a str>,
    ) -> Option<ResourcePath> {
        let levels = resource_type.levels().count();
        let names = written_names.into_iter().take(levels + 1).map(own_name);
        let names: Vec<String> = names.collect();
        (names.len() == levels).then_some(ResourcePath { resource_type, names })
    }

    pub(crate) fn namespace(service: Service, name: &str) -> ResourcePath {
        let resource_type = match service {
            Service::ServiceBus => ResourceType::BusNamespace,
            Service::EventHubs => ResourceType::HubNamespace,
        };
        ResourcePath { resource_type, names: vec![name.to_owned()] }
    }

    pub(crate) fn child(&self, resource_type: ResourceType, name: &str) -> ResourcePath {
        debug_assert_eq!(resource_type.parent(), Some(self.resource_type));
        let names = self.names.iter().cloned().chain([name.to_owned()]).collect();
        ResourcePath { resource_type, names }
    }

    pub(crate) fn parent(&self) -> Option<ResourcePath> {
        let (_own_name, names) = self.names.split_last()?;
        Some(ResourcePath { resource_type: self.resource_type.parent()?, names: names.to_vec() })
    }

    pub(crate) fn name(&self) -> &str {
        self.names.last().expect("every type has a level")
    }

    /// Its names as Resource Manager writes them.
    pub(crate) fn written_names(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| name.replace('/', "~"))
    }

    /// Its id within the resource group that has the id `group_id`.
    #[cfg(feature = "amqp")]
    pub(crate) fn id(&self, group_id: &str) -> String {
        let provider = self.resource_type.name().split('/').next().unwrap_or_default();
        let mut id = format!("{group_id}/providers/{provider}");
        for (level, name) in self.resource_type.levels().zip(self.written_names()) {
            id += &format!("/{level}/{name}");
        }
        id
    }
}

/// An entity's name with its slashes, from the way that Resource Manager writes it.
pub(super) fn own_name(written: &str) -> String {
    written.replace('~', "/")
}
