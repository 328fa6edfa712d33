//! Deliveries to the client, as far as its credit, its window and the socket allow.

use std::collections::VecDeque;

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use fe2o3_amqp_types::definitions::SenderSettleMode;
use fe2o3_amqp_types::performatives::{Attach, Flow};

use super::links::{Credit, Link, LinkId, Side};
use super::session::Session;
use super::{Connection, Event, Wire};
use crate::tier::KIB;
use crate::wire::amqp::frame::{self, TRANSFER};
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{Value, described, encode, list};

/// No delivery goes into the output beyond this, so a client that stalls holds up little.
const OUTPUT_BYTES: usize = 256 * KIB;
/// A client may settle by `$management` instead, so the oldest beyond this are forgotten.
const MAX_UNSETTLED: usize = 100_000;

/// An encoded message: what comes before its body's bytes, those bytes, and the rest.
pub(in crate::wire::amqp) type Payload = Chain<Chain<Bytes, Bytes>, Bytes>;

pub(in crate::wire::amqp) struct Delivery<T> {
    pub(in crate::wire::amqp) tag: Bytes,
    pub(in crate::wire::amqp) payload: Payload,
    pub(in crate::wire::amqp) held: Option<T>,
    /// No outcome can change anything for it, and it waits for its link however long that takes.
    pub(in crate::wire::amqp) is_final: bool,
}

/// What a link could take now.
pub(in crate::wire::amqp) struct Demand {
    pub(in crate::wire::amqp) credit: usize,
    /// Then `drained` must be called, once there is nothing more for it at hand.
    pub(in crate::wire::amqp) is_draining: bool,
}

pub(super) struct Sending<T> {
    pub(super) credit: Credit,
    /// The largest message that the client will take, if it has said.
    pub(super) max_message_bytes: Option<u64>,
    settle_mode: SenderSettleMode,
    backlog: VecDeque<Delivery<T>>,
    /// The number of the first delivery, once a frame of it has gone.
    begun: Option<u64>,
    is_drained: bool,
    is_enlisted: bool,
    /// It has credit, and is to be told when the window and the output have room too.
    awaits_room: bool,
    /// Its backlog has not moved since the last call of `shed_stalled`.
    is_stalled: bool,
}

enum Progress {
    Sent,
    Idle,
    HeldUp,
    /// The link must end, and give back what it has not sent.
    Refused(Refusal),
}

impl<T> Sending<T> {
    pub(super) fn new(attach: &Attach) -> Sending<T> {
        Sending {
            credit: Credit::default(),
            max_message_bytes: attach.max_message_size.filter(|bytes| *bytes > 0),
            settle_mode: attach.snd_settle_mode.clone(),
            backlog: VecDeque::new(),
            begun: None,
            is_drained: false,
            is_enlisted: false,
            awaits_room: false,
            is_stalled: false,
        }
    }

    pub(super) fn grant(&mut self, flow: &Flow) {
        let Some(credit) = flow.link_credit else { return };
        let under_way = self.credit.delivered.wrapping_sub(flow.delivery_count.unwrap_or(0));
        self.credit.left = credit.saturating_sub((under_way as i32).max(0) as u32);
        (self.credit.is_draining, self.is_drained) = (flow.drain, false);
    }

    pub(super) fn enlist(&mut self, id: LinkId, busy: &mut VecDeque<LinkId>) {
        if !std::mem::replace(&mut self.is_enlisted, true) {
            busy.push_back(id);
        }
    }

    pub(super) fn abandon(self, wire: &mut Wire<T>) {
        wire.events.extend(self.backlog.into_iter().filter_map(|own| own.held).map(Event::Unsent));
    }

    /// Another receiver can have what this one cannot take now. Tells whether there was any.
    fn shed(&mut self, wire: &mut Wire<T>) -> bool {
        let before = self.backlog.len();
        for delivery in self.backlog.split_off(self.begun.iter().count()) {
            match delivery {
                Delivery { held: Some(held), is_final: false, .. } => {
                    wire.events.push_back(Event::Unsent(held))
                }
                kept => self.backlog.push_back(kept),
            }
        }
        self.backlog.len() < before
    }
}

