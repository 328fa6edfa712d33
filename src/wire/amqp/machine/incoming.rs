//! What the client sends: messages in frames, and the outcomes of deliveries.

use fe2o3_amqp_types::performatives::Transfer;

use super::links::{Credit, Link, LinkId, Side};
use super::session::Session;
use super::{Connection, Event, Wire};
use crate::message::check_size;
use crate::tier::{KIB, MIB};
use crate::wire::amqp::frame::{DISPOSITION, Disposition};
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{Value, described, list};

/// The messages that a link may have unanswered.
const CREDIT: u32 = 1000;
/// Of all the messages that a connection has begun, beside the one that is growing.
const MAX_PARTIAL_BYTES: usize = 128 * MIB;

/// Something that the client is waiting to hear about.
#[derive(Debug)]
#[must_use]
pub(in crate::wire::amqp) struct Ticket {
    pub(in crate::wire::amqp) link: Option<LinkId>,
    channel: u16,
    /// `None` if the client has settled it already.
    delivery: Option<u32>,
    is_arrival: bool,
    /// What it counts for in the connection's backlog.
    bytes: usize,
}

pub(in crate::wire::amqp) struct Arrival {
    pub(in crate::wire::amqp) format: u32,
    pub(in crate::wire::amqp) payload: Vec<u8>,
}

pub(super) struct Receiving {
    pub(super) credit: Credit,
    pub(super) max_message_bytes: usize,
    unanswered: u32,
    partial: Option<Partial>,
}

struct Partial {
    delivery: u32,
    is_settled: bool,
    /// The payload stops growing at the link's limit, and this does not.
    size: usize,
    arrival: Arrival,
}

impl Receiving {
    pub(super) fn new(delivered: u32) -> Receiving {
        let credit = Credit { delivered, ..Credit::default() };
        Receiving { credit, max_message_bytes: 0, unanswered: 0, partial: None }
    }

    pub(super) fn partial_bytes(&self) -> usize {
        self.partial.as_ref().map_or(0, |own| own.arrival.payload.len())
    }

    /// Gives the delivery if this was its last frame.
    fn add(&mut self, transfer: &Transfer, payload: &[u8]) -> Result<Option<Partial>, Refusal> {
        let mut partial = match self.partial.take() {
            Some(partial) => partial,
            None => Partial {
                delivery: transfer
                    .delivery_id
                    .ok_or_else(|| Refusal::illegal("a delivery has no id"))?,
                is_settled: false,
                size: 0,
                arrival: Arrival {
                    format: transfer.message_format.unwrap_or(0),
                    payload: Vec::new(),
                },
            },
        };
        partial.is_settled |= transfer.settled == Some(true);
        partial.size = partial.size.saturating_add(payload.len());
        if partial.size <= self.max_message_bytes {
            partial.arrival.payload.extend_from_slice(payload);
        }
        if transfer.more && !transfer.aborted {
            self.partial = Some(partial);
            return Ok(None);
        }
        self.credit.delivered = self.credit.delivered.wrapping_add(1);
        self.credit.left = self.credit.left.saturating_sub(1);
        Ok(Some(partial).filter(|_| !transfer.aborted))
    }
}

