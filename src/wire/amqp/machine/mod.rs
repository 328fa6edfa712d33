//! A server's side of an AMQP connection, as a pure state machine.
//!
//! It is fed bytes, reports [`Event`]s, takes commands, and leaves bytes to be written. It knows
//! nothing of queues. `T` is whatever its owner wants back when a delivery of its own ends.

mod incoming;
mod links;
mod outgoing;
mod session;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use fe2o3_amqp_types::performatives::{Attach, Open};
use fe2o3_amqp_types::sasl::SaslInit;
pub(super) use incoming::{Arrival, Ticket};
pub(super) use links::LinkId;
pub(super) use outgoing::{Delivery, Payload};
use session::Session;

use super::dialect::Dialect;
use super::frame::{self, CLOSE, Frame, MAX_FRAME_BYTES, OPEN, SASL_MECHANISMS, SASL_OUTCOME};
use super::outcome::Outcome;
use super::refusal::Refusal;
use super::values::{Value, array, described, list};
use crate::tier::MIB;

const PLAIN_HEADER: &[u8] = b"AMQP\0\x01\0\0";
const SASL_HEADER: &[u8] = b"AMQP\x03\x01\0\0";
const MAX_SESSIONS: usize = 5000;
/// No more is read while this much waits to be written, or to be answered.
const MAX_BACKLOG_BYTES: usize = 16 * MIB;

