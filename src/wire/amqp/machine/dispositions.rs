//! Dispositions: the client's, which settle what it was sent, and this side's answers to all that
//! the client sends or settles.

use super::frame_body::DispositionFrame;
use super::links::{LinkId, LinkState};
use super::session::{Session, UnsettledDelivery};
use super::transport::Transport;
use super::{Connection, ConnectionEvent};
use crate::tier::KIB;
use crate::wire::amqp::codes::descriptor::DISPOSITION;
use crate::wire::amqp::values::{Value, described, list};

/// What any ticket counts for in the connection's backlog, beside the bytes of its message.
const TICKET_BYTES: usize = KIB;

/// Stands for a delivery or a settlement of the client's until it is answered.
#[derive(Debug)]
#[must_use]
pub(crate) struct AnswerTicket {
    subject: Subject,
    /// A settlement of a forgotten delivery has none.
    link: Option<LinkId>,
    channel: u16,
    /// The id of the delivery, unless the client has settled it already and wants no answer.
    unsettled_id: Option<u32>,
    backlog_bytes: usize,
}

/// What is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Subject {
    /// A delivery from the client. This side answers as its receiver.
    Delivery,
    /// The client's outcome for a delivery. This side answers as its sender.
    Settlement,
}

impl AnswerTicket {
    pub(super) fn for_delivery<T>(
        link: LinkId,
        unsettled_id: Option<u32>,
        payload_bytes: usize,
        transport: &mut Transport<T>,
    ) -> AnswerTicket {
        let backlog_bytes = TICKET_BYTES + payload_bytes;
        transport.unanswered_bytes += backlog_bytes;
        AnswerTicket {
            subject: Subject::Delivery,
            link: Some(link),
            channel: link.channel,
            unsettled_id,
            backlog_bytes,
        }
    }

    fn for_settlement<T>(
        link: Option<LinkId>,
        channel: u16,
        unsettled_id: Option<u32>,
        transport: &mut Transport<T>,
    ) -> AnswerTicket {
        let backlog_bytes = TICKET_BYTES;
        transport.unanswered_bytes += backlog_bytes;
        AnswerTicket { subject: Subject::Settlement, link, channel, unsettled_id, backlog_bytes }
    }

    pub(crate) fn link(&self) -> Option<LinkId> {
        self.link
    }

    /// Whether it is for a message whose sender does not wait to hear of it.
    pub(crate) fn is_presettled_delivery(&self) -> bool {
        self.subject == Subject::Delivery && self.unsettled_id.is_none()
    }

    pub(crate) fn is_settlement(&self) -> bool {
        self.subject == Subject::Settlement
    }
}

impl<T: Clone> Session<T> {
    pub(super) fn on_disposition(
        &mut self,
        frame: &DispositionFrame,
        transport: &mut Transport<T>,
    ) {
        let says_anything = frame.outcome.is_some() || frame.is_settled;
        if !frame.is_from_receiver || !says_anything {
            return;
        }
        for number in self.deliveries_named_by(frame) {
            let delivery = self.outbound.unsettled.remove(&number);
            // A delivery that is settled without an outcome is only forgotten.
            let Some(outcome) = frame.outcome.clone() else { continue };
            let unsettled_id = if frame.is_settled { None } else { Some(number as u32) };
            if let Some(UnsettledDelivery { messages: None, .. }) = delivery {
                // No outcome changes anything for it, so the owner is not asked.
                if let Some(id) = unsettled_id {
                    let answer = disposition(Subject::Settlement, id, outcome.confirmation());
                    transport.put(self.channel, &answer);
                }
                continue;
            }
            let link = delivery.as_ref().map(|delivery| delivery.link);
            let messages = delivery.and_then(|delivery| delivery.messages);
            let ticket = AnswerTicket::for_settlement(link, self.channel, unsettled_id, transport);
            transport.report(ConnectionEvent::Settlement { ticket, messages, outcome });
        }
    }

    /// The numbers of the unsettled deliveries in a disposition's range.
    fn deliveries_named_by(&self, frame: &DispositionFrame) -> Vec<u64> {
        // Ids wrap, so the first is taken as a distance back from the next delivery.
        let next_number = self.outbound.next_delivery_number;
        let distance = (next_number as u32).wrapping_sub(frame.first);
        let Some(first) = next_number.checked_sub(distance.into()) else {
            // The client names a delivery that was never sent.
            return Vec::new();
        };
        let last = first + u64::from(frame.last.wrapping_sub(frame.first));
        let named = self.outbound.unsettled.range(first..=last);
        let mut numbers: Vec<u64> = named.map(|(number, _)| *number).collect();
        // A client that waits to hear about one delivery is answered even if that is forgotten.
        if numbers.is_empty() && first == last && !frame.is_settled {
            numbers.push(first);
        }
        numbers
    }
}

impl<T: Clone> Connection<T> {
    /// Tells the client the state in which its delivery or settlement has ended. Nothing is written
    /// if the ticket's link or session has ended.
    pub(crate) fn answer(&mut self, ticket: AnswerTicket, state: Value) {
        self.transport.unanswered_bytes -= ticket.backlog_bytes;
        let Some(session) = self.sessions.get_mut(&ticket.channel) else { return };
        if ticket.link.is_some_and(|id| !session.has_live_link(id)) {
            return;
        }
        if let Some(id) = ticket.unsettled_id {
            self.transport.put(ticket.channel, &disposition(ticket.subject, id, state));
        }
        if let Some(id) = ticket.link
            && let Some(link) = session.links.get_mut(&id.handle)
            && let LinkState::Receiving(receiving) = &mut link.state
        {
            receiving.count_answer();
            session.top_up_credit(id.handle, &mut self.transport);
        }
    }
}

fn disposition(subject: Subject, delivery_id: u32, state: Value) -> Value {
    let is_from_receiver = subject == Subject::Delivery;
    let last_id = Value::Null;
    // Python heeds only a disposition that is settled.
    let is_settled = true;
    let is_batchable = false;
    let fields = [
        is_from_receiver.into(),
        delivery_id.into(),
        last_id,
        is_settled.into(),
        state,
        is_batchable.into(),
    ];
    described(DISPOSITION, list(fields))
}
