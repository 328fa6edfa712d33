//! A link's deliveries from the broker: holding them for a taker, and settling them.

use std::collections::{BTreeMap, VecDeque};

use bytes::{Bytes, BytesMut};
use fe2o3_amqp_types::definitions::ReceiverSettleMode;
use fe2o3_amqp_types::performatives::{Attach, Transfer};

use super::credit::{Credit, MAX_CREDIT};
use super::outbox::{Outbox, Ticket};
use super::performative::{Disposition, Outcome};
use super::window::Windows;
use crate::bus::remote::RemoteLock;
use crate::error::Error;
use crate::message::Uuid;
use crate::tier::MIB;
use crate::wire::amqp::codes::descriptor::{ACCEPTED, DISPOSITION, RELEASED};
use crate::wire::amqp::dotnet::token_of;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::FRAME_HEADER_BYTES;
use crate::wire::amqp::message::Sections;
use crate::wire::amqp::values::{Value, described, encode, list};

/// Azure's largest message is 100 MiB.
const MAX_DELIVERY_BYTES: usize = 128 * MIB;
/// A link remembers no more locks than this. Older ones are settled by request.
const MAX_UNSETTLED: usize = 100_000;
/// How long messages that came late wait for the next receive. The first tick may come at once.
const TICKS_BEFORE_RELEASE: u64 = 2;

/// What a link receives.
#[derive(Clone, Copy)]
pub(crate) enum Intake {
    /// Messages that are locked, and can be given back.
    LockedMessages {
        prefetch: usize,
    },
    DeletedMessages {
        prefetch: usize,
    },
    Events {
        prefetch: usize,
    },
    /// A node's replies, each of which goes to the ticket of its request.
    Replies,
}

pub(crate) struct Arrival {
    pub(crate) lock: RemoteLock,
    pub(crate) payload: Bytes,
    /// The link's count of ticks when it came.
    tick: u64,
}

struct PartialArrival {
    lock: RemoteLock,
    is_settled: bool,
    payload: BytesMut,
}

pub(crate) struct ReceivingLink {
    intake: Intake,
    pub(super) credit: Credit,
    max_frame_bytes: usize,
    /// Azure answers each settlement. Some other brokers say in their attach that they will not.
    is_answered: bool,
    partial: Option<PartialArrival>,
    arrivals: VecDeque<Arrival>,
    /// The token of each delivery that may be settled on this link, by its id.
    unsettled: BTreeMap<u32, Uuid>,
    /// The settlements that the broker has yet to answer, by delivery id.
    settling: BTreeMap<u32, Ticket>,
    /// The requests that the broker has yet to answer, by message id.
    requests: BTreeMap<String, Ticket>,
    unwritten_dispositions: Vec<Value>,
    /// How many receives are under way.
    takers: usize,
    ticks: u64,
    is_closing: bool,
    was_draining: bool,
    calls_for_a_taker: bool,
}

impl ReceivingLink {
    pub(super) fn new(handle: u32, intake: Intake, max_frame_bytes: usize) -> ReceivingLink {
        let credit = match intake {
            Intake::LockedMessages { prefetch } | Intake::DeletedMessages { prefetch } => {
                Credit::new(handle, prefetch, true)
            }
            // Reading takes nothing from anyone, and no SDK drains a hub's link.
            Intake::Events { prefetch } => Credit::new(handle, prefetch, false),
            Intake::Replies => Credit::new(handle, MAX_CREDIT, false),
        };
        ReceivingLink {
            intake,
            credit,
            max_frame_bytes,
            is_answered: true,
            partial: None,
            arrivals: VecDeque::new(),
            unsettled: BTreeMap::new(),
            settling: BTreeMap::new(),
            requests: BTreeMap::new(),
            unwritten_dispositions: Vec::new(),
            takers: 0,
            ticks: 0,
            is_closing: false,
            was_draining: false,
            calls_for_a_taker: false,
        }
    }

    pub(crate) fn arrived(&self) -> usize {
        self.arrivals.len()
    }

    /// Whether a drain may yet bring deliveries.
    pub(crate) fn is_draining(&self) -> bool {
        self.credit.is_draining() || (self.was_draining && self.partial.is_some())
    }

    pub(crate) fn add_taker(&mut self, demand: usize) {
        self.takers += 1;
        self.credit.add_demand(demand);
    }