impl<T: Clone> Session<T> {
    /// Writes a link's next frame.
    fn step(&mut self, id: LinkId, wire: &mut Wire<T>) -> Progress {
        let Some(Link { side: Side::Sending(link), .. }) = self.links.get_mut(&id.handle) else {
            return Progress::Idle;
        };
        if link.awaits_room && self.outgoing_window == 0 {
            return Progress::HeldUp;
        }
        if std::mem::take(&mut link.awaits_room) {
            wire.events.push_back(Event::Demand(id));
        }
        let may_send = link.begun.is_some() || link.credit.left > 0;
        let Some(delivery) = link.backlog.front_mut().filter(|_| may_send) else {
            link.shed(wire);
            self.rest(id.handle, wire);
            return Progress::Idle;
        };
        let size = delivery.payload.remaining() as u64;
        if let Some(most) = link.max_message_bytes.filter(|most| size > *most) {
            return Progress::Refused(Refusal::too_large_for_link(size, most));
        }
        if self.outgoing_window == 0 || self.mid_delivery.is_some_and(|own| own != id.handle) {
            return Progress::HeldUp;
        }
        let number = *link.begun.get_or_insert_with(|| {
            link.credit.delivered = link.credit.delivered.wrapping_add(1);
            link.credit.left -= 1;
            self.next_delivery += 1;
            self.next_delivery - 1
        });
        let is_settled = match link.settle_mode {
            SenderSettleMode::Settled => true,
            SenderSettleMode::Unsettled => false,
            SenderSettleMode::Mixed => delivery.is_final,
        };
        // The unsettled deliveries of a link must have different tags.
        if !is_settled && delivery.tag.is_empty() {
            delivery.tag = Bytes::copy_from_slice(&number.to_be_bytes());
        }
        let has_more = delivery.put_frame(id, number as u32, is_settled, wire);
        self.next_outgoing = self.next_outgoing.wrapping_add(1);
        self.outgoing_window -= 1;
        self.mid_delivery = has_more.then_some(id.handle);
        if has_more {
            return Progress::Sent;
        }
        (link.begun, link.is_stalled) = (None, false);
        let Delivery { held, is_final, .. } = link.backlog.pop_front().expect("it was just sent");
        if !is_settled {
            self.unsettled.insert(number, (id, held.clone().filter(|_| !is_final)));
        }
        wire.leaving.extend(held.map(|held| (wire.written + wire.output.len() as u64, held)));
        if self.unsettled.len() > MAX_UNSETTLED {
            self.unsettled.pop_first();
        }
        if link.backlog.is_empty() {
            wire.events.push_back(Event::Demand(id));
        }
        Progress::Sent
    }

    /// For a link that can send nothing more. If it was drained, its credit is now used up.
    fn rest(&mut self, handle: u32, wire: &mut Wire<T>) {
        let Some(Link { id, side: Side::Sending(link), request }) = self.links.get_mut(&handle)
        else {
            return;
        };
        link.is_enlisted = false;
        let is_spent = link.credit.left == 0 || std::mem::take(&mut link.is_drained);
        if !link.credit.is_draining || !is_spent || request.is_some() {
            return;
        }
        link.credit.delivered =
            link.credit.delivered.wrapping_add(std::mem::take(&mut link.credit.left));
        wire.events.push_back(Event::Demand(*id));
        self.put_flow(Some(handle), wire);
        if let Some(Link { side: Side::Sending(link), .. }) = self.links.get_mut(&handle) {
            link.credit.is_draining = false;
        }
    }
}

impl<T> Delivery<T> {
    /// Tells whether more frames must follow.
    fn put_frame(&mut self, link: LinkId, id: u32, is_settled: bool, wire: &mut Wire<T>) -> bool {
        /// The frame's header and the transfer, with a tag of the longest kind.
        const OVERHEAD_BYTES: usize = 96;
        let size = self.payload.remaining().min(wire.frame_bytes - OVERHEAD_BYTES);
        let has_more = size < self.payload.remaining();
        let named = [link.handle.into(), id.into(), self.tag.clone().into(), 0_u32.into()];
        let flags = [is_settled.into(), has_more.into(), Value::Null, Value::Null];
        let fields = named.into_iter().chain(flags).chain([false; 3].map(Value::from));
        let transfer = encode(&described(TRANSFER, list(fields)));
        frame::put_with(&mut wire.output, link.channel, &transfer, (&mut self.payload).take(size));
        has_more
    }
}

