//! A session's flow control, which counts transfer frames in both directions.

use fe2o3_amqp_types::performatives::{Begin, Flow};

use super::outbox::Outbox;
use crate::wire::amqp::frame::with_all_fields;

/// Links' credit is what bounds a broker, so this is simply renewed when half of it is used.
const WINDOW_FRAMES: u32 = 5000;

pub(super) struct Windows {
    /// This side's number of the channel.
    pub(super) channel: u16,
    next_outgoing_id: u32,
    /// How many more frames the broker will take.
    room: u32,
    next_incoming_id: u32,
    incoming_since_flow: u32,
}

/// What a flow says of one link.
#[derive(Clone, Copy)]
pub(super) struct LinkFlow {
    pub(super) handle: u32,
    pub(super) delivery_count: u32,
    pub(super) credit: u32,
    pub(super) drains: bool,
}

impl Windows {
    pub(super) fn begin(channel: u16, outbox: &mut Outbox) -> Windows {
        let begin = Begin {
            remote_channel: None,
            next_outgoing_id: 0,
            incoming_window: WINDOW_FRAMES,
            outgoing_window: WINDOW_FRAMES,
            handle_max: Default::default(),
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        outbox.put(channel, &with_all_fields(&begin));
        Windows {
            channel,
            next_outgoing_id: 0,
            room: 0,
            next_incoming_id: 0,
            incoming_since_flow: 0,
        }
    }

    pub(super) fn take_begin(&mut self, begin: &Begin) {
        self.room = begin.incoming_window;
        self.next_incoming_id = begin.next_outgoing_id;
    }

    pub(super) fn take_flow(&mut self, flow: &Flow) {
        let on_their_way = self.next_outgoing_id.wrapping_sub(flow.next_incoming_id.unwrap_or(0));
        self.room = flow.incoming_window.saturating_sub(on_their_way);
    }

    pub(super) fn has_room(&self) -> bool {
        self.room > 0
    }

    pub(super) fn count_outgoing(&mut self, outbox: &mut Outbox) {
        self.room -= 1;
        self.next_outgoing_id = self.next_outgoing_id.wrapping_add(1);
        // A broker may hold this side to the outgoing window that it last announced.
        if self.next_outgoing_id.is_multiple_of(WINDOW_FRAMES / 2) {
            self.send_flow(None, outbox);
        }
    }

    pub(super) fn count_incoming(&mut self, outbox: &mut Outbox) {
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        self.incoming_since_flow += 1;
        if self.incoming_since_flow >= WINDOW_FRAMES / 2 {
            self.send_flow(None, outbox);
        }
    }

    pub(super) fn send_flow(&mut self, link: Option<LinkFlow>, outbox: &mut Outbox) {
        self.incoming_since_flow = 0;
        let flow = Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: WINDOW_FRAMES,
            next_outgoing_id: self.next_outgoing_id,
            outgoing_window: WINDOW_FRAMES,
            handle: link.map(|link| link.handle.into()),
            delivery_count: link.map(|link| link.delivery_count),
            link_credit: link.map(|link| link.credit),
            available: None,
            drain: link.is_some_and(|link| link.drains),
            echo: false,
            properties: None,
        };
        outbox.put(self.channel, &with_all_fields(&flow));
    }
}