    /// A receive stops asking for more, and stays to take what has come.
    pub(crate) fn remove_demand(&mut self, demand: usize) {
        self.credit.remove_demand(demand);
    }

    /// A receive that leaves may have been woken for what is still there, and passes that on.
    pub(crate) fn remove_taker(&mut self, demand: usize) {
        self.takers -= 1;
        self.credit.remove_demand(demand);
        self.calls_for_a_taker = true;
    }

    pub(crate) fn take(&mut self, max: usize) -> Vec<Arrival> {
        self.arrivals.drain(..max.min(self.arrivals.len())).collect()
    }

    pub(crate) fn expect_reply(&mut self, message_id: String, ticket: Ticket) {
        self.requests.insert(message_id, ticket);
    }

    /// Tells whether the settlement is being made. It is not if the link does not know the lock, or
    /// if the outcome is too large for a frame.
    pub(crate) fn settle(&mut self, lock: RemoteLock, outcome: Value, ticket: Ticket) -> bool {
        let is_settled = !self.is_answered;
        let disposition = disposition(lock.delivery_id, is_settled, outcome);
        let fits = FRAME_HEADER_BYTES + encode(&disposition).len() <= self.max_frame_bytes;
        if !fits || self.unsettled.get(&lock.delivery_id) != Some(&lock.token) {
            return false;
        }
        self.unsettled.remove(&lock.delivery_id);
        self.settling.insert(lock.delivery_id, ticket);
        self.unwritten_dispositions.push(disposition);
        true
    }

    pub(super) fn take_attach(&mut self, answer: &Attach) {
        self.is_answered = answer.rcv_settle_mode == ReceiverSettleMode::Second;
        self.credit.take_attach(answer);
    }

    pub(super) fn take_transfer(
        &mut self,
        transfer: &Transfer,
        payload: Bytes,
        outbox: &mut Outbox,
    ) -> Result<(), AmqpError> {
        let mut partial = match self.partial.take() {
            Some(partial) => partial,
            None => self.begin_arrival(transfer)?,
        };
        if partial.payload.len() + payload.len() > MAX_DELIVERY_BYTES {
            return Err(AmqpError::malformed(format!(
                "a message has over {MAX_DELIVERY_BYTES} bytes"
            )));
        }
        // A copy is made, or a small message would keep the socket's whole buffer alive.
        partial.payload.extend_from_slice(&payload);
        partial.is_settled |= transfer.settled == Some(true);
        match (transfer.aborted, transfer.more) {
            (true, _) => {}
            (false, true) => self.partial = Some(partial),
            (false, false) => self.finish_arrival(partial, outbox)?,
        }
        Ok(())
    }

    fn begin_arrival(&mut self, transfer: &Transfer) -> Result<PartialArrival, AmqpError> {
        let delivery_id =
            transfer.delivery_id.ok_or_else(|| AmqpError::malformed("a delivery has no id"))?;
        if !self.credit.spend() {
            return Err(AmqpError::illegal_state("a message came that was not asked for"));
        }
        let token = token_of(transfer.delivery_tag.as_ref().map_or(&[], |tag| tag));
        let lock = RemoteLock { token, delivery_id };
        Ok(PartialArrival { lock, is_settled: false, payload: BytesMut::new() })
    }

    fn finish_arrival(
        &mut self,
        partial: PartialArrival,
        outbox: &mut Outbox,
    ) -> Result<(), AmqpError> {
        let PartialArrival { lock, is_settled, payload } = partial;
        match self.intake {
            _ if is_settled => {}
            Intake::LockedMessages { .. } => self.remember(lock),
            _ => self.settle_unasked(lock.delivery_id, ACCEPTED),
        }
        let payload = payload.freeze();
        if let Intake::Replies = self.intake {
            return self.answer_request(payload, outbox);
        }
        self.arrivals.push_back(Arrival { lock, payload, tick: self.ticks });
        self.calls_for_a_taker = true;
        Ok(())
    }

    fn remember(&mut self, lock: RemoteLock) {
        if self.unsettled.len() == MAX_UNSETTLED {
            self.unsettled.pop_first();
        }
        self.unsettled.insert(lock.delivery_id, lock.token);
    }

