//! A server's side of an AMQP connection, as a pure state machine.
//!
//! It is fed bytes, reports [`ConnectionEvent`]s, takes commands, and leaves bytes to be written. It
//! knows nothing of queues. Throughout, `T` stands for the messages that an outgoing delivery hands
//! over. The machine only keeps it, and gives it back to its owner when the delivery ends.
//!
//! A connection holds sessions, and a session holds links. Each file has one subject, at all three
//! levels:
//!
//! - `handshake`: the protocol headers, the login and the open.
//! - `session`: a session's windows.
//! - `links`: attaching and detaching.
//! - `incoming`: deliveries from the client.
//! - `outgoing`: one link's deliveries to the client. `pump` lets the links take turns.
//! - `dispositions`: settling the deliveries of both directions.

mod dispositions;
mod frame_body;
mod handshake;
mod incoming;
mod links;
mod outgoing;
mod pump;
mod session;
mod terms;
mod transport;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::BytesMut;
pub(super) use dispositions::{AnswerTicket, PendingDelivery};
use fe2o3_amqp_types::performatives::{Attach, Begin};
use frame_body::{FrameBody, read_body};
pub(super) use handshake::Credentials;
pub(super) use incoming::IncomingDelivery;
pub(super) use links::LinkId;
pub(super) use outgoing::OutgoingDelivery;
use session::Session;
pub(super) use terms::LinkTerms;
use transport::Transport;

use super::codes::descriptor::CLOSE;
use super::dialect::Dialect;
use super::error::AmqpError;
use super::frame::{self, Frame};
use super::outcome::DeliveryOutcome;
use super::values::{described, list};
use crate::tier::MIB;

const MAX_SESSIONS: usize = 5000;
/// No more is read while this much waits to be written, or to be answered.
const MAX_BACKLOG_BYTES: usize = 16 * MIB;

/// What the machine asks of its owner, or tells it.
pub(super) enum ConnectionEvent<T> {
    /// The client logs in, with a name and a secret or without. Answer with `answer_login`.
    Login(Option<Credentials>),
    /// The client asks for a link. Answer with `accept` or `detach`, now or later.
    Attach(LinkId, Box<Attach>),
    /// The client has sent a delivery, which is an error if it is too large. Answer with `confirm` or
    /// `reject`.
    Delivery { link: LinkId, ticket: AnswerTicket, delivery: Result<IncomingDelivery, AmqpError> },
    /// The link's `demand` may have changed.
    Demand(LinkId),
    /// The client settles a delivery that it was sent. Answer as for a delivery. There are no
    /// `messages` if the delivery has been forgotten.
    Settlement { ticket: AnswerTicket, messages: Option<T>, outcome: DeliveryOutcome },
    /// A delivery never left.
    Unsent(T),
    /// One side or the other has ended a link.
    Detached(LinkId),
}

/// The stages in the order in which a connection goes through them. A client that does not log in
/// goes from the first straight to `AwaitingOpen`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ConnectionStage {
    AwaitingFirstHeader,
    AwaitingLogin,
    /// The machine's owner has yet to answer the login.
    CheckingLogin,
    AwaitingSecondHeader,
    AwaitingOpen,
    Open,
    Closed,
}

pub(super) struct Connection<T> {
    dialect: Dialect,
    stage: ConnectionStage,
    transport: Transport<T>,
    /// By channel.
    sessions: BTreeMap<u16, Session<T>>,
    /// The links that may have deliveries or the end of a drain to send, in the order of their turns.
    turns: VecDeque<LinkId>,
    idle_timeout: Duration,
    heartbeat_interval: Option<Duration>,
    failure: Option<AmqpError>,
}

