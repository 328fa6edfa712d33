//! What the machine leaves for its shell: bytes to write, and news to tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use tokio::sync::{Notify, oneshot};

use crate::error::{Error, ErrorKind, Reason, Result};
use crate::tier::MIB;
use crate::wire::amqp::frame::{self, MIN_FRAME_BYTES};
use crate::wire::amqp::values::Value;

/// No delivery is begun or continued while this much waits to be written.
const FULL_OUTPUT_BYTES: usize = MIB;

/// Stands for a caller that waits for an answer.
pub(crate) type Ticket = oneshot::Sender<Result<Bytes>>;

pub(crate) enum News {
    /// One of those who wait at this bell should look again.
    ForOne(Arc<Notify>),
    ForAll(Arc<Notify>),
    Answer(Ticket, Result<Bytes>),
}

pub(super) struct Outbox {
    pub(super) output: BytesMut,
    pub(super) news: Vec<News>,
    /// The largest frame that may be sent.
    pub(super) max_frame_bytes: usize,
}

impl Outbox {
    pub(super) fn new() -> Outbox {
        Outbox { output: BytesMut::new(), news: Vec::new(), max_frame_bytes: MIN_FRAME_BYTES }
    }

    pub(super) fn is_full(&self) -> bool {
        self.output.len() >= FULL_OUTPUT_BYTES
    }

    pub(super) fn put(&mut self, channel: u16, performative: &Value) {
        frame::put(&mut self.output, channel, performative);
    }

    pub(super) fn answer(&mut self, ticket: Ticket, answer: Result<Bytes>) {
        self.news.push(News::Answer(ticket, answer));
    }

    /// Answers a question that the broker has been asked.
    pub(super) fn answer_asked(&mut self, ticket: Ticket, answer: Result<Bytes>) {
        self.answer(ticket, answer.map_err(mark_if_in_doubt));
    }

    /// Fails questions that the broker has been asked, and will not answer now.
    pub(super) fn fail_asked<K>(&mut self, tickets: &mut BTreeMap<K, Ticket>, failure: &Error) {
        for ticket in std::mem::take(tickets).into_values() {
            self.answer(ticket, Err(unanswered(failure)));
        }
    }
}

/// The error of a question that was asked and never answered, whatever the cause.
pub(crate) fn unanswered(cause: &Error) -> Error {
    with_doubt(cause).because(Reason::ReplyLost)
}

/// An answer that tells of a break does not say whether the broker had done what it was asked.
pub(crate) fn mark_if_in_doubt(answer: Error) -> Error {
    if answer.kind() != ErrorKind::ServiceCommunicationProblem {
        return answer;
    }
    with_doubt(&answer).because(Reason::AnsweredByBreak)
}

fn with_doubt(error: &Error) -> Error {
    let cause = error.text().trim_end_matches('.');
    Error::new(error.kind(), format!("{cause}. The call may or may not have happened"))
}
