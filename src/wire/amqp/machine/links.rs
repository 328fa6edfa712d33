//! Attaching and detaching links.

use fe2o3_amqp_types::definitions::Role;
use fe2o3_amqp_types::performatives::{Attach, Detach};

use super::incoming::Receiving;
use super::outgoing::Sending;
use super::session::Session;
use super::transport::Transport;
use super::{Connection, ConnectionEvent, LinkTerms, frame};
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::codes::descriptor::DETACH;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::values::{described, list};

/// The most links that a connection may have, in all of its sessions.
pub(super) const MAX_LINKS: usize = 10_000;

/// Handles and channels are used again, and an id never is. A later link has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId {
    serial: u64,
    pub(super) channel: u16,
    pub(super) handle: u32,
}

impl LinkId {
    pub(crate) fn shares_session_with(self, other: LinkId) -> bool {
        self.channel == other.channel
    }
}

pub(super) struct Link<T> {
    pub(super) id: LinkId,
    /// The client's attach, until it is answered.
    unanswered_attach: Option<Box<Attach>>,
    pub(super) state: LinkState<T>,
}

/// What this side does on a link.
pub(super) enum LinkState<T> {
    Sending(Sending<T>),
    Receiving(Receiving),
    /// This side has detached, and the client has yet to.
    Detached,
}

/// How many deliveries a link's receiver lets its sender make.
#[derive(Clone, Copy, Default)]
pub(super) struct Credit {
    /// The deliveries so far. It wraps.
    pub(super) delivery_count: u32,
    pub(super) remaining: u32,
    /// The receiver wants only what is at hand, and then the credit used up.
    pub(super) is_draining: bool,
}

/// Why a link is detached.
pub(super) enum DetachCause<'a> {
    /// The client has detached. The answer says what it said about closing the link for good.
    Client {
        is_closed: bool,
    },
    Error(&'a AmqpError),
}

impl<T> Link<T> {
    pub(super) fn is_answered(&self) -> bool {
        self.unanswered_attach.is_none()
    }

    pub(super) fn is_detached(&self) -> bool {
        matches!(self.state, LinkState::Detached)
    }

    pub(super) fn credit_if_attached(&self) -> Option<Credit> {
        match &self.state {
            LinkState::Sending(sending) if self.is_answered() => Some(sending.credit()),
            LinkState::Receiving(receiving) if self.is_answered() => Some(receiving.credit()),
            _ => None,
        }
    }

    /// Lets go of all that the link holds, and reports its end once.
    pub(super) fn stop(&mut self, transport: &mut Transport<T>) {
        match std::mem::replace(&mut self.state, LinkState::Detached) {
            LinkState::Sending(sending) => sending.give_back_all(transport),
            LinkState::Receiving(receiving) => transport.partial_bytes -= receiving.partial_bytes(),
            LinkState::Detached => return,
        }
        transport.report(ConnectionEvent::Detached(self.id));
    }

    /// Begins the answer to the client's attach, if that is still to be sent. The addresses go back
    /// as they came.
    fn take_answer(&mut self) -> Option<Attach> {
        let request = self.unanswered_attach.take()?;
        let is_sending = request.role == Role::Receiver;
        Some(Attach {
            role: if is_sending { Role::Sender } else { Role::Receiver },
            unsettled: None,
            max_message_size: None,
            incomplete_unsettled: false,
            initial_delivery_count: is_sending.then_some(0),
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
            ..*request
        })
    }
}

impl<T: Clone> Session<T> {
    pub(super) fn on_attach(
        &mut self,
        attach: Box<Attach>,
        transport: &mut Transport<T>,
    ) -> Result<(), AmqpError> {
        let handle = attach.handle.0;
        if self.links.contains_key(&handle) {
            return Err(AmqpError::new(ErrorCondition::HandleInUse, "the handle is in use"));
        }
        if transport.link_count == MAX_LINKS {
            return Err(AmqpError::over_limit("links", MAX_LINKS));
        }
        transport.link_count += 1;
        transport.last_link_serial += 1;
        let id = LinkId { serial: transport.last_link_serial, channel: self.channel, handle };
        let state = match attach.role {
            Role::Receiver => LinkState::Sending(Sending::new(&attach)),
            Role::Sender => LinkState::Receiving(Receiving::new(&attach)),
        };
        self.links.insert(handle, Link { id, unanswered_attach: Some(attach.clone()), state });
        transport.report(ConnectionEvent::Attach(id, attach));
        Ok(())
    }

    /// The handle is free again only now, even if this side detached first.
    pub(super) fn on_detach(&mut self, detach: &Detach, transport: &mut Transport<T>) {
        let handle = detach.handle.0;
        self.detach(handle, DetachCause::Client { is_closed: detach.closed }, transport);
        if self.links.remove(&handle).is_some() {
            transport.link_count -= 1;
        }
    }

    /// Sends this side's detach. It does nothing if that has gone already, or if the client names a
    /// handle that it never attached.
    pub(super) fn detach(
        &mut self,
        handle: u32,
        cause: DetachCause<'_>,
        transport: &mut Transport<T>,
    ) {
        let Some(link) = self.links.get_mut(&handle).filter(|link| !link.is_detached()) else {
            return;
        };
        // A link is refused by an attach without addresses, and then a detach.
        if let Some(answer) = link.take_answer() {
            let refusal = Attach { source: None, target: None, ..answer };
            transport.put(self.channel, &frame::with_all_fields(&refusal));
        }
        let (is_closed, error) = match cause {
            DetachCause::Client { is_closed } => (is_closed, None),
            DetachCause::Error(error) => (true, Some(error.to_value())),
        };
        let fields = [handle.into(), is_closed.into(), error.into()];
        transport.put(self.channel, &described(DETACH, list(fields)));
        if matches!(link.state, LinkState::Sending(_)) {
            self.outbound.unsettled.retain(|_, delivery| delivery.link.handle != handle);
        }
        if self.outbound.mid_delivery == Some(handle) {
            self.outbound.mid_delivery = None;
        }
        link.stop(transport);
    }
}

impl<T: Clone> Connection<T> {
    /// Accepts a link, unless it has ended meanwhile.
    pub(crate) fn accept(&mut self, id: LinkId, terms: LinkTerms) {
        let Some(session) = self.sessions.get_mut(&id.channel) else { return };
        if !session.has_live_link(id) {
            return;
        }
        let link = session.links.get_mut(&id.handle).expect("the link is live");
        let max_message_bytes = terms.max_message_bytes();
        let mut answer = link.take_answer().expect("a link is accepted only once");
        terms.write_into(&mut answer);
        self.transport.put(id.channel, &frame::with_all_fields(&answer));
        match &mut link.state {
            LinkState::Receiving(receiving) => {
                receiving.set_max_message_bytes(max_message_bytes.unwrap_or(0));
                session.top_up_credit(id.handle, &mut self.transport);
            }
            LinkState::Sending(sending) => {
                if !self.dialect.means_its_size_limit() {
                    sending.ignore_size_limit();
                }
                self.transport.report(ConnectionEvent::Demand(id));
            }
            LinkState::Detached => unreachable!("the link is live"),
        }
    }

    /// Refuses a link, or ends one that was accepted. It does nothing if the link has ended already.
    pub(crate) fn detach(&mut self, id: LinkId, error: &AmqpError) {
        let Some(session) = self.sessions.get_mut(&id.channel) else { return };
        if !session.has_live_link(id) {
            return;
        }
        session.detach(id.handle, DetachCause::Error(error), &mut self.transport);
        session.unblock_links(&mut self.turns);
        self.pump();
    }
}