impl<T: Clone> Session<T> {
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        payload: &[u8],
        wire: &mut Wire<T>,
    ) -> Result<(), Refusal> {
        let (id, receiving) = match self.links.get_mut(&transfer.handle.0) {
            Some(Link { id, side: Side::Receiving(receiving), request: None }) => (*id, receiving),
            // It was on its way when this side detached.
            Some(Link { side: Side::Detached, .. }) => return Ok(()),
            _ => return Err(Refusal::new("amqp:session:unattached-handle", 400, "no such sender")),
        };
        let others = wire.partial_bytes - receiving.partial_bytes();
        if others > MAX_PARTIAL_BYTES {
            return Err(Refusal::over_limit("bytes of unfinished messages", MAX_PARTIAL_BYTES));
        }
        let finished = receiving.add(transfer, payload)?;
        wire.partial_bytes = others + receiving.partial_bytes();
        if let Some(Partial { delivery, is_settled, size, arrival }) = finished {
            receiving.unanswered += 1;
            let bytes = KIB + arrival.payload.len();
            let delivery = Some(delivery).filter(|_| !is_settled);
            let ticket =
                Ticket { link: Some(id), channel: id.channel, delivery, is_arrival: true, bytes };
            let arrival =
                check_size("message", size, receiving.max_message_bytes).map(|()| arrival);
            wire.unanswered_bytes += bytes;
            wire.events.push_back(Event::Arrival(ticket, arrival.map_err(Refusal::from)));
        } else if transfer.aborted {
            self.top_up(id.handle, wire);
        }
        Ok(())
    }

    /// Gives a sender more credit once it has used half.
    pub(super) fn top_up(&mut self, handle: u32, wire: &mut Wire<T>) {
        if let Some(Link { side: Side::Receiving(own), .. }) = self.links.get_mut(&handle)
            && own.credit.left + own.unanswered <= CREDIT / 2
        {
            own.credit.left = CREDIT - own.unanswered;
            self.put_flow(Some(handle), wire);
        }
    }

    pub(super) fn disposition(&mut self, disposition: Disposition, wire: &mut Wire<T>) {
        let Disposition { is_from_receiver, first, last, is_settled, outcome } = disposition;
        if !is_from_receiver || (outcome.is_none() && !is_settled) {
            return;
        }
        // Ids wrap, so they are taken as distances back from the next.
        let behind = u64::from((self.next_delivery as u32).wrapping_sub(first));
        let Some(from) = self.next_delivery.checked_sub(behind) else { return };
        let named = self.unsettled.range(from..=from + u64::from(last.wrapping_sub(first)));
        let mut numbers: Vec<u64> = named.map(|(number, _)| *number).collect();
        if numbers.is_empty() && first == last && !is_settled {
            numbers.push(from);
        }
        for number in numbers {
            let (link, held) = self.unsettled.remove(&number).unzip();
            let Some(outcome) = outcome.clone() else { continue };
            let delivery = Some(number as u32).filter(|_| !is_settled);
            if let Some(None) = held {
                delivery.inspect(|id| wire.put(self.channel, &settled(false, *id, outcome.echo())));
                continue;
            }
            let ticket =
                Ticket { link, channel: self.channel, delivery, is_arrival: false, bytes: KIB };
            wire.unanswered_bytes += ticket.bytes;
            wire.events.push_back(Event::Outcome(ticket, held.flatten(), outcome));
        }
    }
}

/// A disposition of ours. It is always settled, since Python heeds no other.
fn settled(is_as_receiver: bool, delivery: u32, state: Value) -> Value {
    let fields =
        [is_as_receiver.into(), delivery.into(), Value::Null, true.into(), state, false.into()];
    described(DISPOSITION, list(fields))
}

impl Ticket {
    /// Whether it is for a message whose sender does not wait to hear of it.
    pub(in crate::wire::amqp) fn is_presettled_arrival(&self) -> bool {
        self.is_arrival && self.delivery.is_none()
    }

    pub(in crate::wire::amqp) fn is_settlement(&self) -> bool {
        !self.is_arrival
    }
}

impl<T: Clone> Connection<T> {
    /// Nothing is written if the ticket's link has ended.
    pub(in crate::wire::amqp) fn answer(&mut self, ticket: Ticket, state: Value) {
        let Ticket { link, channel, delivery, is_arrival, bytes } = ticket;
        self.wire.unanswered_bytes -= bytes;
        let session = self.sessions.get_mut(&channel);
        let Some(session) = session.filter(|own| link.is_none_or(|id| own.has(id))) else { return };
        if let Some(delivery) = delivery {
            self.wire.put(channel, &settled(is_arrival, delivery, state));
        }
        if let Some(Link { id, side: Side::Receiving(own), .. }) =
            link.and_then(|id| session.links.get_mut(&id.handle))
        {
            own.unanswered -= 1;
            let handle = id.handle;
            session.top_up(handle, &mut self.wire);
        }
    }
}
