//! One link's deliveries to the client, as far as its credit and its session's window allow.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};
use fe2o3_amqp_types::definitions::SenderSettleMode;
use fe2o3_amqp_types::performatives::{Attach, Flow};

use super::ConnectionEvent;
use super::links::{Credit, LinkId};
use super::session::{Outbound, UnsettledDelivery, under_way};
use super::transport::Transport;
use crate::tier::KIB;
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::codes::descriptor::TRANSFER;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame;
use crate::wire::amqp::message::{Payload, STANDARD_FORMAT};
use crate::wire::amqp::values::{Value, described, encode, list};

/// A client may settle by `$management` instead, so a session forgets its oldest unsettled
/// deliveries beyond this.
const MAX_UNSETTLED: usize = 100_000;
/// Room for a frame's header and a transfer with a tag of the longest kind.
const TRANSFER_OVERHEAD_BYTES: usize = 96;
/// What any delivery counts for in a link's backlog, beside its payload.
const DELIVERY_BYTES: usize = KIB;

pub(crate) struct OutgoingDelivery<T> {
    pub(crate) tag: Bytes,
    pub(crate) payload: Payload,
    /// They come back with the client's outcome, or as unsent.
    pub(crate) messages: Option<T>,
    /// No outcome can change anything for it, and it waits for its link however long that takes.
    pub(crate) is_final: bool,
}

/// What a link could take now.
pub(crate) struct Demand {
    pub(crate) credit: usize,
    /// If so, `finish_drain` must be called once there is nothing more at hand for the link.
    pub(crate) is_draining: bool,
}

/// This side of a link on which the client receives.
pub(super) struct Sending<T> {
    credit: Credit,
    /// The largest message that the client will take, if it has said.
    max_message_bytes: Option<u64>,
    settle_mode: SenderSettleMode,
    /// The deliveries that are not yet wholly in the output.
    backlog: VecDeque<OutgoingDelivery<T>>,
    /// The number of the backlog's first delivery, once a frame of it has gone.
    begun_number: Option<u64>,
    /// The owner has nothing more at hand for the present drain.
    is_drained: bool,
    /// The link is among the connection's turns, or among its session's blocked links.
    has_turn: bool,
    /// The link has credit, and its owner is to be told when the window and the output have room too.
    awaits_room: bool,
    /// The backlog has not moved since the last call of `give_back_if_stalled`.
    is_stalled: bool,
}

/// What came of a link's turn.
pub(super) enum TurnResult {
    SentFrame,
    /// The link has nothing to send, or no credit.
    Idle,
    /// The link waits for the window, or for the end of another link's delivery.
    Blocked,
    /// The link must end, and give back what it has not sent.
    Failed(AmqpError),
}

impl<T: Clone> Sending<T> {
    /// Puts the link's next frame in the output, if it may.
    pub(super) fn take_turn(
        &mut self,
        id: LinkId,
        outbound: &mut Outbound<T>,
        transport: &mut Transport<T>,
    ) -> TurnResult {
        if self.awaits_room {
            if outbound.window == 0 {
                return TurnResult::Blocked;
            }
            self.awaits_room = false;
            transport.report(ConnectionEvent::Demand(id));
        }
        let has_credit = self.begun_number.is_some() || self.credit.remaining > 0;
        if self.backlog.is_empty() || !has_credit {
            self.give_back_waiting(transport);
            self.has_turn = false;
            return TurnResult::Idle;
        }
        if let Err(error) = self.check_next_size() {
            return TurnResult::Failed(error);
        }
        let would_interrupt = outbound.mid_delivery.is_some_and(|handle| handle != id.handle);
        if outbound.window == 0 || would_interrupt {
            return TurnResult::Blocked;
        }
        self.send_frame(id, outbound, transport);
        TurnResult::SentFrame
    }

    fn check_next_size(&self) -> Result<(), AmqpError> {
        let size = self.backlog[0].payload.remaining() as u64;
        match self.max_message_bytes {
            Some(limit) if size > limit => Err(AmqpError::new(
                ErrorCondition::MessageSizeExceeded,
                format!(
                    "the next message has {size} bytes, and this link's max-message-size is \
                     {limit}. The message is kept; raise the client's limit"
                ),
            )),
            _ => Ok(()),
        }
    }

