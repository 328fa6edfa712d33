//! Sharing the output among the links that send, and the commands by which the owner feeds them.

use super::links::{DetachCause, Link, LinkId, LinkState};
use super::outgoing::{Demand, OutgoingDelivery, Sending, TurnResult, give_back};
use super::session::Session;
use super::transport::Transport;
use super::{Connection, ConnectionEvent};
use crate::tier::KIB;

/// No delivery goes into the output beyond this, so a client that stalls holds up little.
const MAX_OUTPUT_BYTES: usize = 256 * KIB;

impl<T: Clone> Connection<T> {
    /// Lets the links take turns, a frame each, until the output is full.
    pub(super) fn pump(&mut self) {
        while self.has_room_in_output()
            && let Some(id) = self.turns.pop_front()
        {
            // A link may end while it waits for its turn.
            let Some(session) = self.sessions.get_mut(&id.channel) else { continue };
            if !session.has_live_link(id) {
                continue;
            }
            match session.give_turn(id, &mut self.transport) {
                TurnResult::SentFrame if session.outbound.mid_delivery.is_some() => {
                    self.turns.push_front(id);
                }
                TurnResult::SentFrame => {
                    session.unblock_links(&mut self.turns);
                    self.turns.push_back(id);
                }
                TurnResult::Idle => session.end_drain_if_due(id, &mut self.transport),
                TurnResult::Blocked => session.blocked.push(id),
                TurnResult::Failed(error) => {
                    session.detach(id.handle, DetachCause::Error(&error), &mut self.transport);
                }
            }
        }
    }

    fn has_room_in_output(&self) -> bool {
        self.transport.output.len() < MAX_OUTPUT_BYTES
    }

    /// What a link could take now. It answers `None` if this side does not send on the link, or while
    /// deliveries would have to wait. A [`ConnectionEvent::Demand`] follows when they no longer would.
    pub(crate) fn demand(&mut self, id: LinkId) -> Option<Demand> {
        let has_room_in_output = self.has_room_in_output();
        let session = self.sessions.get_mut(&id.channel)?;
        let has_room = has_room_in_output && session.outbound.window > 0;
        let sending = session.accepted_sending(id)?;
        if sending.has_backlog() {
            return None;
        }
        let demand = sending.demand();
        if !has_room && demand.credit > 0 {
            sending.await_room();
            sending.ask_for_turn(id, &mut self.turns);
            return None;
        }
        Some(demand)
    }

    /// Queues deliveries on a link. If the link has ended, they come back as unsent.
    pub(crate) fn send(
        &mut self,
        id: LinkId,
        deliveries: impl IntoIterator<Item = OutgoingDelivery<T>>,
    ) {
        match self.sessions.get_mut(&id.channel).and_then(|session| session.accepted_sending(id)) {
            Some(sending) => {
                sending.enqueue(deliveries);
                sending.ask_for_turn(id, &mut self.turns);
            }
            None => give_back(deliveries, &mut self.transport),
        }
        self.pump();
    }

    /// Says that there is nothing more at hand for a link that is draining.
    pub(crate) fn finish_drain(&mut self, id: LinkId) {
        if let Some(session) = self.sessions.get_mut(&id.channel)
            && let Some(sending) = session.accepted_sending(id)
        {
            sending.mark_drained();
            sending.ask_for_turn(id, &mut self.turns);
        }
        self.pump();
    }

    /// Gives back the deliveries of links that have sent nothing since this was last called, so that
    /// a client which has stalled does not sit on locks that it knows nothing of.
    pub(crate) fn give_back_stalled(&mut self) {
        for link in self.sessions.values_mut().flat_map(|session| session.links.values_mut()) {
            if let LinkState::Sending(sending) = &mut link.state
                && sending.give_back_if_stalled(&mut self.transport)
            {
                self.transport.report(ConnectionEvent::Demand(link.id));
            }
        }
    }

    /// The bytes that wait to be sent on a link.
    pub(crate) fn backlog_bytes(&self, id: LinkId) -> usize {
        match self.sessions.get(&id.channel).and_then(|session| session.links.get(&id.handle)) {
            Some(Link { state: LinkState::Sending(sending), .. }) => sending.backlog_bytes(),
            _ => 0,
        }
    }
}

impl<T: Clone> Session<T> {
    /// The sending side of a link that has been accepted and has not ended.
    fn accepted_sending(&mut self, id: LinkId) -> Option<&mut Sending<T>> {
        let link = self.links.get_mut(&id.handle)?;
        let is_accepted = link.id == id && link.is_answered();
        match &mut link.state {
            LinkState::Sending(sending) if is_accepted => Some(sending),
            _ => None,
        }
    }

    fn give_turn(&mut self, id: LinkId, transport: &mut Transport<T>) -> TurnResult {
        let link = self.links.get_mut(&id.handle).expect("a link that has its turn is live");
        link.sending_in_turn().take_turn(id, &mut self.outbound, transport)
    }

    /// For a link that was idle in its turn. If its drain is over, the client is told that its credit
    /// is used up.
    fn end_drain_if_due(&mut self, id: LinkId, transport: &mut Transport<T>) {
        let link = self.link_in_turn(id);
        let is_drain_over = link.sending_in_turn().take_end_of_drain();
        if !is_drain_over || !link.is_answered() {
            return;
        }
        link.sending_in_turn().use_up_credit();
        transport.report(ConnectionEvent::Demand(id));
        // The flow must still say that the link is draining.
        self.put_flow(Some(id.handle), transport);
        self.link_in_turn(id).sending_in_turn().stop_draining();
    }

    fn link_in_turn(&mut self, id: LinkId) -> &mut Link<T> {
        self.links.get_mut(&id.handle).expect("a link that has its turn is live")
    }
}

impl<T> Link<T> {
    fn sending_in_turn(&mut self) -> &mut Sending<T> {
        match &mut self.state {
            LinkState::Sending(sending) => sending,
            _ => unreachable!("only a link that sends asks for a turn"),
        }
    }
}
