//! What the path in a link's address, or in a token's audience, leads to.
//!
//! A path names an entity or a node. A node answers requests: `$cbs` and `$management` belong to the
//! namespace, and `<entity>/$management` belongs to an entity.

use crate::bus::endpoint::Address;
use crate::error::Result;
use crate::namespace::Namespace;
use crate::wire::auth::access::AccessTarget;

/// The fixed words in `<hub>/ConsumerGroups/<group>/Partitions/<id>` and `<hub>/Partitions/<id>`.
pub(super) const CONSUMER_GROUPS: &str = "ConsumerGroups";
pub(super) const PARTITIONS: &str = "Partitions";

pub(super) const MANAGEMENT_NODE: &str = "$management";
const TOKEN_NODE: &str = "$cbs";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Product {
    Bus,
    Hub,
}

/// Which product serves a path, and what a client must have the right to reach.
#[derive(Clone, Copy, Debug)]
pub(super) struct Destination<'a> {
    pub(super) product: Product,
    pub(super) target: AccessTarget<'a>,
}

impl<'a> Destination<'a> {
    pub(super) fn of(path: &'a str, namespace: &Namespace) -> Destination<'a> {
        let entity_path = without_node(path);
        let segments: Vec<&str> = entity_path.split('/').collect();
        let hub = segments[0];
        let looks_like_partition = match segments[..] {
            [_, word, _] => word.eq_ignore_ascii_case(PARTITIONS),
            [_, word, _, _, _] => word.eq_ignore_ascii_case(CONSUMER_GROUPS),
            _ => false,
        };
        let may_be_hub = looks_like_partition || namespace.get_hub(hub).is_ok();
        // A queue may be named like a hub's partition, and then the path is the queue's.
        if may_be_hub && namespace.entity_facts(entity_path).is_err() {
            Destination { product: Product::Hub, target: AccessTarget { path, entity: hub } }
        } else {
            Destination { product: Product::Bus, target: bus_target(path) }
        }
    }

    /// For a hub, its groups and partitions are not looked at.
    pub(super) fn check_exists(&self, namespace: &Namespace) -> Result<()> {
        match self.product {
            Product::Bus => namespace.entity_facts(without_node(self.target.path)).map(drop),
            Product::Hub => namespace.get_hub(self.target.entity).map(drop),
        }
    }
}

/// The target of a path that will be served as that of a queue, topic or subscription, or of its node.
pub(super) fn bus_target(path: &str) -> AccessTarget<'_> {
    AccessTarget { path, entity: Address::parse(without_node(path)).entity }
}

pub(super) fn is_node(path: &str) -> bool {
    owner_of_node(path).is_some()
}

/// For a node's path, the path of the entity that the node belongs to, which is empty for the
/// namespace's own nodes. Any other path is left as it is.
pub(super) fn without_node(path: &str) -> &str {
    owner_of_node(path).unwrap_or(path)
}

fn owner_of_node(path: &str) -> Option<&str> {
    let (owner, last_segment) = path.rsplit_once('/').unwrap_or(("", path));
    let is_node =
        last_segment.eq_ignore_ascii_case(MANAGEMENT_NODE) || path.eq_ignore_ascii_case(TOKEN_NODE);
    is_node.then_some(owner)
}
