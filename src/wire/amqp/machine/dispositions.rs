//! Dispositions: the client's, which settle what it was sent, and this side's answers to all that
//! the client sends or settles.

use bytes::Bytes;

use super::frame_body::DispositionFrame;
use super::links::{LinkId, LinkState};
use super::session::{Session, UnsettledDelivery};
use super::transport::Transport;
use super::{Connection, ConnectionEvent};
use crate::tier::KIB;
use crate::wire::amqp::codes::descriptor::DISPOSITION;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::outcome::rejection;
use crate::wire::amqp::transactional::state_within;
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
    transaction_id: Option<Bytes>,
    /// The delivery of a settlement that is made in a transaction.
    pending: Option<PendingDelivery>,
}

/// A delivery to the client whose outcome waits for a commit. It stays unsettled until then, so that
/// the client can give it another outcome after a rollback.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PendingDelivery {
    link: LinkId,
    number: u64,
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
            transaction_id: None,
            pending: None,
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
        AnswerTicket {
            subject: Subject::Settlement,
            link,
            channel,
            unsettled_id,
            backlog_bytes,
            transaction_id: None,
            pending: None,
        }
    }

    pub(super) fn within(self, transaction_id: Option<Bytes>) -> AnswerTicket {
        AnswerTicket { transaction_id, ..self }
    }

    pub(crate) fn transaction_id(&self) -> Option<&Bytes> {
        self.transaction_id.as_ref()
    }

    pub(crate) fn pending_delivery(&self) -> Option<PendingDelivery> {
        self.pending
    }

    /// Whether the client waits to hear of it.
    pub(crate) fn is_awaited(&self) -> bool {
        self.unsettled_id.is_some()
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
            self.take_outcome(number, frame, transport);
        }
    }

    fn take_outcome(
        &mut self,
        number: u64,
        frame: &DispositionFrame,
        transport: &mut Transport<T>,
    ) {
        let delivery = self.outbound.unsettled.remove(&number);
        // A delivery that is settled without an outcome is only forgotten.
        let Some(outcome) = frame.outcome.clone() else { return };
        let transaction_id = frame.transaction_id.clone();
        let unsettled_id = if frame.is_settled { None } else { Some(number as u32) };
        let mut pending = None;
        match &delivery {
            // No outcome changes anything for it, so the owner is not asked.
            Some(UnsettledDelivery { messages: None, .. }) => {
                if let Some(id) = unsettled_id {
                    let state = outcome.confirmation();
                    transport.put(self.channel, &disposition(Subject::Settlement, id, true, state));
                }
                return;
            }
            Some(delivery) if transaction_id.is_some() && !frame.is_settled => {
                let kept = UnsettledDelivery {
                    transaction_id: transaction_id.clone(),
                    ..delivery.clone()
                };
                self.outbound.unsettled.insert(number, kept);
                pending = Some(PendingDelivery { link: delivery.link, number });
            }
            // Java repeats the outcome as it settles what has been answered.
            Some(delivery)
                if transaction_id.is_some() && delivery.transaction_id == transaction_id =>
            {
                return;
            }
            _ => {}
        }
        let link = delivery.as_ref().map(|delivery| delivery.link);
        let messages = delivery.and_then(|delivery| delivery.messages);
        let ticket = AnswerTicket::for_settlement(link, self.channel, unsettled_id, transport);
        let ticket = AnswerTicket { transaction_id, pending, ..ticket };
        transport.report(ConnectionEvent::Settlement { ticket, messages, outcome });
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
    /// Tells the client that its delivery or settlement has this outcome, or will have at the commit.
    pub(crate) fn confirm(&mut self, ticket: AnswerTicket, outcome: Value) {
        let state = state_within(ticket.transaction_id(), outcome);
        self.answer(ticket, state);
    }

    pub(crate) fn reject(&mut self, mut ticket: AnswerTicket, error: &AmqpError) {
        if let Some(pending) = ticket.pending.take() {
            self.forget(pending);
        }
        self.answer(ticket, rejection(error));
    }

    /// Settles a delivery whose transaction has been committed.
    pub(crate) fn conclude(&mut self, pending: PendingDelivery, outcome: Value) {
        if self.forget(pending) {
            let frame = disposition(Subject::Settlement, pending.number as u32, true, outcome);
            self.transport.put(pending.link.channel, &frame);
        }
    }

    /// Tells whether the delivery was still unsettled.
    fn forget(&mut self, PendingDelivery { link, number }: PendingDelivery) -> bool {
        let Some(session) = self.sessions.get_mut(&link.channel) else { return false };
        session.has_live_link(link) && session.outbound.unsettled.remove(&number).is_some()
    }

    /// Nothing is written if the ticket's link or session has ended.
    fn answer(&mut self, ticket: AnswerTicket, state: Value) {
        self.transport.unanswered_bytes -= ticket.backlog_bytes;
        let Some(session) = self.sessions.get_mut(&ticket.channel) else { return };
        if ticket.link.is_some_and(|id| !session.has_live_link(id)) {
            return;
        }
        if let Some(id) = ticket.unsettled_id {
            // Python heeds only a disposition that is settled, and has no transactions.
            let is_settled = ticket.pending.is_none();
            self.transport.put(ticket.channel, &disposition(ticket.subject, id, is_settled, state));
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

fn disposition(subject: Subject, delivery_id: u32, is_settled: bool, state: Value) -> Value {
    let is_from_receiver = subject == Subject::Delivery;
    let last_id = Value::Null;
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
