//! When a link ends. It lasts only as long as its right, its entity and its session's lock, so that
//! the client opens another and does not go on with one that can do nothing.

use super::{AmqpPeer, LinkKind, PeerLink};
use crate::error::ErrorKind;
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{AnswerTicket, LinkId};
use crate::wire::amqp::outcome::DeliveryOutcome;

impl AmqpPeer {
    /// Wakes the connection after each management call, so that its links are checked at once.
    pub(super) fn watch_changes(&mut self) {
        let namespace = self.namespace().clone();
        let seen = namespace.changes();
        let changed = async move { namespace.changed(seen).await };
        self.spawn(changed, |peer, ()| peer.watch_changes());
    }

    /// Ends every link that may not go on.
    pub(crate) fn check_links(&mut self) {
        let changes = self.namespace().changes();
        if self.changes_seen != changes {
            self.changes_seen = changes;
            self.permissions.forget_revoked(&self.endpoint);
        }
        let mut failures = Vec::new();
        for (id, link) in &self.links {
            if let Err(error) = self.check_link(link) {
                failures.push((*id, error));
            }
        }
        for (id, error) in failures {
            self.end_link(id, error);
        }
    }

    fn check_link(&self, link: &PeerLink) -> Result<(), AmqpError> {
        link.check_right(&self.permissions)?;
        match &link.kind {
            LinkKind::Unanswered | LinkKind::Replies { .. } | LinkKind::Coordinator => {}
            LinkKind::Requests => {
                // A node finds its entity anew for each request, so only its limit can go stale.
                if let Ok(limit) = self.max_request_bytes(&link.path) {
                    link.check_told_limit(limit)?;
                }
            }
            LinkKind::BusSender(bus) => link.check_told_limit(bus.sender.check_link()?)?,
            LinkKind::BusReceiver(receiver) => match receiver.check_link() {
                // The job that is waiting tells of this itself, as late as clients expect.
                Err(error) if link.is_waiting && error.kind() == ErrorKind::SessionLockLost => {}
                checked => checked?,
            },
            LinkKind::HubPublisher(publisher) => publisher.check_link()?,
            LinkKind::HubReader(reader) => reader.check_link()?,
        }
        Ok(())
    }

    /// Ends a link whose token has expired, and then fails. It is cheap enough for every message.
    pub(crate) fn enforce_right(&mut self, id: LinkId) -> Result<(), AmqpError> {
        if let Some(link) = self.links.get(&id)
            && let Err(error) = link.check_right(&self.permissions)
        {
            self.connection.detach(id, &error);
            return Err(error);
        }
        Ok(())
    }

    /// Ends a link in the way that makes its client open another.
    pub(super) fn end_link(&mut self, id: LinkId, mut error: AmqpError) {
        // The name may be another entity's by the client's next call, and clients retry only a forced
        // detach. A receive that is waiting now is told the cause.
        let is_idle = self.links.get(&id).is_some_and(PeerLink::is_idle_on_entity);
        if is_idle && error.condition == ErrorCondition::NotFound {
            error.condition = ErrorCondition::DetachForced;
        }
        if self.must_end_connection(id, &error) {
            error.condition = ErrorCondition::ConnectionForced;
            self.connection.fail(error);
        } else {
            self.connection.detach(id, &error);
        }
    }

    /// Whether the client would retry only if its whole connection ended, and not just this link.
    fn must_end_connection(&self, id: LinkId, error: &AmqpError) -> bool {
        matches!(self.kind_of(id), Some(LinkKind::HubPublisher(_)))
            && error.condition == ErrorCondition::DetachForced
            && !self.connection.dialect().reopens_links()
    }

    /// Tells the client what became of its message or settlement. Some errors also end the link.
    pub(crate) fn answer(
        &mut self,
        ticket: AnswerTicket,
        outcome: DeliveryOutcome,
        result: Result<(), AmqpError>,
    ) {
        let Err(error) = result else {
            self.connection.confirm(ticket, outcome.confirmation());
            return;
        };
        self.doom_if_unheard(&ticket, &error);
        match ticket.link() {
            Some(id) if self.ends_link(id, &ticket, &error) => {
                self.reject_and_end_link(id, ticket, error);
            }
            _ => self.connection.reject(ticket, &error),
        }
    }

    /// Whether an error in answer to a message or a settlement also ends its link.
    fn ends_link(&self, id: LinkId, ticket: &AnswerTicket, error: &AmqpError) -> bool {
        // The end of its link is the only way to tell a sender that does not wait for answers.
        if ticket.is_presettled_delivery() {
            return true;
        }
        match error.condition {
            ErrorCondition::DetachForced => true,
            ErrorCondition::MessageLockLost => false,
            ErrorCondition::SessionLockLost if self.has_lost_session(id) => true,
            _ => ticket.is_settlement() && !self.connection.dialect().retries_refused_settlements(),
        }
    }

    fn has_lost_session(&self, id: LinkId) -> bool {
        match self.kind_of(id) {
            Some(LinkKind::BusReceiver(receiver)) => receiver.check_link().is_err(),
            _ => false,
        }
    }

    fn reject_and_end_link(&mut self, id: LinkId, ticket: AnswerTicket, error: AmqpError) {
        let hears_rejection = self.connection.dialect().takes_answers_from_ending_links()
            && !self.must_end_connection(id, &error);
        if !hears_rejection {
            // Once the link has ended, answering its ticket writes nothing.
            self.end_link(id, error.clone());
        }
        self.connection.reject(ticket, &error);
        self.end_link(id, error);
    }

    fn kind_of(&self, id: LinkId) -> Option<&LinkKind> {
        self.links.get(&id).map(|link| &link.kind)
    }
}
