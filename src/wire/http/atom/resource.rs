//! What a path of the admin API stands for.

use crate::namespace::Namespace;

/// What the router can tell of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wire::http) enum AtomRoute {
    NamespaceInfo,
    Queues,
    Topics,
    Hubs,
    Backups,
    /// Any other path. It starts with the name of an entity.
    Named,
}

pub(in crate::wire::http) const ROUTES: [(&str, AtomRoute); 5] = [
    ("/$namespaceinfo", AtomRoute::NamespaceInfo),
    ("/$resources/queues", AtomRoute::Queues),
    ("/$resources/topics", AtomRoute::Topics),
    ("/$resources/eventhubs", AtomRoute::Hubs),
    ("/$resources/backups", AtomRoute::Backups),
];

#[derive(Clone, Copy)]
pub(super) enum Resource<'a> {
    NamespaceInfo,
    Queues,
    Topics,
    Hubs,
    Backups,
    /// A queue, topic or hub.
    Entity {
        name: &'a str,
    },
    Subscriptions {
        topic: &'a str,
    },
    Subscription {
        topic: &'a str,
        name: &'a str,
    },
    Rules {
        topic: &'a str,
        subscription: &'a str,
    },
    Rule {
        topic: &'a str,
        subscription: &'a str,
        name: &'a str,
    },
    ConsumerGroups {
        hub: &'a str,
    },
    ConsumerGroup {
        hub: &'a str,
        name: &'a str,
    },
}

impl<'a> Resource<'a> {
    pub(super) fn at(route: AtomRoute, path: &'a str, namespace: &Namespace) -> Resource<'a> {
        match route {
            AtomRoute::NamespaceInfo => Resource::NamespaceInfo,
            AtomRoute::Queues => Resource::Queues,
            AtomRoute::Topics => Resource::Topics,
            AtomRoute::Hubs => Resource::Hubs,
            AtomRoute::Backups => Resource::Backups,
            AtomRoute::Named => Resource::named(path, namespace),
        }
    }

    /// A queue's or topic's name may have slashes, so the path is read from its end, which a
    /// router cannot do. Such a name may even hold `ConsumerGroups`, so that word counts only
    /// after the name of a hub.
    fn named(path: &'a str, namespace: &Namespace) -> Resource<'a> {
        let is_hub = |name| namespace.get_hub(name).is_ok();
        if let Some((owner, name)) = split_member(path, "Rules")
            && let Some((topic, subscription)) = split_member(owner, "Subscriptions")
        {
            Resource::Rule { topic, subscription, name }
        } else if let Some(owner) = strip_list(path, "Rules")
            && let Some((topic, subscription)) = split_member(owner, "Subscriptions")
        {
            Resource::Rules { topic, subscription }
        } else if let Some((topic, name)) = split_member(path, "Subscriptions") {
            Resource::Subscription { topic, name }
        } else if let Some((hub, name)) = split_member(path, "ConsumerGroups")
            && is_hub(hub)
        {
            Resource::ConsumerGroup { hub, name }
        } else if let Some(topic) = strip_list(path, "Subscriptions") {
            Resource::Subscriptions { topic }
        } else if let Some(hub) = strip_list(path, "ConsumerGroups")
            && is_hub(hub)
        {
            Resource::ConsumerGroups { hub }
        } else {
            Resource::Entity { name: path }
        }
    }

    /// The queue, topic or hub that it belongs to. Empty if it belongs to the namespace.
    pub(super) fn entity(self) -> &'a str {
        match self {
            Resource::NamespaceInfo
            | Resource::Queues
            | Resource::Topics
            | Resource::Hubs
            | Resource::Backups => "",
            Resource::Entity { name } => name,
            Resource::Subscriptions { topic }
            | Resource::Subscription { topic, .. }
            | Resource::Rules { topic, .. }
            | Resource::Rule { topic, .. } => topic,
            Resource::ConsumerGroups { hub } | Resource::ConsumerGroup { hub, .. } => hub,
        }
    }
}

/// For a path that is `owner/list`, with the list's word in any case: the owner.
fn strip_list<'a>(path: &'a str, list: &str) -> Option<&'a str> {
    let (owner, last) = path.rsplit_once('/')?;
    last.eq_ignore_ascii_case(list).then_some(owner)
}

/// For a path that is `owner/list/name`: the owner and the name.
fn split_member<'a>(path: &'a str, list: &str) -> Option<(&'a str, &'a str)> {
    let (list_path, name) = path.rsplit_once('/')?;
    Some((strip_list(list_path, list)?, name))
}
