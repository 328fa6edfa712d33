//! What all the sessions and links of a connection share: its output, its events and its counts.

use std::collections::VecDeque;

use bytes::{Buf, BytesMut};

use super::ConnectionEvent;
use crate::wire::amqp::frame::{self, MAX_FRAME_BYTES};
use crate::wire::amqp::values::Value;

pub(super) struct Transport<T> {
    pub(super) output: BytesMut,
    /// All the bytes that have ever been taken off the output.
    written_bytes: u64,
    /// The deliveries that are in the output, oldest first.
    unwritten: VecDeque<UnwrittenDelivery<T>>,
    events: VecDeque<ConnectionEvent<T>>,
    /// The largest frame that may be sent.
    pub(super) max_frame_bytes: usize,
    pub(super) link_count: usize,
    pub(super) last_link_serial: u64,
    /// The bytes of the messages that have begun to arrive.
    pub(super) partial_bytes: usize,
    /// The bytes that the tickets count for, until they are answered.
    pub(super) unanswered_bytes: usize,
}

struct UnwrittenDelivery<T> {
    /// What `written_bytes` will be once the delivery has left.
    ends_at: u64,
    messages: T,
}

impl<T> Transport<T> {
    pub(super) fn new() -> Transport<T> {
        Transport {
            output: BytesMut::new(),
            written_bytes: 0,
            unwritten: VecDeque::new(),
            events: VecDeque::new(),
            max_frame_bytes: MAX_FRAME_BYTES,
            link_count: 0,
            last_link_serial: 0,
            partial_bytes: 0,
            unanswered_bytes: 0,
        }
    }

    pub(super) fn put(&mut self, channel: u16, performative: &Value) {
        frame::put(&mut self.output, channel, performative);
    }

    pub(super) fn report(&mut self, event: ConnectionEvent<T>) {
        self.events.push_back(event);
    }

    pub(super) fn next_event(&mut self) -> Option<ConnectionEvent<T>> {
        self.events.pop_front()
    }

    /// Keeps the messages of the delivery that has just been put in the output, until it has left.
    pub(super) fn keep_until_written(&mut self, messages: T) {
        let ends_at = self.written_bytes + self.output.len() as u64;
        self.unwritten.push_back(UnwrittenDelivery { ends_at, messages });
    }

    pub(super) fn wrote(&mut self, count: usize) {
        self.output.advance(count);
        self.written_bytes += count as u64;
        let gone =
            self.unwritten.partition_point(|delivery| delivery.ends_at <= self.written_bytes);
        self.unwritten.drain(..gone);
    }

    pub(super) fn give_back_unwritten(&mut self) {
        for delivery in std::mem::take(&mut self.unwritten) {
            self.report(ConnectionEvent::Unsent(delivery.messages));
        }
    }
}
