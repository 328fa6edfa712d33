//! What a peer knows about one of its links.

use futures_util::future::AbortHandle;

use crate::wire::amqp::address::bus_target;
use crate::wire::amqp::bus::{BusReceiver, BusSender};
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::hub::{HubPublisher, HubReader};
use crate::wire::auth::access::{AccessTarget, Permissions};
use crate::wire::auth::key::Right;

pub(crate) struct PeerLink {
    pub(crate) name: String,
    pub(crate) path: String,
    /// The queue, topic or hub that the path led to.
    pub(super) entity: String,
    pub(crate) kind: LinkKind,
    /// The right that the link needs for as long as it lasts. A node checks each request instead.
    pub(super) right: Option<Right>,
    /// The one job that fetches for the link, or that must end before the link is accepted.
    pub(super) job: Option<AbortHandle>,
    /// Whether that job ends only when there is something to deliver.
    pub(super) is_waiting: bool,
    /// The limit that the client was told, on a link that it sends on.
    pub(super) max_message_bytes: Option<usize>,
}

/// What a link leads to.
pub(crate) enum LinkKind {
    /// The link has not been accepted.
    Unanswered,
    /// The client sends requests to a node.
    Requests,
    /// The client receives a node's replies. Its requests may name this link by `address`.
    Replies {
        address: Option<String>,
    },
    /// The client declares and discharges transactions.
    Coordinator,
    BusSender(BusSender),
    BusReceiver(BusReceiver),
    HubPublisher(HubPublisher),
    HubReader(HubReader),
}

impl PeerLink {
    /// A link that has yet to be accepted.
    pub(super) fn new(name: &str, target: AccessTarget<'_>, right: Option<Right>) -> PeerLink {
        PeerLink {
            name: name.to_owned(),
            path: target.path.to_owned(),
            entity: target.entity.to_owned(),
            kind: LinkKind::Unanswered,
            right,
            job: None,
            is_waiting: false,
            max_message_bytes: None,
        }
    }

    pub(super) fn check_right(&self, permissions: &Permissions) -> Result<(), AmqpError> {
        if let Some(right) = self.right {
            permissions.check(AccessTarget { path: &self.path, entity: &self.entity }, &[right])?;
        }
        if let LinkKind::BusSender(BusSender { sender, via: Some(_) }) = &self.kind {
            permissions.check(bus_target(sender.entity_path()), &[Right::Send])?;
        }
        Ok(())
    }

    /// Fails if the client was told a lower limit than the present one, because the client refuses by
    /// itself whatever is above the limit that it was told.
    pub(super) fn check_told_limit(&self, limit: usize) -> Result<(), AmqpError> {
        if self.max_message_bytes.is_some_and(|told| told < limit) {
            return Err(AmqpError::new(
                ErrorCondition::DetachForced,
                "the entity takes larger messages now; attach again",
            ));
        }
        Ok(())
    }

    /// Whether the link is attached to an entity, and no receive is waiting on it.
    pub(super) fn is_idle_on_entity(&self) -> bool {
        match self.kind {
            LinkKind::BusSender(_) | LinkKind::HubPublisher(_) => true,
            LinkKind::BusReceiver(_) | LinkKind::HubReader(_) => !self.is_waiting,
            LinkKind::Unanswered
            | LinkKind::Requests
            | LinkKind::Replies { .. }
            | LinkKind::Coordinator => false,
        }
    }
}
