//! A client's side of an AMQP connection, as a state machine without I/O or a clock.
//!
//! It is fed bytes and ticks, and leaves bytes to be written and [`News`] to be told. It only keeps
//! the bells and tickets of those who wait, and never rings or answers one itself.
//!
//! Each link has an AMQP session to itself, as in Microsoft's clients, and a node's two links share
//! one. That is a *channel* here, since Service Bus has sessions of its own.
//!
//! - `handshake`: the protocol headers, the login and the open.
//! - `channel`: beginning, attaching and ending. `window` counts a channel's frames.
//! - `sending`: deliveries to the broker, and their outcomes.
//! - `receiving`: deliveries from the broker, and their settlement. `credit` says how many to ask for.

mod channel;
mod credit;
mod handshake;
mod outbox;
mod performative;
mod receiving;
mod sending;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
pub(super) use channel::{ChannelRequest, ChannelState};
pub(super) use credit::MAX_CREDIT;
pub(super) use handshake::Greeting;
use outbox::Outbox;
pub(super) use outbox::{News, Ticket, mark_if_in_doubt, unanswered};
pub(super) use performative::DEAD_LETTER_CONDITION;
use performative::Performative;
pub(super) use receiving::{Arrival, Intake};
pub(super) use sending::max_message_bytes;
use tokio::sync::Notify;

use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::tier::MIB;
use crate::wire::amqp::codes::descriptor::CLOSE;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::{self, CONNECTION_CHANNEL, Frame};
use crate::wire::amqp::values::{described, list};

/// How often the machine is to be given a tick.
pub(super) const TICK: Duration = Duration::from_secs(1);
/// How long an orderly close may take.
const MAX_CLOSING_TICKS: u32 = 5;
/// A broker that provokes this much output and reads none of it is broken.
const MAX_OUTPUT_BYTES: usize = 64 * MIB;

/// The stages in the order in which a connection goes through them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    AwaitingLoginHeader,
    AwaitingMechanisms,
    AwaitingVerdict,
    AwaitingHeader,
    AwaitingOpen,
    Open,
    /// This side has sent its close.
    AwaitingClose,
}

pub(super) struct Machine {
    stage: Stage,
    greeting: Greeting,
    has_logged_in: bool,
    outbox: Outbox,
    bell: Arc<Notify>,
    /// By this side's number. A channel stays until it has ended and its owner has let go of it.
    channels: BTreeMap<u16, ChannelState>,
    /// This side's number of each channel, by the broker's.
    own_numbers: BTreeMap<u16, u16>,
    highest_number: u16,
    heartbeat_interval: Option<Duration>,
    silent_ticks: u32,
    /// `None` until it is asked to close.
    closing_ticks: Option<u32>,
    failure: Option<Error>,
}

impl Machine {
    pub(super) fn new(greeting: Greeting) -> Machine {
        let mut outbox = Outbox::new();
        outbox.output.extend_from_slice(frame::SASL_HEADER);
        Machine {
            stage: Stage::AwaitingLoginHeader,
            greeting,
            has_logged_in: false,
            outbox,
            bell: Arc::default(),
            channels: BTreeMap::new(),
            own_numbers: BTreeMap::new(),
            highest_number: 0,
            heartbeat_interval: None,
            silent_ticks: 0,
            closing_ticks: None,
            failure: None,
        }
    }

    pub(super) fn bell(&self) -> Arc<Notify> {
        self.bell.clone()
    }

    /// Why it has ended, if it has.
    pub(super) fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// `None` while the handshake is under way.
    pub(super) fn opening(&self) -> Option<Result<()>> {
        match &self.failure {
            Some(failure) => Some(Err(failure.clone())),
            None => (self.stage == Stage::Open).then_some(Ok(())),
        }
    }

    /// Whether the key was proved in the login, so that links need no tokens.
    pub(super) fn has_logged_in(&self) -> bool {
        self.has_logged_in
    }

