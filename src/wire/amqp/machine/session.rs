//! A session: its windows, and the links and deliveries that it numbers.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use fe2o3_amqp_types::performatives::{Begin, Flow};

use super::ConnectionEvent;
use super::frame_body::FrameBody;
use super::links::{Link, LinkId, LinkState, MAX_LINKS};
use super::transport::Transport;
use crate::wire::amqp::codes::descriptor::END;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame;
use crate::wire::amqp::values::{Value, described, list};

/// How many transfer frames the client may send. The window is opened again when half of it is used,
/// since it is the socket that holds a client back.
const INCOMING_WINDOW: u32 = 5000;
/// This side sets itself no limit.
const OUTGOING_WINDOW: u32 = i32::MAX as u32;

/// This side uses the client's channel for it, and the client's handles for its links.
pub(super) struct Session<T> {
    pub(super) channel: u16,
    /// By handle.
    pub(super) links: BTreeMap<u32, Link<T>>,
    /// The id of the client's next transfer frame.
    next_incoming_id: u32,
    /// What is left of `INCOMING_WINDOW`.
    incoming_window: u32,
    pub(super) outbound: Outbound<T>,
    /// The links that have something to send, and wait for the window or for another link's delivery.
    pub(super) blocked: Vec<LinkId>,
}

/// What the links of a session share when they send.
pub(super) struct Outbound<T> {
    /// The id of this side's next transfer frame.
    pub(super) next_transfer_id: u32,
    /// How many transfer frames the client has room for.
    pub(super) window: u32,
    /// It never wraps. A delivery's id on the wire is the low half of its number.
    pub(super) next_delivery_number: u64,
    /// By number.
    pub(super) unsettled: BTreeMap<u64, UnsettledDelivery<T>>,
    /// The handle of the link whose delivery is partly sent. Python cannot take another link's frames
    /// in between.
    pub(super) mid_delivery: Option<u32>,
}

/// A delivery that has been sent, and that the client has yet to settle.
#[derive(Clone)]
pub(super) struct UnsettledDelivery<T> {
    pub(super) link: LinkId,
    /// There are none if the delivery's outcome changes nothing.
    pub(super) messages: Option<T>,
    /// The transaction in which the client has last given it an outcome.
    pub(super) transaction_id: Option<Bytes>,
}

impl<T: Clone> Session<T> {
    pub(super) fn begin(channel: u16, request: &Begin, transport: &mut Transport<T>) -> Session<T> {
        let answer = Begin {
            remote_channel: Some(channel),
            next_outgoing_id: 0,
            incoming_window: INCOMING_WINDOW,
            outgoing_window: OUTGOING_WINDOW,
            handle_max: (MAX_LINKS as u32 - 1).into(),
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        transport.put(channel, &frame::with_all_fields(&answer));
        Session {
            channel,
            links: BTreeMap::new(),
            next_incoming_id: request.next_outgoing_id,
            incoming_window: INCOMING_WINDOW,
            outbound: Outbound {
                next_transfer_id: 0,
                window: request.incoming_window,
                next_delivery_number: 0,
                unsettled: BTreeMap::new(),
                mid_delivery: None,
            },
            blocked: Vec::new(),
        }
    }

    /// Whether the link is one that neither side has detached.
    pub(super) fn has_live_link(&self, id: LinkId) -> bool {
        self.links.get(&id.handle).is_some_and(|link| link.id == id && !link.is_detached())
    }

    /// Handles a frame that came on the session's channel.
    pub(super) fn handle(
        &mut self,
        body: FrameBody,
        transport: &mut Transport<T>,
        turns: &mut VecDeque<LinkId>,
    ) -> Result<(), AmqpError> {
        match body {
            FrameBody::Attach(attach) => self.on_attach(attach, transport)?,
            FrameBody::Detach(detach) => self.on_detach(&detach, transport),
            FrameBody::Flow(flow) => self.on_flow(&flow, transport, turns),
            FrameBody::Disposition(disposition) => self.on_disposition(&disposition, transport),
            FrameBody::Transfer(frame) => {
                self.count_incoming_transfer(transport);
                // A transfer cannot unblock a link.
                return self.on_transfer(&frame, transport);
            }
            _ => {
                return Err(AmqpError::illegal_state("the connection or session is open already"));
            }
        }
        if self.outbound.window > 0 {
            self.unblock_links(turns);
        }
        Ok(())
    }

    /// Gives each blocked link another turn.
    pub(super) fn unblock_links(&mut self, turns: &mut VecDeque<LinkId>) {
        turns.extend(self.blocked.drain(..));
    }

    fn count_incoming_transfer(&mut self, transport: &mut Transport<T>) {
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        self.incoming_window -= 1;
        if self.incoming_window <= INCOMING_WINDOW / 2 {
            self.put_flow(None, transport);
        }
    }

    fn on_flow(&mut self, flow: &Flow, transport: &mut Transport<T>, turns: &mut VecDeque<LinkId>) {
        let frames_under_way =
            under_way(self.outbound.next_transfer_id, flow.next_incoming_id.unwrap_or(0));
        self.outbound.window = flow.incoming_window.saturating_sub(frames_under_way);
        let handle = flow.handle.as_ref().map(|handle| handle.0);
        if let Some(handle) = handle
            && let Some(link) = self.links.get_mut(&handle)
            && let LinkState::Sending(sending) = &mut link.state
        {
            sending.set_credit(flow);
            sending.ask_for_turn(link.id, turns);
            transport.report(ConnectionEvent::Demand(link.id));
        }
        if flow.echo {
            self.put_flow(handle, transport);
        }
    }

    /// Tells the client the state of the session, and that of a link if it is attached. This opens
    /// the incoming window again.
    pub(super) fn put_flow(&mut self, handle: Option<u32>, transport: &mut Transport<T>) {
        self.incoming_window = INCOMING_WINDOW;
        let mut flow = Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: INCOMING_WINDOW,
            next_outgoing_id: self.outbound.next_transfer_id,
            outgoing_window: OUTGOING_WINDOW,
            handle: None,
            delivery_count: None,
            link_credit: None,
            available: None,
            drain: false,
            echo: false,
            properties: None,
        };
        if let Some(handle) = handle
            && let Some(credit) = self.links.get(&handle).and_then(Link::credit_if_attached)
        {
            flow.handle = Some(handle.into());
            flow.delivery_count = Some(credit.delivery_count);
            flow.link_credit = Some(credit.remaining);
            flow.drain = credit.is_draining;
        }
        transport.put(self.channel, &frame::with_all_fields(&flow));
    }

    /// Answers the client's end of the session.
    pub(super) fn end(self, transport: &mut Transport<T>) {
        transport.put(self.channel, &described(END, list([Value::Null])));
        self.drop_links(transport);
    }

    /// Ends every link, without a frame for each.
    pub(super) fn drop_links(self, transport: &mut Transport<T>) {
        transport.link_count -= self.links.len();
        for mut link in self.links.into_values() {
            link.stop(transport);
        }
    }
}

/// How many frames or deliveries the client had yet to get when it counted them. Both counts wrap. A
/// client that counts more than were sent is taken to have them all.
pub(super) fn under_way(sent: u32, counted_by_client: u32) -> u32 {
    (sent.wrapping_sub(counted_by_client) as i32).max(0) as u32
}