impl<T: Clone> Connection<T> {
    /// Links take turns, a frame each, until the output is full.
    pub(super) fn pump(&mut self) {
        while self.wire.output.len() < OUTPUT_BYTES
            && let Some(id) = self.busy.pop_front()
        {
            let Some(session) = self.sessions.get_mut(&id.channel).filter(|own| own.has(id)) else {
                continue;
            };
            match session.step(id, &mut self.wire) {
                Progress::HeldUp => session.held_up.push(id),
                Progress::Idle => {}
                Progress::Refused(refusal) => {
                    session.detach(id.handle, true, Some(&refusal), &mut self.wire)
                }
                Progress::Sent if session.mid_delivery.is_some() => self.busy.push_front(id),
                Progress::Sent => self.busy.extend(session.held_up.drain(..).chain([id])),
            }
        }
    }

    fn sending(&mut self, id: LinkId) -> Option<(&mut Sending<T>, &mut VecDeque<LinkId>)> {
        match self.sessions.get_mut(&id.channel)?.links.get_mut(&id.handle)? {
            Link { id: own, side: Side::Sending(link), request: None } if *own == id => {
                Some((link, &mut self.busy))
            }
            _ => None,
        }
    }

    /// `None` while what it was given would have to wait. An [`Event::Demand`] follows when not.
    pub(in crate::wire::amqp) fn demand(&mut self, id: LinkId) -> Option<Demand> {
        let has_room = self.wire.output.len() < OUTPUT_BYTES
            && self.sessions.get(&id.channel)?.outgoing_window > 0;
        let (link, busy) = self.sending(id).filter(|(link, _)| link.backlog.is_empty())?;
        if !has_room && link.credit.left > 0 {
            link.awaits_room = true;
            link.enlist(id, busy);
            return None;
        }
        let is_draining = link.credit.is_draining && !link.is_drained;
        Some(Demand { credit: link.credit.left as usize, is_draining })
    }

    /// Gives back the deliveries of links that have sent nothing since this was last called, so that
    /// a client which has stalled does not sit on locks that it knows nothing of.
    pub(in crate::wire::amqp) fn shed_stalled(&mut self) {
        for link in self.sessions.values_mut().flat_map(|session| session.links.values_mut()) {
            if let Side::Sending(own) = &mut link.side
                && std::mem::replace(&mut own.is_stalled, !own.backlog.is_empty())
                && own.shed(&mut self.wire)
            {
                self.wire.events.push_back(Event::Demand(link.id));
            }
        }
    }

    /// The bytes that wait to be sent on these links.
    pub(in crate::wire::amqp) fn backlog_bytes(
        &self,
        links: impl Iterator<Item = LinkId>,
    ) -> usize {
        let link = |id: LinkId| self.sessions.get(&id.channel)?.links.get(&id.handle);
        let bytes = |link: &Link<T>| match &link.side {
            Side::Sending(own) => own.backlog.iter().map(|own| KIB + own.payload.remaining()).sum(),
            _ => 0,
        };
        links.filter_map(link).map(bytes).sum()
    }

    pub(in crate::wire::amqp) fn send(
        &mut self,
        id: LinkId,
        deliveries: impl IntoIterator<Item = Delivery<T>>,
    ) {
        if let Some((link, busy)) = self.sending(id) {
            link.backlog.extend(deliveries);
            link.enlist(id, busy);
        } else {
            let held = deliveries.into_iter().filter_map(|own| own.held);
            self.wire.events.extend(held.map(Event::Unsent));
        }
        self.pump();
    }

    pub(in crate::wire::amqp) fn drained(&mut self, id: LinkId) {
        if let Some((link, busy)) = self.sending(id) {
            link.is_drained = true;
            link.enlist(id, busy);
        }
        self.pump();
    }
}