pub(super) enum Event<T> {
    /// Answer with `admit`. There is a name and a secret if the client gave them.
    Login(Option<(String, String)>),
    /// Answer with `accept` or `detach`, now or later.
    Attach(LinkId, Box<Attach>),
    /// Answer with `answer`.
    Arrival(Ticket, Result<Arrival, Refusal>),
    /// The link's `demand` may have changed.
    Demand(LinkId),
    /// Answer with `answer`. There is no `T` for a delivery that has been forgotten.
    Outcome(Ticket, Option<T>, Outcome),
    /// A delivery that never left.
    Unsent(T),
    Detached(LinkId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    FirstHeader,
    Login,
    Admission,
    SecondHeader,
    Opening,
    Open,
    Closed,
}

/// What sessions and links share.
struct Wire<T> {
    output: BytesMut,
    written: u64,
    /// Deliveries that are in the output, each with where it ends.
    leaving: VecDeque<(u64, T)>,
    events: VecDeque<Event<T>>,
    frame_bytes: usize,
    links: usize,
    serial: u64,
    /// The bytes of messages that have begun to arrive, and of those that await an answer.
    partial_bytes: usize,
    unanswered_bytes: usize,
}

pub(super) struct Connection<T> {
    pub(super) dialect: Dialect,
    stage: Stage,
    wire: Wire<T>,
    sessions: BTreeMap<u16, Session<T>>,
    /// Links that have deliveries or the end of a drain to send, and credit to do it with.
    busy: VecDeque<LinkId>,
    idle_timeout: Duration,
    heartbeat: Option<Duration>,
    failure: Option<Refusal>,
}

impl<T: Clone> Connection<T> {
    pub(super) fn new(idle_timeout: Duration) -> Connection<T> {
        let wire = Wire {
            output: BytesMut::new(),
            written: 0,
            leaving: VecDeque::new(),
            events: VecDeque::new(),
            frame_bytes: MAX_FRAME_BYTES,
            links: 0,
            serial: 0,
            partial_bytes: 0,
            unanswered_bytes: 0,
        };
        let (dialect, sessions, busy, heartbeat, failure) = Default::default();
        Connection {
            dialect,
            stage: Stage::FirstHeader,
            wire,
            sessions,
            busy,
            idle_timeout,
            heartbeat,
            failure,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    pub(super) fn is_closed(&self) -> bool {
        self.stage == Stage::Closed
    }

    /// Why this side closed it.
    pub(super) fn failure(&self) -> Option<&Refusal> {
        self.failure.as_ref()
    }

    pub(super) fn wants_input(&self) -> bool {
        !self.is_closed() && self.wire.output.len() + self.wire.unanswered_bytes < MAX_BACKLOG_BYTES
    }

    /// How often the client must hear something.
    pub(super) fn heartbeat_interval(&self) -> Option<Duration> {
        self.heartbeat.filter(|_| self.is_open())
    }

    pub(super) fn beat(&mut self) {
        if self.wire.output.is_empty() {
            frame::put_with(&mut self.wire.output, 0, &[], &[][..]);
        }
    }

    pub(super) fn output(&self) -> &[u8] {
        &self.wire.output
    }

    pub(super) fn wrote(&mut self, count: usize) {
        let Wire { output, written, leaving, .. } = &mut self.wire;
        output.advance(count);
        *written += count as u64;
        leaving.drain(..leaving.partition_point(|(end, _)| end <= written));
        self.pump();
    }

    pub(super) fn next_event(&mut self) -> Option<Event<T>> {
        self.wire.events.pop_front()
    }

    /// Takes one header or frame off the input, and tells whether there was one.
    pub(super) fn read(&mut self, input: &mut BytesMut) -> bool {
        let read = match self.stage {
            Stage::Admission | Stage::Closed => Ok(false),
            Stage::FirstHeader | Stage::SecondHeader => self.read_header(input),
            _ => match frame::take(input) {
                Ok(Some((channel, frame))) => self.handle(channel, frame).map(|()| true),
                other => other.map(|_| false),
            },
        };
        self.pump();
        read.unwrap_or_else(|refusal| {
            self.close(Some(refusal));
            true
        })
    }

    fn read_header(&mut self, input: &mut BytesMut) -> Result<bool, Refusal> {
        if input.len() < PLAIN_HEADER.len() {
            return Ok(false);
        }
        let header = input.split_to(PLAIN_HEADER.len());
        if header == PLAIN_HEADER {
            self.wire.output.extend_from_slice(PLAIN_HEADER);
            self.stage = Stage::Opening;
            return Ok(true);
        }
        self.wire.output.extend_from_slice(SASL_HEADER);
        if header != SASL_HEADER || self.stage != Stage::FirstHeader {
            return Err(Refusal::unsupported("only AMQP 1.0 is spoken here"));
        }
        let mechanisms = array(0xB3, ["MSSBCBS", "ANONYMOUS", "PLAIN"].map(Value::from));
        self.wire.put(0, &described(SASL_MECHANISMS, list([mechanisms])));
        self.stage = Stage::Login;
        Ok(true)
    }

    fn handle(&mut self, channel: u16, frame: Frame) -> Result<(), Refusal> {
        match (self.stage, frame) {
            (_, Frame::Heartbeat) => {}
            (Stage::Login, Frame::SaslInit(init)) => self.log_in(&init),
            (Stage::Opening, Frame::Open(open)) => self.open(&open),
            (Stage::Open, Frame::Close) => self.close(None),
            (Stage::Open, Frame::Begin(begin)) if !self.sessions.contains_key(&channel) => {
                if self.sessions.len() == MAX_SESSIONS {
                    return Err(Refusal::over_limit("sessions", MAX_SESSIONS));
                }
                self.sessions.insert(channel, Session::begin(channel, &begin, &mut self.wire));
            }
            (Stage::Open, Frame::End) => {
                self.sessions.remove(&channel).into_iter().for_each(|own| own.end(&mut self.wire));
            }
            (Stage::Open, frame) => {
                let session = self.sessions.get_mut(&channel);
                let session =
                    session.ok_or_else(|| Refusal::illegal("the channel has no session"))?;
                session.handle(frame, &mut self.wire, &mut self.busy)?;
            }
            _ => return Err(Refusal::illegal("a frame came before its turn in the handshake")),
        }
        Ok(())
    }

    fn log_in(&mut self, init: &SaslInit) {
        let response = init.initial_response.as_ref().map_or(&[][..], |own| own);
        let login = (init.mechanism.as_str() == "PLAIN")
            .then(|| crate::wire::auth::access::plain_login(response));
        self.stage = Stage::Admission;
        self.wire.events.push_back(Event::Login(login));
    }

    pub(super) fn admit(&mut self, admitted: Result<(), Refusal>) {
        let code = Value::U8(admitted.is_err().into());
        self.wire.put(0, &described(SASL_OUTCOME, list([code, Value::Null])));
        match admitted {
            Ok(()) => self.stage = Stage::SecondHeader,
            Err(refusal) => self.close(Some(refusal)),
        }
    }

    fn open(&mut self, theirs: &Open) {
        self.dialect = Dialect::of(theirs);
        self.wire.frame_bytes = (theirs.max_frame_size.0 as usize).clamp(512, MAX_FRAME_BYTES);
        let patience = theirs.idle_time_out.filter(|millis| *millis > 0);
        self.heartbeat = patience.map(|millis| Duration::from_millis((millis / 2).max(10).into()));
        let ours = Open {
            container_id: "hearthbus".into(),
            hostname: None,
            max_frame_size: (MAX_FRAME_BYTES as u32).into(),
            channel_max: (MAX_SESSIONS as u16 - 1).into(),
            // Half, as the standard asks, so that a late heartbeat is not fatal.
            idle_time_out: Some((self.idle_timeout.as_millis() / 2) as u32),
            outgoing_locales: None,
            incoming_locales: None,
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        self.wire.put(0, &frame::padded(OPEN, &ours));
        self.stage = Stage::Open;
    }

    /// Ends every link. The output still has to be written.
    pub(super) fn close(&mut self, failure: Option<Refusal>) {
        if self.is_open() {
            self.wire
                .put(0, &described(CLOSE, list([failure.as_ref().map(Refusal::to_value).into()])));
        }
        let sessions = std::mem::take(&mut self.sessions);
        sessions.into_values().for_each(|session| session.drop_links(&mut self.wire));
        self.stage = Stage::Closed;
        self.failure = self.failure.take().or(failure);
    }

    /// For when nothing more can be written. Whatever was still in the output never left.
    pub(super) fn abort(&mut self) {
        let leaving = std::mem::take(&mut self.wire.leaving);
        self.wire.events.extend(leaving.into_iter().map(|(_, held)| Event::Unsent(held)));
        self.close(None);
    }

    fn session_of(&mut self, id: LinkId) -> Option<(&mut Session<T>, &mut Wire<T>)> {
        let session = self.sessions.get_mut(&id.channel).filter(|own| own.has(id))?;
        Some((session, &mut self.wire))
    }
}

impl<T> Wire<T> {
    fn put(&mut self, channel: u16, performative: &Value) {
        frame::put(&mut self.output, channel, performative);
    }
}