    /// Settles a delivery without waiting for an answer.
    fn settle_unasked(&mut self, delivery_id: u32, outcome: u64) {
        let is_settled = true;
        let outcome = described(outcome, list([]));
        self.unwritten_dispositions.push(disposition(delivery_id, is_settled, outcome));
    }

    fn answer_request(&mut self, reply: Bytes, outbox: &mut Outbox) -> Result<(), AmqpError> {
        let [_id, _user_id, _to, _subject, _reply_to, correlation_id] =
            Sections::read(&reply)?.properties.fields();
        if let Some(ticket) = correlation_id.text().and_then(|id| self.requests.remove(id)) {
            outbox.answer(ticket, Ok(reply));
        }
        Ok(())
    }

    pub(super) fn take_disposition(&mut self, disposition: &Disposition, outbox: &mut Outbox) {
        if !disposition.is_final() {
            return;
        }
        disposition.take_from(&mut self.unsettled);
        let answer = match &disposition.outcome {
            Some(Outcome::Refused(cause)) => Err(cause.clone().into_error()),
            _ => Ok(Bytes::new()),
        };
        for ticket in disposition.take_from(&mut self.settling) {
            outbox.answer_asked(ticket, answer.clone());
        }
    }

    pub(super) fn tick(&mut self) {
        self.ticks += 1;
        self.settling.retain(|_, ticket| !ticket.is_closed());
        self.requests.retain(|_, ticket| !ticket.is_closed());
    }

    pub(super) fn close(&mut self) {
        self.credit.close();
        self.is_closing = true;
    }

    pub(super) fn flush(&mut self, windows: &mut Windows, outbox: &mut Outbox) {
        self.release_unwanted();
        for disposition in self.unwritten_dispositions.drain(..) {
            outbox.put(windows.channel, &disposition);
        }
        if !self.is_answered {
            for ticket in std::mem::take(&mut self.settling).into_values() {
                outbox.answer(ticket, Ok(Bytes::new()));
            }
        }
        let held = self.arrivals.len() + usize::from(self.partial.is_some());
        if let Some(flow) = self.credit.adjust(held) {
            windows.send_flow(Some(flow), outbox);
        }
    }

    /// Gives back the messages beyond the prefetch count, if no receive has come for them. It waits
    /// until no more are on their way, or a later one would overtake them.
    fn release_unwanted(&mut self) {
        let kept = self.credit.prefetch();
        let Some(oldest) = self.arrivals.get(kept) else { return };
        let is_due = self.is_closing || self.ticks - oldest.tick >= TICKS_BEFORE_RELEASE;
        let is_more_coming = self.credit.is_outstanding() || self.partial.is_some();
        if !is_due || is_more_coming || !self.holds_only_spare_locks() {
            return;
        }
        for Arrival { lock, .. } in self.arrivals.split_off(kept) {
            self.unsettled.remove(&lock.delivery_id);
            self.settle_unasked(lock.delivery_id, RELEASED);
        }
    }

    /// Whether what has arrived is locked, and no receive is there to take it.
    fn holds_only_spare_locks(&self) -> bool {
        matches!(self.intake, Intake::LockedMessages { .. }) && self.takers == 0
    }

    /// Tells, once, that a drain has ended.
    pub(super) fn take_end_of_drain(&mut self) -> bool {
        let is_draining = self.is_draining();
        std::mem::replace(&mut self.was_draining, is_draining) && !is_draining
    }

    /// Tells, once, that a waiting receive should look at what has arrived.
    pub(super) fn take_call_for_a_taker(&mut self) -> bool {
        std::mem::take(&mut self.calls_for_a_taker) && !self.arrivals.is_empty()
    }

    /// Deleted messages can still be taken. Locked ones may be another receiver's by the next receive.
    pub(super) fn fail(&mut self, failure: &Error, outbox: &mut Outbox) {
        if self.holds_only_spare_locks() {
            self.arrivals.clear();
        }
        self.partial = None;
        self.unsettled.clear();
        outbox.fail_asked(&mut self.settling, failure);
        outbox.fail_asked(&mut self.requests, failure);
    }
}

fn disposition(delivery_id: u32, is_settled: bool, outcome: Value) -> Value {
    let is_from_receiver = true;
    let last_id = Value::Null;
    let fields = [is_from_receiver.into(), delivery_id.into(), last_id, is_settled.into(), outcome];
    described(DISPOSITION, list(fields))
}
