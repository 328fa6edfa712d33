//! One AMQP session and its links, which begin and end together.

use std::sync::Arc;

use fe2o3_amqp_types::definitions::Role;
use fe2o3_amqp_types::performatives::{Attach, Begin, Flow};
use tokio::sync::Notify;

use super::MAX_CLOSING_TICKS;
use super::outbox::{News, Outbox};
use super::performative::Performative;
use super::receiving::{Intake, ReceivingLink};
use super::sending::SendingLink;
use super::window::{LinkFlow, Windows};
use crate::error::{Error, ErrorKind, Result, error};
use crate::wire::amqp::codes::descriptor::{DETACH, END};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::with_all_fields;
use crate::wire::amqp::values::{described, list};

/// The links to attach. A node has both kinds.
#[derive(Default)]
pub(crate) struct ChannelRequest {
    pub(crate) sender: Option<Attach>,
    pub(crate) receiver: Option<(Attach, Intake)>,
}

/// The stages in the order in which a channel goes through them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Beginning,
    Begun,
    /// This side has sent its end.
    Ending,
    Ended,
}

pub(crate) struct ChannelState {
    stage: Stage,
    windows: Windows,
    bell: Arc<Notify>,
    /// This side's attaches, in the order of their handles.
    attaches: Vec<Attach>,
    /// The broker's attaches.
    answers: Vec<Attach>,
    sender: Option<SendingLink>,
    receiver: Option<ReceivingLink>,
    /// `None` until it is asked to close.
    closing_ticks: Option<u32>,
    is_owned: bool,
    failure: Option<Error>,
    /// Something has changed that any caller may be waiting for.
    has_news: bool,
}