    fn send_frame(&mut self, id: LinkId, outbound: &mut Outbound<T>, transport: &mut Transport<T>) {
        let number = match self.begun_number {
            Some(number) => number,
            None => self.begin_delivery(outbound),
        };
        let delivery = &mut self.backlog[0];
        let is_settled = match self.settle_mode {
            SenderSettleMode::Settled => true,
            SenderSettleMode::Unsettled => false,
            SenderSettleMode::Mixed => delivery.is_final,
        };
        // The unsettled deliveries of a link must have different tags.
        if !is_settled && delivery.tag.is_empty() {
            delivery.tag = Bytes::copy_from_slice(&number.to_be_bytes());
        }
        let heading = TransferHeading { link: id, number, is_settled };
        delivery.put_frame(heading, transport);
        outbound.next_transfer_id = outbound.next_transfer_id.wrapping_add(1);
        outbound.window -= 1;
        if delivery.payload.has_remaining() {
            outbound.mid_delivery = Some(id.handle);
        } else {
            outbound.mid_delivery = None;
            self.finish_delivery(heading, outbound, transport);
        }
    }

    /// Spends credit on the backlog's first delivery, and gives it its number.
    fn begin_delivery(&mut self, outbound: &mut Outbound<T>) -> u64 {
        self.credit.delivery_count = self.credit.delivery_count.wrapping_add(1);
        self.credit.remaining -= 1;
        let number = outbound.next_delivery_number;
        outbound.next_delivery_number += 1;
        self.begun_number = Some(number);
        number
    }

    /// Takes the first delivery off the backlog, once its last frame is in the output.
    fn finish_delivery(
        &mut self,
        heading: TransferHeading,
        outbound: &mut Outbound<T>,
        transport: &mut Transport<T>,
    ) {
        self.begun_number = None;
        self.is_stalled = false;
        let delivery = self.backlog.pop_front().expect("it was just sent");
        if !heading.is_settled {
            let messages = if delivery.is_final { None } else { delivery.messages.clone() };
            let unsettled =
                UnsettledDelivery { link: heading.link, messages, transaction_id: None };
            outbound.unsettled.insert(heading.number, unsettled);
            if outbound.unsettled.len() > MAX_UNSETTLED {
                outbound.unsettled.pop_first();
            }
        }
        if let Some(messages) = delivery.messages {
            transport.keep_until_written(messages);
        }
        if self.backlog.is_empty() {
            transport.report(ConnectionEvent::Demand(heading.link));
        }
    }
}

impl<T> Sending<T> {
    pub(super) fn new(attach: &Attach) -> Sending<T> {
        Sending {
            credit: Credit::default(),
            max_message_bytes: attach.max_message_size.filter(|bytes| *bytes > 0),
            settle_mode: attach.snd_settle_mode.clone(),
            backlog: VecDeque::new(),
            begun_number: None,
            is_drained: false,
            has_turn: false,
            awaits_room: false,
            is_stalled: false,
        }
    }

    pub(super) fn ignore_size_limit(&mut self) {
        self.max_message_bytes = None;
    }

    pub(super) fn credit(&self) -> Credit {
        self.credit
    }

    pub(super) fn set_credit(&mut self, flow: &Flow) {
        // A flow may name a link and say nothing of its credit.
        let Some(credit) = flow.link_credit else { return };
        let spent = under_way(self.credit.delivery_count, flow.delivery_count.unwrap_or(0));
        self.credit.remaining = credit.saturating_sub(spent);
        self.credit.is_draining = flow.drain;
        self.is_drained = false;
    }

    pub(super) fn demand(&self) -> Demand {
        Demand {
            credit: self.credit.remaining as usize,
            is_draining: self.credit.is_draining && !self.is_drained,
        }
    }

    pub(super) fn ask_for_turn(&mut self, id: LinkId, turns: &mut VecDeque<LinkId>) {
        if !self.has_turn {
            self.has_turn = true;
            turns.push_back(id);
        }
    }

