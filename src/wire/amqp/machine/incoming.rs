//! Deliveries from the client: putting their frames together, and giving credit for more.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::{Attach, Transfer};

use super::frame_body::TransferFrame;
use super::links::{Credit, LinkState};
use super::session::Session;
use super::transport::Transport;
use super::{AnswerTicket, ConnectionEvent};
use crate::message::check_size;
use crate::tier::MIB;
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::message::STANDARD_FORMAT;

/// How many deliveries a link may have unanswered.
const FULL_CREDIT: u32 = 1000;
/// The limit on all the messages that a connection has begun, beside the one that is growing.
const MAX_PARTIAL_BYTES: usize = 128 * MIB;

/// A message, or a batch of them, that is still encoded.
pub(crate) struct IncomingDelivery {
    pub(crate) format: u32,
    pub(crate) payload: Vec<u8>,
}

/// This side of a link on which the client sends.
pub(super) struct Receiving {
    credit: Credit,
    max_message_bytes: usize,
    /// How many deliveries have been reported and not yet answered.
    unanswered: u32,
    /// The delivery whose last frame has yet to come.
    partial: Option<Assembly>,
}

/// A delivery that is put together from its frames.
struct Assembly {
    id: u32,
    is_settled: bool,
    transaction_id: Option<Bytes>,
    /// The payload stops growing at the link's limit, and this does not.
    size: usize,
    delivery: IncomingDelivery,
}

impl Assembly {
    fn begin(first_frame: &Transfer) -> Result<Assembly, AmqpError> {
        let Some(id) = first_frame.delivery_id else {
            return Err(AmqpError::illegal_state("a delivery has no id"));
        };
        let format = first_frame.message_format.unwrap_or(STANDARD_FORMAT);
        let delivery = IncomingDelivery { format, payload: Vec::new() };
        Ok(Assembly { id, is_settled: false, transaction_id: None, size: 0, delivery })
    }
}

impl Receiving {
    pub(super) fn new(attach: &Attach) -> Receiving {
        let delivery_count = attach.initial_delivery_count.unwrap_or(0);
        let credit = Credit { delivery_count, ..Credit::default() };
        Receiving { credit, max_message_bytes: 0, unanswered: 0, partial: None }
    }

    pub(super) fn credit(&self) -> Credit {
        self.credit
    }

    pub(super) fn set_max_message_bytes(&mut self, max_message_bytes: usize) {
        self.max_message_bytes = max_message_bytes;
    }

    pub(super) fn partial_bytes(&self) -> usize {
        self.partial.as_ref().map_or(0, |assembly| assembly.delivery.payload.len())
    }

    pub(super) fn count_answer(&mut self) {
        self.unanswered -= 1;
    }

    /// Returns the delivery if this was its last frame, unless the client has aborted it.
    fn add_frame(&mut self, frame: &TransferFrame) -> Result<Option<Assembly>, AmqpError> {
        let TransferFrame { transfer, transaction_id, payload } = frame;
        let mut assembly = match self.partial.take() {
            Some(assembly) => assembly,
            None => Assembly::begin(transfer)?,
        };
        assembly.is_settled |= transfer.settled == Some(true);
        assembly.transaction_id = assembly.transaction_id.or_else(|| transaction_id.clone());
        assembly.size = assembly.size.saturating_add(payload.len());
        if assembly.size <= self.max_message_bytes {
            assembly.delivery.payload.extend_from_slice(payload);
        }
        if transfer.more && !transfer.aborted {
            self.partial = Some(assembly);
            return Ok(None);
        }
        self.credit.delivery_count = self.credit.delivery_count.wrapping_add(1);
        self.credit.remaining = self.credit.remaining.saturating_sub(1);
        Ok(if transfer.aborted { None } else { Some(assembly) })
    }
}

impl<T: Clone> Session<T> {
    pub(super) fn on_transfer(
        &mut self,
        frame: &TransferFrame,
        transport: &mut Transport<T>,
    ) -> Result<(), AmqpError> {
        let transfer = &frame.transfer;
        let unattached = || AmqpError::new(ErrorCondition::UnattachedHandle, "no such sender");
        let link = self.links.get_mut(&transfer.handle.0).ok_or_else(unattached)?;
        let id = link.id;
        let is_answered = link.is_answered();
        let receiving = match &mut link.state {
            LinkState::Receiving(receiving) if is_answered => receiving,
            // The frame was on its way when this side detached.
            LinkState::Detached => return Ok(()),
            _ => return Err(unattached()),
        };

        let bytes_of_other_links = transport.partial_bytes - receiving.partial_bytes();
        if bytes_of_other_links > MAX_PARTIAL_BYTES {
            return Err(AmqpError::over_limit("bytes of unfinished messages", MAX_PARTIAL_BYTES));
        }
        let finished = receiving.add_frame(frame)?;
        transport.partial_bytes = bytes_of_other_links + receiving.partial_bytes();

        if let Some(assembly) = finished {
            receiving.unanswered += 1;
            let unsettled_id = if assembly.is_settled { None } else { Some(assembly.id) };
            let bytes = assembly.delivery.payload.len();
            let ticket = AnswerTicket::for_delivery(id, unsettled_id, bytes, transport)
                .within(assembly.transaction_id);
            let delivery = match check_size("message", assembly.size, receiving.max_message_bytes) {
                Ok(()) => Ok(assembly.delivery),
                Err(too_large) => Err(too_large.into()),
            };
            transport.report(ConnectionEvent::Delivery { link: id, ticket, delivery });
        } else if transfer.aborted {
            // The delivery has used credit, and no answer will follow to make that good.
            self.top_up_credit(id.handle, transport);
        }
        Ok(())
    }

    /// Gives a client that sends more credit, once it has used half.
    pub(super) fn top_up_credit(&mut self, handle: u32, transport: &mut Transport<T>) {
        if let Some(link) = self.links.get_mut(&handle)
            && let LinkState::Receiving(receiving) = &mut link.state
            && receiving.credit.remaining + receiving.unanswered <= FULL_CREDIT / 2
        {
            receiving.credit.remaining = FULL_CREDIT - receiving.unanswered;
            self.put_flow(Some(handle), transport);
        }
    }
}
