//! When a link ends. It lasts only as long as its right, its entity and its session's lock, so that
//! the client opens another and does not go on with one that can do nothing.

use super::machine::{LinkId, Ticket};
use super::outcome::{Outcome, rejected};
use super::peer::{Link, LinkKind, Peer};
use super::refusal::{
    CONNECTION_FORCED, DETACH_FORCED, MESSAGE_LOCK_LOST, NOT_FOUND, Refusal, SESSION_LOCK_LOST,
};
use crate::error::ErrorKind;

impl Peer {
    /// Wakes the connection after each management call, so that its links are checked at once.
    pub(super) fn watch_changes(&mut self) {
        let namespace = self.endpoint.namespace.clone();
        let seen = namespace.changes();
        let changed = async move { namespace.changed(seen).await };
        self.spawn(changed, |peer, ()| peer.watch_changes());
    }

    pub(super) fn check_links(&mut self) {
        let changes = self.endpoint.namespace.changes();
        if std::mem::replace(&mut self.changes_seen, changes) != changes {
            self.permissions.forget_revoked(&self.endpoint);
        }
        let refusal_of = |(id, link)| Some((id, self.check(link).err()?));
        let refused: Vec<_> =
            self.links.iter().map(|(id, link)| (*id, link)).filter_map(refusal_of).collect();
        for (id, refusal) in refused {
            self.end_link(id, refusal);
        }
    }

    fn check(&self, link: &Link) -> Result<(), Refusal> {
        link.check_right(&self.permissions)?;
        match &link.end {
            LinkKind::Unanswered | LinkKind::Replies(_) => Ok(()),
            // A node finds its entity anew for each request, so only its limit can go stale.
            LinkKind::Requests => {
                self.request_limit(&link.path).map_or(Ok(()), |limit| link.check_limit(limit))
            }
            LinkKind::Sender(sender) => link.check_limit(sender.check_link()?),
            LinkKind::BusReceiver(source) => match source.receiver().check_link() {
                // The job that is waiting tells of this itself, as late as clients expect.
                Err(error) if link.is_waiting && error.kind() == ErrorKind::SessionLockLost => {
                    Ok(())
                }
                checked => Ok(checked?),
            },
            LinkKind::Publisher(publisher) => Ok(publisher.check_link()?),
            LinkKind::HubReader(reader) => Ok(reader.check_link()?),
        }
    }

    /// Ends a link whose token has expired. It is cheap enough for every message.
    pub(super) fn check_right(&mut self, id: LinkId) -> Result<(), Refusal> {
        let Some(link) = self.links.get(&id) else { return Ok(()) };
        link.check_right(&self.permissions)
            .inspect_err(|refusal| self.connection.detach(id, refusal))
    }

    pub(super) fn end_link(&mut self, id: LinkId, mut refusal: Refusal) {
        // The name may be another entity's by the client's next call, and clients retry only this
        // condition. A receive that is waiting now is told the cause.
        let is_idle = self.links.get(&id).is_some_and(Link::is_open_and_idle);
        if is_idle && refusal.condition == NOT_FOUND {
            refusal.condition = DETACH_FORCED;
        }
        if self.ends_connection(id, &refusal) {
            self.connection.close(Some(Refusal { condition: CONNECTION_FORCED, ..refusal }));
        } else {
            self.connection.detach(id, &refusal);
        }
    }

    fn ends_connection(&self, id: LinkId, refusal: &Refusal) -> bool {
        let is_publisher =
            self.links.get(&id).is_some_and(|link| matches!(link.end, LinkKind::Publisher(_)));
        is_publisher
            && refusal.condition == DETACH_FORCED
            && !self.connection.dialect.reopens_links()
    }

    /// Tells the client what became of its message or settlement. Some refusals also end the link.
    pub(super) fn answer(&mut self, ticket: Ticket, outcome: Outcome, result: Result<(), Refusal>) {
        let Err(refusal) = result else { return self.connection.answer(ticket, outcome.echo()) };
        let rejection = rejected(&refusal);
        let Some(id) = ticket.link.filter(|_| self.is_fatal(&ticket, &refusal)) else {
            return self.connection.answer(ticket, rejection);
        };
        let is_answered = self.connection.dialect.takes_answers_from_ending_links()
            && !self.ends_connection(id, &refusal);
        if !is_answered {
            self.end_link(id, refusal.clone());
        }
        self.connection.answer(ticket, rejection);
        self.end_link(id, refusal);
    }

    fn is_fatal(&self, ticket: &Ticket, refusal: &Refusal) -> bool {
        let has_lost_session = || {
            let end = ticket.link.and_then(|id| self.links.get(&id)).map(|link| &link.end);
            matches!(end, Some(LinkKind::BusReceiver(source)) if source.receiver().check_link().is_err())
        };
        match refusal.condition {
            // The end of its link is the only way to tell its sender.
            _ if ticket.is_presettled_arrival() => true,
            DETACH_FORCED => true,
            MESSAGE_LOCK_LOST => false,
            SESSION_LOCK_LOST if has_lost_session() => true,
            _ => ticket.is_settlement() && !self.connection.dialect.retries_refused_settlements(),
        }
    }
}

impl Link {
    fn is_open_and_idle(&self) -> bool {
        match self.end {
            LinkKind::Sender(_) | LinkKind::Publisher(_) => true,
            LinkKind::BusReceiver(_) | LinkKind::HubReader(_) => !self.is_waiting,
            LinkKind::Unanswered | LinkKind::Requests | LinkKind::Replies(_) => false,
        }
    }

    /// The client refuses by itself whatever is above the limit that it was told.
    fn check_limit(&self, limit: usize) -> Result<(), Refusal> {
        if self.max_message_bytes.is_none_or(|told| told >= limit) {
            return Ok(());
        }
        Err(Refusal::new(DETACH_FORCED, 503, "the entity takes larger messages now; attach again"))
    }
}