impl<T: Clone> Connection<T> {
    pub(super) fn new(idle_timeout: Duration) -> Connection<T> {
        Connection {
            dialect: Dialect::default(),
            stage: ConnectionStage::AwaitingFirstHeader,
            transport: Transport::new(),
            sessions: BTreeMap::new(),
            turns: VecDeque::new(),
            idle_timeout,
            heartbeat_interval: None,
            failure: None,
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub(super) fn is_open(&self) -> bool {
        self.stage == ConnectionStage::Open
    }

    pub(super) fn is_closed(&self) -> bool {
        self.stage == ConnectionStage::Closed
    }

    /// Why this side closed the connection.
    pub(super) fn failure(&self) -> Option<&AmqpError> {
        self.failure.as_ref()
    }

    pub(super) fn wants_input(&self) -> bool {
        let backlog_bytes = self.transport.output.len() + self.transport.unanswered_bytes;
        !self.is_closed() && backlog_bytes < MAX_BACKLOG_BYTES
    }

    /// How often the client must hear something.
    pub(super) fn heartbeat_interval(&self) -> Option<Duration> {
        if self.is_open() { self.heartbeat_interval } else { None }
    }

    /// Any output that is waiting does as well as a heartbeat.
    pub(super) fn send_heartbeat(&mut self) {
        if self.transport.output.is_empty() {
            frame::put_heartbeat(&mut self.transport.output);
        }
    }

    /// The bytes that wait to be written.
    pub(super) fn output(&self) -> &[u8] {
        &self.transport.output
    }

    /// Takes that many bytes off the output.
    pub(super) fn wrote(&mut self, count: usize) {
        self.transport.wrote(count);
        self.pump();
    }

    pub(super) fn next_event(&mut self) -> Option<ConnectionEvent<T>> {
        self.transport.next_event()
    }

    /// Takes one protocol header or frame off the input, and tells whether there was one.
    pub(super) fn read(&mut self, input: &mut BytesMut) -> bool {
        use ConnectionStage::*;
        let result = match self.stage {
            CheckingLogin | Closed => Ok(false),
            AwaitingFirstHeader | AwaitingSecondHeader => self.read_protocol_header(input),
            AwaitingLogin | AwaitingOpen | Open => self.read_frame(input),
        };
        self.pump();
        match result {
            Ok(has_read) => has_read,
            Err(error) => {
                self.fail(error);
                true
            }
        }
    }

    fn read_frame(&mut self, input: &mut BytesMut) -> Result<bool, AmqpError> {
        use ConnectionStage::*;
        let Some(Frame { channel, body }) = frame::take(input)? else { return Ok(false) };
        match (self.stage, read_body(body)?) {
            (_, FrameBody::Heartbeat) => {}
            (AwaitingLogin, FrameBody::SaslInit(init)) => self.begin_login(&init),
            (AwaitingOpen, FrameBody::Open(open)) => self.open(&open),
            (Open, FrameBody::Close) => self.close(None),
            (Open, FrameBody::Begin(begin)) if !self.sessions.contains_key(&channel) => {
                self.begin_session(channel, &begin)?;
            }
            (Open, FrameBody::End) => {
                if let Some(session) = self.sessions.remove(&channel) {
                    session.end(&mut self.transport);
                }
            }
            (Open, body) => {
                let Some(session) = self.sessions.get_mut(&channel) else {
                    return Err(AmqpError::illegal_state("the channel has no session"));
                };
                session.handle(body, &mut self.transport, &mut self.turns)?;
            }
            _ => {
                let description = "a frame came before its turn in the handshake";
                return Err(AmqpError::illegal_state(description));
            }
        }
        Ok(true)
    }

    fn begin_session(&mut self, channel: u16, begin: &Begin) -> Result<(), AmqpError> {
        if self.sessions.len() == MAX_SESSIONS {
            return Err(AmqpError::over_limit("sessions", MAX_SESSIONS));
        }
        self.sessions.insert(channel, Session::begin(channel, begin, &mut self.transport));
        Ok(())
    }

    /// Closes the connection because of an error, and ends every link. The output still has to be
    /// written.
    pub(super) fn fail(&mut self, error: AmqpError) {
        self.close(Some(error));
    }

    /// Closes a connection on which nothing more can be written. Whatever was still in the output
    /// never left.
    pub(super) fn abort(&mut self) {
        self.transport.give_back_unwritten();
        self.close(None);
    }

    fn close(&mut self, failure: Option<AmqpError>) {
        if self.is_open() {
            let error = failure.as_ref().map(AmqpError::to_value);
            self.transport.put(frame::CONNECTION_CHANNEL, &described(CLOSE, list([error.into()])));
        }
        for session in std::mem::take(&mut self.sessions).into_values() {
            session.drop_links(&mut self.transport);
        }
        self.stage = ConnectionStage::Closed;
        if self.failure.is_none() {
            self.failure = failure;
        }
    }
}
