//! A session: its windows, and the links and deliveries that it numbers.

use std::collections::{BTreeMap, VecDeque};

use fe2o3_amqp_types::performatives::{Begin, Flow};

use super::links::{Link, LinkId, MAX_LINKS, Side};
use super::{Event, Wire};
use crate::wire::amqp::frame::{self, BEGIN, END, FLOW, Frame};
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{Value, described, list};

/// In frames. It is opened again when half is used, since it is the socket that holds a client back.
const WINDOW: u32 = 5000;

/// It has the client's channel, and its links have the client's handles.
pub(super) struct Session<T> {
    pub(super) channel: u16,
    pub(super) links: BTreeMap<u32, Link<T>>,
    next_incoming: u32,
    incoming_window: u32,
    pub(super) next_outgoing: u32,
    /// The frames that the client has room for.
    pub(super) outgoing_window: u32,
    /// A delivery's id is the low half of this.
    pub(super) next_delivery: u64,
    /// There is no `T` for a delivery whose outcome changes nothing.
    pub(super) unsettled: BTreeMap<u64, (LinkId, Option<T>)>,
    /// The link whose delivery is partly sent. Python cannot take another's frames in between.
    pub(super) mid_delivery: Option<u32>,
    /// Links that have something to send, and wait for the window or for that delivery.
    pub(super) held_up: Vec<LinkId>,
}

impl<T: Clone> Session<T> {
    pub(super) fn begin(channel: u16, theirs: &Begin, wire: &mut Wire<T>) -> Session<T> {
        let ours = Begin {
            remote_channel: Some(channel),
            next_outgoing_id: 0,
            incoming_window: WINDOW,
            outgoing_window: i32::MAX as u32,
            handle_max: (MAX_LINKS as u32 - 1).into(),
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        wire.put(channel, &frame::padded(BEGIN, &ours));
        Session {
            channel,
            links: BTreeMap::new(),
            next_incoming: theirs.next_outgoing_id,
            incoming_window: WINDOW,
            next_outgoing: 0,
            outgoing_window: theirs.incoming_window,
            next_delivery: 0,
            unsettled: BTreeMap::new(),
            mid_delivery: None,
            held_up: Vec::new(),
        }
    }

    /// Whether the link is one that neither side has detached.
    pub(super) fn has(&self, id: LinkId) -> bool {
        self.links
            .get(&id.handle)
            .is_some_and(|own| own.id == id && !matches!(own.side, Side::Detached))
    }

    pub(super) fn handle(
        &mut self,
        frame: Frame,
        wire: &mut Wire<T>,
        busy: &mut VecDeque<LinkId>,
    ) -> Result<(), Refusal> {
        match frame {
            Frame::Attach(attach) => self.attach(attach, wire)?,
            Frame::Detach(detach) => self.detached(&detach, wire),
            Frame::Flow(flow) => self.flow(&flow, wire, busy),
            Frame::Disposition(disposition) => self.disposition(disposition, wire),
            Frame::Transfer(transfer, payload) => {
                self.next_incoming = self.next_incoming.wrapping_add(1);
                self.incoming_window -= 1;
                if self.incoming_window <= WINDOW / 2 {
                    self.put_flow(None, wire);
                }
                return self.transfer(&transfer, &payload, wire);
            }
            _ => return Err(Refusal::illegal("the connection or session is open already")),
        }
        if self.outgoing_window > 0 {
            busy.extend(self.held_up.drain(..));
        }
        Ok(())
    }

    fn flow(&mut self, flow: &Flow, wire: &mut Wire<T>, busy: &mut VecDeque<LinkId>) {
        let under_way = self.next_outgoing.wrapping_sub(flow.next_incoming_id.unwrap_or(0));
        // A client that counts more frames than were sent is taken to have them all.
        self.outgoing_window =
            flow.incoming_window.saturating_sub((under_way as i32).max(0) as u32);
        let handle = flow.handle.as_ref().map(|handle| handle.0);
        if let Some(Link { id, side: Side::Sending(sending), .. }) =
            handle.and_then(|own| self.links.get_mut(&own))
        {
            sending.grant(flow);
            sending.enlist(*id, busy);
            wire.events.push_back(Event::Demand(*id));
        }
        if flow.echo {
            self.put_flow(handle, wire);
        }
    }

    /// Tells the client the state of the session, and of a link that is attached.
    pub(super) fn put_flow(&mut self, handle: Option<u32>, wire: &mut Wire<T>) {
        let link = handle.and_then(|own| self.links.get(&own)).filter(|own| own.request.is_none());
        let credit = link.and_then(Link::credit);
        self.incoming_window = WINDOW;
        let flow = Flow {
            next_incoming_id: Some(self.next_incoming),
            incoming_window: WINDOW,
            next_outgoing_id: self.next_outgoing,
            outgoing_window: i32::MAX as u32,
            handle: credit.and(handle).map(Into::into),
            delivery_count: credit.map(|own| own.delivered),
            link_credit: credit.map(|own| own.left),
            available: None,
            drain: credit.is_some_and(|own| own.is_draining),
            echo: false,
            properties: None,
        };
        wire.put(self.channel, &frame::padded(FLOW, &flow));
    }

    pub(super) fn end(self, wire: &mut Wire<T>) {
        wire.put(self.channel, &described(END, list([Value::Null])));
        self.drop_links(wire);
    }

    pub(super) fn drop_links(self, wire: &mut Wire<T>) {
        wire.links -= self.links.len();
        self.links.into_values().for_each(|mut link| link.stop(wire));
    }
}
