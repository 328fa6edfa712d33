//! Attaching and detaching links.

use fe2o3_amqp_types::definitions::{Fields, Role};
use fe2o3_amqp_types::performatives::{Attach, Detach};

use super::incoming::Receiving;
use super::outgoing::Sending;
use super::session::Session;
use super::{Connection, Event, Wire};
use crate::wire::amqp::frame::{self, ATTACH, DETACH};
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{described, list};

pub(super) const MAX_LINKS: usize = 10_000;

/// Handles and channels are used again, and this never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::wire::amqp) struct LinkId {
    serial: u64,
    pub(in crate::wire::amqp) channel: u16,
    pub(super) handle: u32,
}

pub(super) struct Link<T> {
    pub(super) id: LinkId,
    /// The client's attach, until it is answered.
    pub(super) request: Option<Box<Attach>>,
    pub(super) side: Side<T>,
}

/// This side's part.
pub(super) enum Side<T> {
    Sending(Sending<T>),
    Receiving(Receiving),
    /// This side has detached, and the client has yet to.
    Detached,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Credit {
    pub(super) delivered: u32,
    pub(super) left: u32,
    pub(super) is_draining: bool,
}

impl<T> Link<T> {
    pub(super) fn credit(&self) -> Option<Credit> {
        match &self.side {
            Side::Sending(own) => Some(own.credit),
            Side::Receiving(own) => Some(own.credit),
            Side::Detached => None,
        }
    }

    pub(super) fn stop(&mut self, wire: &mut Wire<T>) {
        match std::mem::replace(&mut self.side, Side::Detached) {
            Side::Sending(sending) => sending.abandon(wire),
            Side::Receiving(receiving) => wire.partial_bytes -= receiving.partial_bytes(),
            Side::Detached => return,
        }
        wire.events.push_back(Event::Detached(self.id));
    }

    /// Answers the client's attach, if that is still to do. The addresses go back as they came.
    fn answer(&mut self, wire: &mut Wire<T>, change: impl FnOnce(&mut Attach)) {
        let Some(theirs) = self.request.take() else { return };
        let sends = theirs.role == Role::Receiver;
        let mut ours = Attach {
            role: if sends { Role::Sender } else { Role::Receiver },
            unsettled: None,
            max_message_size: None,
            incomplete_unsettled: false,
            initial_delivery_count: sends.then_some(0),
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
            ..*theirs
        };
        change(&mut ours);
        wire.put(self.id.channel, &frame::padded(ATTACH, &ours));
    }
}

impl<T: Clone> Session<T> {
    pub(super) fn attach(
        &mut self,
        attach: Box<Attach>,
        wire: &mut Wire<T>,
    ) -> Result<(), Refusal> {
        let handle = attach.handle.0;
        if self.links.contains_key(&handle) {
            return Err(Refusal::new("amqp:session:handle-in-use", 400, "the handle is in use"));
        }
        if wire.links == MAX_LINKS {
            return Err(Refusal::over_limit("links", MAX_LINKS));
        }
        (wire.links, wire.serial) = (wire.links + 1, wire.serial + 1);
        let id = LinkId { serial: wire.serial, channel: self.channel, handle };
        let side = match attach.role {
            Role::Receiver => Side::Sending(Sending::new(&attach)),
            Role::Sender => {
                Side::Receiving(Receiving::new(attach.initial_delivery_count.unwrap_or(0)))
            }
        };
        self.links.insert(handle, Link { id, request: Some(attach.clone()), side });
        wire.events.push_back(Event::Attach(id, attach));
        Ok(())
    }

    pub(super) fn detached(&mut self, theirs: &Detach, wire: &mut Wire<T>) {
        self.detach(theirs.handle.0, theirs.closed, None, wire);
        wire.links -= self.links.remove(&theirs.handle.0).iter().count();
    }

    pub(super) fn detach(
        &mut self,
        handle: u32,
        is_closed: bool,
        error: Option<&Refusal>,
        wire: &mut Wire<T>,
    ) {
        let Some(link) = self.links.get_mut(&handle) else { return };
        if matches!(link.side, Side::Detached) {
            return;
        }
        link.answer(wire, |refusal| (refusal.source, refusal.target) = (None, None));
        let fields = [handle.into(), is_closed.into(), error.map(Refusal::to_value).into()];
        wire.put(self.channel, &described(DETACH, list(fields)));
        if matches!(link.side, Side::Sending(_)) {
            self.unsettled.retain(|_, (id, _)| id.handle != handle);
        }
        self.mid_delivery.take_if(|own| *own == handle);
        link.stop(wire);
    }
}

impl<T: Clone> Connection<T> {
    /// `max_message_bytes` is for a link that the client sends on. Any other announces no limit,
    /// since .NET and Go would hold our stamped messages and replies to it. `change` may add to the
    /// answer.
    pub(in crate::wire::amqp) fn accept(
        &mut self,
        id: LinkId,
        max_message_bytes: Option<usize>,
        properties: Fields,
        change: impl FnOnce(&mut Attach),
    ) {
        let means_its_size_limit = self.dialect.means_its_size_limit();
        let Some((session, wire)) = self.session_of(id) else { return };
        let Some(link) = session.links.get_mut(&id.handle) else { return };
        link.answer(wire, |ours| {
            ours.max_message_size = max_message_bytes.map(|bytes| bytes as u64);
            ours.properties = Some(properties).filter(|own| !own.is_empty());
            change(ours);
        });
        match &mut link.side {
            Side::Receiving(receiving) => {
                receiving.max_message_bytes = max_message_bytes.unwrap_or(0);
                session.top_up(id.handle, wire);
            }
            Side::Sending(sending) => {
                sending.max_message_bytes.take_if(|_| !means_its_size_limit);
                wire.events.push_back(Event::Demand(id));
            }
            Side::Detached => {}
        }
    }

    /// Refuses a link, or ends one that was accepted.
    pub(in crate::wire::amqp) fn detach(&mut self, id: LinkId, refusal: &Refusal) {
        let Some(session) = self.sessions.get_mut(&id.channel).filter(|own| own.has(id)) else {
            return;
        };
        session.detach(id.handle, true, Some(refusal), &mut self.wire);
        self.busy.extend(session.held_up.drain(..));
        self.pump();
    }
}
