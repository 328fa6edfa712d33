//! A link's deliveries to the broker, from the queue to their outcomes.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use fe2o3_amqp_types::performatives::{Attach, Flow};

use super::outbox::{Outbox, Ticket};
use super::performative::{Disposition, Outcome};
use super::window::{LinkFlow, Windows};
use crate::error::{Error, Result, error};
use crate::message::check_size;
use crate::wire::amqp::codes::descriptor::TRANSFER;
use crate::wire::amqp::frame::{self, FRAME_HEADER_BYTES};
use crate::wire::amqp::message::sending::Parcel;
use crate::wire::amqp::transactional::state_within;
use crate::wire::amqp::values::{Value, described, encode, list};

pub(crate) struct SendingLink {
    handle: u32,
    max_message_bytes: usize,
    /// A channel has one sending link, so this is also the id of its next delivery.
    delivery_count: u32,
    credit: u32,
    queue: VecDeque<(Parcel, Ticket)>,
    /// The delivery whose frames are being written.
    begun: Option<BegunDelivery>,
    /// By delivery id.
    unanswered: BTreeMap<u32, Ticket>,
}

struct BegunDelivery {
    id: u32,
    /// Its payload is what has yet to be written.
    rest: Parcel,
}

impl SendingLink {
    pub(super) fn new(handle: u32) -> SendingLink {
        SendingLink {
            handle,
            max_message_bytes: usize::MAX,
            delivery_count: 0,
            credit: 0,
            queue: VecDeque::new(),
            begun: None,
            unanswered: BTreeMap::new(),
        }
    }

    pub(crate) fn send(&mut self, parcel: Parcel, ticket: Ticket) -> Result<()> {
        check_size("encoded message or batch", parcel.payload.len(), self.max_message_bytes)?;
        self.queue.push_back((parcel, ticket));
        Ok(())
    }

    pub(super) fn take_attach(&mut self, answer: &Attach) {
        self.max_message_bytes = max_message_bytes(answer).unwrap_or(usize::MAX);
    }

    /// Gives this side's state of the link.
    pub(super) fn take_flow(&mut self, flow: &Flow) -> LinkFlow {
        if let Some(credit) = flow.link_credit {
            let on_their_way = self.delivery_count.wrapping_sub(flow.delivery_count.unwrap_or(0));
            self.credit = credit.saturating_sub(on_their_way);
        }
        let SendingLink { handle, delivery_count, credit, .. } = *self;
        LinkFlow { handle, delivery_count, credit, drains: false }
    }

    pub(super) fn take_disposition(&mut self, disposition: &Disposition, outbox: &mut Outbox) {
        if !disposition.is_final() {
            return;
        }
        let answer = match &disposition.outcome {
            Some(Outcome::Accepted) => Ok(Bytes::new()),
            Some(Outcome::Declared(transaction_id)) => Ok(transaction_id.clone()),
            Some(Outcome::Refused(cause)) => Err(cause.clone().into_error()),
            Some(Outcome::Other) | None => Err(error!(
                GeneralError,
                "the broker did not accept the message, and gave no cause"
            )),
        };
        for ticket in disposition.take_from(&mut self.unanswered) {
            outbox.answer_asked(ticket, answer.clone());
        }
    }

    /// Lets go of what callers have stopped waiting for.
    pub(super) fn forget_abandoned(&mut self) {
        self.queue.retain(|(_, ticket)| !ticket.is_closed());
        self.unanswered.retain(|_, ticket| !ticket.is_closed());
    }

    pub(super) fn flush(&mut self, windows: &mut Windows, outbox: &mut Outbox) {
        while windows.has_room()
            && !outbox.is_full()
            && let Some(mut delivery) = self.begun.take().or_else(|| self.begin_next())
        {
            let has_more = self.write_frame(&mut delivery, windows.channel, outbox);
            windows.count_outgoing(outbox);
            if has_more {
                self.begun = Some(delivery);
            }
        }
    }

    /// A send that was dropped in the queue is never made.
    fn begin_next(&mut self) -> Option<BegunDelivery> {
        while self.credit > 0 {
            let (parcel, ticket) = self.queue.pop_front()?;
            if ticket.is_closed() {
                continue;
            }
            let id = self.delivery_count;
            self.delivery_count = id.wrapping_add(1);
            self.credit -= 1;
            self.unanswered.insert(id, ticket);
            return Some(BegunDelivery { id, rest: parcel });
        }
        None
    }

    /// Tells whether more of the delivery is left.
    fn write_frame(&self, delivery: &mut BegunDelivery, channel: u16, outbox: &mut Outbox) -> bool {
        let transfer = |has_more: bool| {
            let tag = Bytes::copy_from_slice(&delivery.id.to_be_bytes());
            let is_settled = false;
            let mut fields: Vec<Value> = vec![
                self.handle.into(),
                delivery.id.into(),
                tag.into(),
                delivery.rest.format.into(),
                is_settled.into(),
                has_more.into(),
            ];
            if let Some(id) = &delivery.rest.transaction_id {
                let [receiver_settle_mode, outcome] = [const { Value::Null }; 2];
                fields.extend([receiver_settle_mode, state_within(Some(id), outcome)]);
            }
            encode(&described(TRANSFER, list(fields)))
        };
        let last_transfer = transfer(false);
        let room = outbox.max_frame_bytes - FRAME_HEADER_BYTES - last_transfer.len();
        let has_more = delivery.rest.payload.len() > room;
        let performative = if has_more { transfer(true) } else { last_transfer };
        let payload = &mut delivery.rest.payload;
        let part = payload.split_to(room.min(payload.len()));
        frame::put_with_payload(&mut outbox.output, channel, &performative, part);
        has_more
    }

    pub(super) fn fail(&mut self, failure: &Error, outbox: &mut Outbox) {
        // The broker drops a delivery that lacks its last frame, so that one is not in doubt.
        let unfinished = self.begun.take().and_then(|begun| self.unanswered.remove(&begun.id));
        for ticket in unfinished.into_iter().chain(self.queue.drain(..).map(|(_, ticket)| ticket)) {
            outbox.answer(ticket, Err(failure.clone()));
        }
        outbox.fail_asked(&mut self.unanswered, failure);
    }
}

/// The limit that a broker has set on a link, if any.
pub(crate) fn max_message_bytes(answer: &Attach) -> Option<usize> {
    let bytes = answer.max_message_size.filter(|bytes| *bytes > 0)?;
    usize::try_from(bytes).ok()
}
