//! Answering a client's attach: finding what its address leads to, and checking its right.

use fe2o3_amqp_types::definitions::Role;
use fe2o3_amqp_types::messaging::TargetArchetype;
use fe2o3_amqp_types::performatives::Attach;

use super::{AmqpPeer, LinkKind, PeerLink};
use crate::name::path_of_address;
use crate::wire::amqp::address::{Destination, Product, bus_target, is_node};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{LinkId, LinkTerms};
use crate::wire::auth::key::Right;

/// The limit on a link's name and on each address that is kept with it.
const MAX_NAME_BYTES: usize = 2048;

impl AmqpPeer {
    /// Accepts a link, or starts the job that will. The link is to be refused if this fails.
    pub(super) fn open_link(&mut self, id: LinkId, attach: &Attach) -> Result<(), AmqpError> {
        let target = match attach.target.as_deref() {
            Some(TargetArchetype::Target(target)) => target.address.as_deref(),
            Some(TargetArchetype::Coordinator(_)) if attach.role == Role::Sender => {
                // Each step of a transaction needs the right of its own link.
                self.links.insert(id, PeerLink::new("", bus_target(""), None));
                self.open_coordinator(id);
                return Ok(());
            }
            _ => None,
        };
        let address = match attach.role {
            Role::Sender => target,
            Role::Receiver => attach.source.as_ref().and_then(|source| source.address.as_deref()),
        };
        let address =
            address.ok_or_else(|| AmqpError::unsupported("a link must have an address"))?;
        let path = path_of_address(address);
        let names = [attach.name.as_str(), path, target.unwrap_or_default()];
        if names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(AmqpError::over_limit("bytes in a link's name or address", MAX_NAME_BYTES));
        }

        let destination = Destination::of(path, self.namespace());
        let right = match attach.role {
            _ if is_node(path) => None,
            Role::Sender => Some(Right::Send),
            Role::Receiver => Some(Right::Listen),
        };
        let link = PeerLink::new(&attach.name, destination.target, right);
        link.check_right(&self.permissions)?;
        self.links.insert(id, link);

        match (destination.product, &attach.role) {
            (_, Role::Sender) if is_node(path) => self.open_requests(id, path),
            (_, Role::Receiver) if is_node(path) => self.open_replies(id, path, target),
            (Product::Bus, Role::Sender) => self.open_bus_sender(id, path, attach),
            (Product::Bus, Role::Receiver) => self.open_bus_receiver(id, path, attach),
            (Product::Hub, Role::Sender) => self.open_hub_publisher(id, path, attach),
            (Product::Hub, Role::Receiver) => self.open_hub_reader(id, path, attach),
        }
    }

    /// Accepts a link, unless it has ended while a job prepared it.
    pub(crate) fn accept(&mut self, id: LinkId, kind: LinkKind, terms: LinkTerms) {
        if let Some(link) = self.links.get_mut(&id) {
            link.kind = kind;
            link.max_message_bytes = terms.max_message_bytes();
        }
        self.connection.accept(id, terms);
    }
}