impl ChannelState {
    pub(super) fn begin(
        number: u16,
        request: ChannelRequest,
        bell: Arc<Notify>,
        outbox: &mut Outbox,
    ) -> ChannelState {
        let mut attaches = Vec::new();
        let mut add = |attach: Attach| {
            let handle = attaches.len() as u32;
            attaches.push(Attach { handle: handle.into(), ..attach });
            handle
        };
        let sender = request.sender.map(|attach| SendingLink::new(add(attach)));
        let receiver = request.receiver.map(|(attach, intake)| {
            ReceivingLink::new(add(attach), intake, outbox.max_frame_bytes)
        });
        ChannelState {
            stage: Stage::Beginning,
            windows: Windows::begin(number, outbox),
            bell,
            attaches,
            answers: Vec::new(),
            sender,
            receiver,
            closing_ticks: None,
            is_owned: true,
            failure: None,
            has_news: false,
        }
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    pub(crate) fn is_attached(&self) -> bool {
        self.answers.len() == self.attaches.len()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    pub(super) fn is_forgettable(&self) -> bool {
        self.has_ended() && !self.is_owned
    }

    /// The name of its first link.
    pub(crate) fn link_name(&self) -> &str {
        &self.attaches[0].name
    }

    /// How the broker accepted its first link.
    pub(crate) fn terms(&self) -> &Attach {
        &self.answers[0]
    }

    /// Its sending link, unless the channel has failed.
    pub(crate) fn live_sender(&mut self) -> Result<&mut SendingLink> {
        self.check_alive()?;
        Ok(self.sender.as_mut().expect("the channel was opened with a sender"))
    }

    /// Its receiving link, unless the channel has failed.
    pub(crate) fn live_receiver(&mut self) -> Result<&mut ReceivingLink> {
        self.check_alive()?;
        Ok(self.receiver_mut())
    }

    pub(crate) fn receiver(&self) -> &ReceivingLink {
        self.receiver.as_ref().expect("the channel was opened with a receiver")
    }

    pub(crate) fn receiver_mut(&mut self) -> &mut ReceivingLink {
        self.receiver.as_mut().expect("the channel was opened with a receiver")
    }

    fn check_alive(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Gives back what has arrived for nobody, and then ends.
    pub(crate) fn close(&mut self) {
        self.closing_ticks.get_or_insert(0);
        if let Some(receiver) = &mut self.receiver {
            receiver.close();
        }
    }

    pub(crate) fn disown(&mut self) {
        self.is_owned = false;
        self.close();
    }

    /// Ends it at once, unless it has failed already.
    pub(crate) fn fail(&mut self, failure: Error) {
        self.failure.get_or_insert(failure);
        self.has_news = true;
    }

    pub(super) fn lose_connection(&mut self, failure: &Error) {
        self.fail(failure.clone());
        self.stage = Stage::Ended;
    }

    pub(super) fn tick(&mut self) {
        if let Some(ticks) = &mut self.closing_ticks {
            *ticks = ticks.saturating_add(1);
        }
        if let Some(sender) = &mut self.sender {
            sender.forget_abandoned();
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.tick();
        }
    }

    pub(super) fn handle(
        &mut self,
        performative: Performative,
        outbox: &mut Outbox,
    ) -> Result<(), AmqpError> {
        match (self.stage, performative) {
            (_, Performative::End(cause)) => self.take_end(cause, outbox),
            (Stage::Ending, _) => {}
            (Stage::Beginning, Performative::Begin(begin)) => self.take_begin(&begin, outbox),
            (Stage::Begun, Performative::Attach(answer)) => self.take_attach(*answer)?,
            (Stage::Begun, Performative::Flow(flow)) => self.take_flow(&flow, outbox),
            (Stage::Begun, Performative::Transfer { transfer, payload }) => {
                self.windows.count_incoming(outbox);
                let receiver = self.receiver.as_mut().ok_or_else(out_of_place)?;
                receiver.take_transfer(&transfer, payload, outbox)?;
            }
            (Stage::Begun, Performative::Disposition(disposition)) => {
                match (&mut self.sender, &mut self.receiver) {
                    (Some(sender), _) if disposition.is_from_receiver => {
                        sender.take_disposition(&disposition, outbox)
                    }
                    (_, Some(receiver)) if !disposition.is_from_receiver => {
                        receiver.take_disposition(&disposition, outbox)
                    }
                    _ => return Err(out_of_place()),
                }
            }
            (Stage::Begun, Performative::Detach(cause)) => self.take_detach(cause),
            _ => return Err(out_of_place()),
        }
        Ok(())
    }

    fn take_begin(&mut self, begin: &Begin, outbox: &mut Outbox) {
        self.windows.take_begin(begin);
        if self.failure.is_some() {
            return self.send_end(outbox);
        }
        self.stage = Stage::Begun;
        for attach in &self.attaches {
            outbox.put(self.windows.channel, &with_all_fields(attach));
        }
    }

    fn take_attach(&mut self, answer: Attach) -> Result<(), AmqpError> {
        let is_asked_for = self.attaches.iter().any(|attach| attach.role != answer.role);
        let is_repeat = self.answers.iter().any(|earlier| earlier.role == answer.role);
        if !is_asked_for || is_repeat {
            return Err(out_of_place());
        }
        // A refusal lacks the broker's end of the link. A detach follows, with the cause.
        match (&answer.role, &mut self.sender, &mut self.receiver) {
            (Role::Receiver, Some(sender), _) if answer.target.is_some() => {
                sender.take_attach(&answer)
            }
            (Role::Sender, _, Some(receiver)) if answer.source.is_some() => {
                receiver.take_attach(&answer)
            }
            _ => return Ok(()),
        }
        self.answers.push(answer);
        self.has_news = true;
        Ok(())
    }

    fn take_flow(&mut self, flow: &Flow, outbox: &mut Outbox) {
        self.windows.take_flow(flow);
        let answer =
            self.answers.iter().find(|answer| Some(&answer.handle) == flow.handle.as_ref());
        let own_state: Option<LinkFlow> =
            match (answer.map(|answer| &answer.role), &mut self.sender, &mut self.receiver) {
                (Some(Role::Receiver), Some(sender), _) => Some(sender.take_flow(flow)),
                (Some(Role::Sender), _, Some(receiver)) => Some(receiver.credit.take_flow(flow)),
                _ => None,
            };
        if flow.echo {
            self.windows.send_flow(own_state, outbox);
        }
    }

    fn take_detach(&mut self, cause: Option<AmqpError>) {
        let failure = ended_by_broker(cause);
        // A link that was let in has outlived its token. The next link brings a new one.
        if self.is_attached() && failure.kind() == ErrorKind::Unauthorized {
            return self.fail(Error::new(ErrorKind::ServiceCommunicationProblem, failure.text()));
        }
        self.fail(failure);
    }

    fn take_end(&mut self, cause: Option<AmqpError>, outbox: &mut Outbox) {
        if self.stage != Stage::Ending {
            self.send_end(outbox);
        }
        self.fail(ended_by_broker(cause));
        self.stage = Stage::Ended;
    }

    /// Writes and tells whatever follows from its state.
    pub(super) fn flush(&mut self, outbox: &mut Outbox) {
        if self.failure.is_none() && self.is_attached() {
            self.flush_links(outbox);
        }
        if self.is_ready_to_close() {
            self.fail(error!(ServiceCommunicationProblem, "the link was closed"));
        }
        if let Some(failure) = self.failure.clone() {
            self.end(&failure, outbox);
        }
        if std::mem::take(&mut self.has_news) {
            outbox.news.push(News::ForAll(self.bell.clone()));
        }
        if self.receiver.as_mut().is_some_and(ReceivingLink::take_call_for_a_taker) {
            outbox.news.push(News::ForOne(self.bell.clone()));
        }
    }

    fn flush_links(&mut self, outbox: &mut Outbox) {
        if let Some(sender) = &mut self.sender {
            sender.flush(&mut self.windows, outbox);
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.flush(&mut self.windows, outbox);
            self.has_news |= receiver.take_end_of_drain();
        }
    }

    fn is_ready_to_close(&self) -> bool {
        let Some(ticks) = self.closing_ticks else { return false };
        let is_draining = self.receiver.as_ref().is_some_and(ReceivingLink::is_draining);
        self.failure.is_none() && (!is_draining || ticks >= MAX_CLOSING_TICKS)
    }

    fn send_end(&mut self, outbox: &mut Outbox) {
        outbox.put(self.windows.channel, &described(END, list([])));
        self.stage = Stage::Ending;
    }

    /// A channel that is still beginning ends after the broker's begin. Some brokers would otherwise
    /// answer only the end, which does not say what it belongs to.
    fn end(&mut self, failure: &Error, outbox: &mut Outbox) {
        if self.stage == Stage::Begun {
            for attach in &self.attaches {
                let is_closed = true;
                let detach = described(DETACH, list([attach.handle.0.into(), is_closed.into()]));
                outbox.put(self.windows.channel, &detach);
            }
            self.send_end(outbox);
        }
        if let Some(sender) = &mut self.sender {
            sender.fail(failure, outbox);
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.fail(failure, outbox);
        }
    }
}

fn ended_by_broker(cause: Option<AmqpError>) -> Error {
    match cause {
        Some(cause) => cause.into_error(),
        None => error!(ServiceCommunicationProblem, "the broker ended the link"),
    }
}

fn out_of_place() -> AmqpError {
    AmqpError::illegal_state("a frame does not suit its session")
}
