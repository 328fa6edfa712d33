//! The shell of a connection: it locks the machine, and afterwards wakes those whom a change concerns.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::machine::{ChannelRequest, ChannelState, Machine, News, Ticket, unanswered};
use crate::bus::remote::Within;
use crate::error::{Error, Result, ensure, error};
use crate::random::entropy;
use crate::shield::shielded;
use crate::wire::amqp::message::sending::Parcel;

/// What the socket and the callers of one connection share.
pub(super) struct Wire {
    pub(super) id: u64,
    machine: Mutex<Machine>,
    /// It rings when the connection opens or ends.
    bell: Arc<Notify>,
    /// It rings for the socket, when there is something to write.
    output_bell: Notify,
}

impl Wire {
    pub(super) fn new(machine: Machine) -> Wire {
        Wire {
            id: entropy(),
            bell: machine.bell(),
            machine: Mutex::new(machine),
            output_bell: Notify::new(),
        }
    }

    pub(super) fn with<T>(&self, change: impl FnOnce(&mut Machine) -> T) -> T {
        let mut machine = self.machine.lock();
        let result = change(&mut machine);
        let news = machine.take_news();
        let concerns_socket = machine.has_output() || machine.failure().is_some();
        drop(machine);
        if concerns_socket {
            self.output_bell.notify_one();
        }
        for item in news {
            shielded(|| tell(item));
        }
        result
    }

    pub(super) fn is_alive(&self) -> bool {
        self.machine.lock().failure().is_none()
    }

    pub(super) async fn until_open(&self) -> Result<()> {
        until(&self.bell, || self.machine.lock().opening()).await
    }

    /// `None` once the connection has ended, and all of its output is taken.
    pub(super) async fn next_output(&self) -> Option<Bytes> {
        loop {
            let (output, has_ended) =
                self.with(|machine| (machine.take_output(), machine.failure().is_some()));
            if !output.is_empty() {
                return Some(output);
            }
            if has_ended {
                return None;
            }
            self.output_bell.notified().await;
        }
    }
}

fn tell(news: News) {
    match news {
        News::ForOne(bell) => bell.notify_one(),
        News::ForAll(bell) => bell.notify_waiters(),
        // The caller may have given up.
        News::Answer(ticket, answer) => drop(ticket.send(answer)),
    }
}

/// Looks each time that the bell rings, until there is something to see.
async fn until<T>(bell: &Notify, mut look: impl FnMut() -> Option<T>) -> T {
    loop {
        let mut ringing = pin!(bell.notified());
        ringing.as_mut().enable();
        if let Some(seen) = look() {
            return seen;
        }
        ringing.await;
    }
}

/// An AMQP session with its one link, or with a node's two. Dropping it closes them in good order.
pub(super) struct Channel {
    wire: Arc<Wire>,
    number: u16,
    bell: Arc<Notify>,
}

impl Channel {
    /// Ends once the broker has accepted every link.
    pub(super) async fn open(wire: &Arc<Wire>, request: ChannelRequest) -> Result<Channel> {
        let bell = Arc::new(Notify::new());
        let number = wire.with(|machine| machine.open_channel(request, bell.clone()))?;
        let channel = Channel { wire: wire.clone(), number, bell };
        channel.until(|state| state.is_attached()).await?;
        Ok(channel)
    }

    pub(super) fn with<T>(&self, change: impl FnOnce(&mut ChannelState) -> T) -> T {
        self.wire.with(|machine| machine.change_channel(self.number, change))
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.wire.machine.lock().channel(self.number).failure().cloned()
    }

    pub(super) fn is_alive(&self) -> bool {
        self.failure().is_none()
    }

    pub(super) fn has_live_connection(&self) -> bool {
        self.wire.is_alive()
    }

    /// Reads the state, and wakes nobody.
    pub(super) fn look<T>(&self, look: impl FnOnce(&ChannelState) -> T) -> T {
        look(self.wire.machine.lock().channel(self.number))
    }

    /// Waits until something holds. It fails if the channel ends first.
    pub(super) async fn until(&self, holds: impl Fn(&ChannelState) -> bool) -> Result<()> {
        let look = |state: &ChannelState| {
            if holds(state) { Some(Ok(())) } else { state.failure().cloned().map(Err) }
        };
        until(&self.bell, || self.look(look)).await
    }

    /// Asks the broker something at once. Its answer comes later.
    pub(super) fn ask(
        &self,
        question: impl FnOnce(&mut ChannelState, Ticket) -> Result<()>,
    ) -> Result<Answer> {
        let (ticket, answer) = oneshot::channel();
        self.with(|state| question(state, ticket))?;
        Ok(Answer(answer))
    }

    /// Queues a delivery, which leaves at once if there is credit.
    pub(super) fn post(&self, parcel: Parcel) -> Result<Answer> {
        self.ask(|state, ticket| state.live_sender()?.send(parcel, ticket))
    }

    /// Ends once the broker has accepted the delivery.
    pub(super) async fn send(&self, parcel: Parcel, within: Within<'_>) -> Result<()> {
        let transaction_id = self.transaction_id(within)?;
        self.post(Parcel { transaction_id, ..parcel })?.get().await.map(drop)
    }

    pub(super) fn connection_id(&self) -> u64 {
        self.wire.id
    }

    /// It fails for another connection's transaction.
    pub(super) fn transaction_id(&self, within: Within<'_>) -> Result<Option<Bytes>> {
        let Some(enlistment) = within else { return Ok(None) };
        ensure!(
            enlistment.connection_id == self.wire.id,
            InvalidOperation,
            "a transaction lasts as long as its connection, and takes only its own client's handles"
        );
        Ok(Some(enlistment.transaction_id.clone()))
    }

    /// Ends once the broker has let go of the links, or the connection has ended.
    pub(super) async fn close(&self) {
        self.with(ChannelState::close);
        until(&self.bell, || self.look(|state| state.has_ended().then_some(()))).await;
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.with(ChannelState::disown);
    }
}

/// The broker's answer to a send, a settlement or a request. Only a request's and a
/// declare's have any bytes.
pub(super) struct Answer(oneshot::Receiver<Result<Bytes>>);

impl Answer {
    pub(super) async fn get(self) -> Result<Bytes> {
        let silence = || error!(ServiceCommunicationProblem, "the broker never answered");
        self.0.await.unwrap_or_else(|_| Err(unanswered(&silence())))
    }
}