    /// The link's next turn with room in the window will report a demand.
    pub(super) fn await_room(&mut self) {
        self.awaits_room = true;
    }

    pub(super) fn enqueue(&mut self, deliveries: impl IntoIterator<Item = OutgoingDelivery<T>>) {
        self.backlog.extend(deliveries);
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub(super) fn backlog_bytes(&self) -> usize {
        self.backlog.iter().map(|delivery| DELIVERY_BYTES + delivery.payload.remaining()).sum()
    }

    pub(super) fn mark_drained(&mut self) {
        self.is_drained = true;
    }

    /// For an idle link: tells whether it is draining, and has sent all that the drain will get. It
    /// uses up the mark of `mark_drained`.
    pub(super) fn take_end_of_drain(&mut self) -> bool {
        let is_spent = self.credit.remaining == 0 || std::mem::take(&mut self.is_drained);
        self.credit.is_draining && is_spent
    }

    /// A drain ends with its credit counted as if it had been delivered.
    pub(super) fn use_up_credit(&mut self) {
        self.credit.delivery_count = self.credit.delivery_count.wrapping_add(self.credit.remaining);
        self.credit.remaining = 0;
    }

    pub(super) fn stop_draining(&mut self) {
        self.credit.is_draining = false;
    }

    /// Gives back every delivery, because the link has ended.
    pub(super) fn give_back_all(self, transport: &mut Transport<T>) {
        give_back(self.backlog, transport);
    }

    /// Gives back the waiting deliveries if none has left since the last call. It tells whether
    /// there were any to give back.
    pub(super) fn give_back_if_stalled(&mut self, transport: &mut Transport<T>) -> bool {
        let was_stalled = self.is_stalled;
        self.is_stalled = self.has_backlog();
        if !was_stalled {
            return false;
        }
        let count_before = self.backlog.len();
        self.give_back_waiting(transport);
        self.backlog.len() < count_before
    }

    /// Gives back the deliveries that this link cannot take now, so that another receiver can have
    /// their messages. A delivery that is final, or has begun, stays.
    fn give_back_waiting(&mut self, transport: &mut Transport<T>) {
        let first_waiting = if self.begun_number.is_some() { 1 } else { 0 };
        for delivery in self.backlog.split_off(first_waiting) {
            match delivery {
                OutgoingDelivery { messages: Some(messages), is_final: false, .. } => {
                    transport.report(ConnectionEvent::Unsent(messages));
                }
                kept => self.backlog.push_back(kept),
            }
        }
    }
}

/// Reports the messages of these deliveries as unsent.
pub(super) fn give_back<T>(
    deliveries: impl IntoIterator<Item = OutgoingDelivery<T>>,
    transport: &mut Transport<T>,
) {
    for messages in deliveries.into_iter().filter_map(|delivery| delivery.messages) {
        transport.report(ConnectionEvent::Unsent(messages));
    }
}

/// What every transfer frame of one delivery says.
#[derive(Clone, Copy)]
struct TransferHeading {
    link: LinkId,
    number: u64,
    is_settled: bool,
}

impl<T> OutgoingDelivery<T> {
    /// Moves as much of the payload into the output as one frame holds.
    fn put_frame(&mut self, heading: TransferHeading, transport: &mut Transport<T>) {
        let room = transport.max_frame_bytes - TRANSFER_OVERHEAD_BYTES;
        let has_more = self.payload.remaining() > room;
        let fields = [
            heading.link.handle.into(),
            (heading.number as u32).into(),
            self.tag.clone().into(),
            STANDARD_FORMAT.into(),
            heading.is_settled.into(),
            has_more.into(),
            Value::Null,  // rcv-settle-mode
            Value::Null,  // state
            false.into(), // resume
            false.into(), // aborted
            false.into(), // batchable
        ];
        let transfer = encode(&described(TRANSFER, list(fields)));
        let part = (&mut self.payload).take(room);
        frame::put_with_payload(&mut transport.output, heading.link.channel, &transfer, part);
    }
}
