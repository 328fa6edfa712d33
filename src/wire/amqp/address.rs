//! What the path in a link's address, or in a token's audience, leads to.

use crate::bus::Address;
use crate::error::Result;
use crate::namespace::Namespace;
use crate::wire::auth::access::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Product {
    Bus,
    Hub,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Destination<'a> {
    pub(super) product: Product,
    pub(super) target: Target<'a>,
}

impl<'a> Destination<'a> {
    /// A queue may be named like a hub's partition, and then the path is the queue's.
    pub(super) fn of(path: &'a str, namespace: &Namespace) -> Destination<'a> {
        let place = owner_of_node(path).unwrap_or(path);
        let parts: Vec<&str> = place.split('/').collect();
        let is_like_a_hubs = match parts[..] {
            [_, word, _] => is_word(word, "Partitions"),
            [_, word, _, _, _] => is_word(word, "ConsumerGroups"),
            _ => false,
        };
        let may_be_hub = is_like_a_hubs || namespace.hub(parts[0]).is_ok();
        if may_be_hub && namespace.config_of(place).is_err() {
            Destination { product: Product::Hub, target: Target { path, entity: parts[0] } }
        } else {
            Destination { product: Product::Bus, target: bus_target(path) }
        }
    }

    /// For a hub, its groups and partitions are not looked at.
    pub(super) fn check_exists(&self, namespace: &Namespace) -> Result<()> {
        let Target { path, entity } = self.target;
        match self.product {
            Product::Bus => namespace.config_of(owner_of_node(path).unwrap_or(path)).map(drop),
            Product::Hub => namespace.hub(entity).map(drop),
        }
    }
}

/// For a path that will be served as a queue's, topic's or subscription's, or as its node's.
pub(super) fn bus_target(path: &str) -> Target<'_> {
    Target { path, entity: Address::parse(owner_of_node(path).unwrap_or(path)).entity }
}

/// What a node belongs to, if the path is a node's. That is empty for the namespace's own nodes.
pub(super) fn owner_of_node(path: &str) -> Option<&str> {
    let (owner, last) = path.rsplit_once('/').unwrap_or(("", path));
    (is_word(last, "$management") || is_word(path, "$cbs")).then_some(owner)
}

pub(super) fn is_word(part: &str, word: &str) -> bool {
    part.eq_ignore_ascii_case(word)
}