    pub(super) fn heartbeat_interval(&self) -> Option<Duration> {
        self.heartbeat_interval
    }

    pub(super) fn send_heartbeat(&mut self) {
        if !self.has_output() && self.stage == Stage::Open {
            frame::put_heartbeat(&mut self.outbox.output);
        }
    }

    pub(super) fn has_output(&self) -> bool {
        !self.outbox.output.is_empty()
    }

    /// Takes all of the output, which makes room for the deliveries that were held back.
    pub(super) fn take_output(&mut self) -> Bytes {
        let was_full = self.outbox.is_full();
        let output = self.outbox.output.split().freeze();
        if was_full {
            self.change_every_channel(|_| ());
        }
        output
    }

    pub(super) fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.outbox.news)
    }

    pub(super) fn open_channel(
        &mut self,
        request: ChannelRequest,
        bell: Arc<Notify>,
    ) -> Result<u16> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        ensure!(
            self.closing_ticks.is_none(),
            ServiceCommunicationProblem,
            "the connection is closing"
        );
        let free = (0..=self.highest_number).find(|number| !self.channels.contains_key(number));
        let number = free.ok_or_else(|| {
            let limit = self.channels.len();
            error!(
                QuotaExceeded,
                "a connection may have {limit} links; drop some, or connect again"
            )
        })?;
        self.channels.insert(number, ChannelState::begin(number, request, bell, &mut self.outbox));
        Ok(number)
    }

    pub(super) fn channel(&self, number: u16) -> &ChannelState {
        &self.channels[&number]
    }

    /// Makes a change, and then writes whatever follows from it.
    pub(super) fn change_channel<T>(
        &mut self,
        number: u16,
        change: impl FnOnce(&mut ChannelState) -> T,
    ) -> T {
        let channel = self.channels.get_mut(&number).expect("an owned channel is kept");
        let result = change(channel);
        self.flush_channel(number);
        result
    }

    fn change_every_channel(&mut self, change: impl Fn(&mut ChannelState)) {
        let numbers: Vec<u16> = self.channels.keys().copied().collect();
        for number in numbers {
            self.change_channel(number, &change);
        }
    }

    fn flush_channel(&mut self, number: u16) {
        let channel = self.channels.get_mut(&number).expect("the channel has just been used");
        channel.flush(&mut self.outbox);
        if channel.is_forgettable() {
            self.channels.remove(&number);
        }
        self.finish_closing();
    }

    /// Takes every whole header and frame off the input.
    pub(super) fn read(&mut self, input: &mut BytesMut) {
        self.silent_ticks = 0;
        while self.failure.is_none() {
            match self.read_next(input) {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => {
                    let cause = format!("the broker sent nonsense: {}", error.description);
                    self.abort(&cause);
                }
            }
        }
        input.clear();
    }

    /// Tells whether there was anything to read.
    fn read_next(&mut self, input: &mut BytesMut) -> Result<bool, AmqpError> {
        if matches!(self.stage, Stage::AwaitingLoginHeader | Stage::AwaitingHeader) {
            return Ok(self.read_protocol_header(input));
        }
        if self.outbox.output.len() > MAX_OUTPUT_BYTES {
            return Err(AmqpError::illegal_state("it asks for answers and reads none"));
        }
        let Some(Frame { channel, body }) = frame::take(input)? else { return Ok(false) };
        match (self.stage, Performative::read(body)?) {
            (_, Performative::Heartbeat) => {}
            (Stage::AwaitingMechanisms, Performative::Mechanisms(offered)) => self.log_in(&offered),
            (Stage::AwaitingVerdict, Performative::Verdict(code)) => self.take_verdict(code),
            (Stage::AwaitingOpen, Performative::Open(open)) => self.take_open(&open),
            (_, Performative::Close(cause)) => self.take_close(cause),
            (Stage::Open, performative) => self.pass_to_channel(channel, performative)?,
            (Stage::AwaitingClose, _) => {}
            _ => return Err(AmqpError::illegal_state("a frame came before its turn")),
        }
        Ok(true)
    }

    fn pass_to_channel(
        &mut self,
        brokers_number: u16,
        performative: Performative,
    ) -> Result<(), AmqpError> {
        let unknown = || AmqpError::illegal_state("a frame is for no session");
        if let Performative::Begin(begin) = &performative {
            let number = begin.remote_channel.ok_or_else(unknown)?;
            let is_taken = self.own_numbers.contains_key(&brokers_number)
                || self.own_numbers.values().any(|taken| *taken == number);
            if is_taken {
                return Err(AmqpError::illegal_state("a session was begun twice"));
            }
            self.own_numbers.insert(brokers_number, number);
        }
        let number = *self.own_numbers.get(&brokers_number).ok_or_else(unknown)?;
        if let Performative::End(_) = performative {
            self.own_numbers.remove(&brokers_number);
        }
        self.channels
            .get_mut(&number)
            .ok_or_else(unknown)?
            .handle(performative, &mut self.outbox)?;
        self.flush_channel(number);
        Ok(())
    }

    pub(super) fn tick(&mut self) {
        self.change_every_channel(ChannelState::tick);
        if self.stage == Stage::Open {
            self.watch_silence();
        }
        if let Some(ticks) = &mut self.closing_ticks {
            *ticks += 1;
            if *ticks > MAX_CLOSING_TICKS {
                self.abort("the broker did not answer its close");
            }
        }
    }

    /// A network can fail without a word, and a receive would then find nothing for ever. So a broker
    /// that has been silent is probed with an empty session, which every broker answers.
    fn watch_silence(&mut self) {
        let patience = self.greeting.patience_ticks;
        if self.silent_ticks == patience
            && let Ok(probe) = self.open_channel(ChannelRequest::default(), Arc::default())
        {
            self.change_channel(probe, ChannelState::disown);
        }
        if self.silent_ticks == 2 * patience {
            self.abort("the broker stopped answering");
        }
        self.silent_ticks = self.silent_ticks.saturating_add(1);
    }

    /// Closes the channels in good order, and then the connection.
    pub(super) fn close(&mut self) {
        if self.stage != Stage::Open {
            return self.abort("it was given up before it had opened");
        }
        self.closing_ticks = Some(0);
        self.change_every_channel(ChannelState::close);
        self.finish_closing();
    }

    fn finish_closing(&mut self) {
        let is_closing = self.closing_ticks.is_some() && self.failure.is_none();
        if is_closing && self.channels.values().all(ChannelState::has_ended) {
            self.send_close();
        }
    }

    fn send_close(&mut self) {
        if self.stage == Stage::Open {
            self.outbox.put(CONNECTION_CHANNEL, &described(CLOSE, list([])));
            self.stage = Stage::AwaitingClose;
        }
    }

    fn take_close(&mut self, cause: Option<AmqpError>) {
        let has_served = self.channels.values().any(ChannelState::is_attached);
        self.send_close();
        let Some(cause) = cause else { return self.abort("the broker closed it") };
        let cause = cause.into_error();
        match cause.kind() {
            // Connecting again would be refused in the same way.
            ErrorKind::Unauthorized | ErrorKind::QuotaExceeded if !has_served => self.fail(cause),
            _ => self.abort(&format!("the broker closed it: {}", cause.text())),
        }
    }

    /// Ends the connection, unless it has ended, and fails all that waits on it.
    pub(super) fn abort(&mut self, cause: &str) {
        let server = &self.greeting.server;
        self.fail(error!(ServiceCommunicationProblem, "the connection to {server} ended: {cause}"));
    }

    fn fail(&mut self, failure: Error) {
        if self.failure.is_some() {
            return;
        }
        self.failure = Some(failure.clone());
        self.change_every_channel(|channel| channel.lose_connection(&failure));
        self.outbox.news.push(News::ForAll(self.bell.clone()));
    }
}
