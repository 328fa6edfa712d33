//! A message in the hands of a handler.

use std::fmt;
use std::future::{pending, poll_fn};
use std::ops::Deref;
use std::task::{Poll, Waker};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use triomphe::Arc;

use super::lock::is_lost_lock;
use crate::bus::client::receiver::Receiver;
use crate::bus::client::session::SessionReceiver;
use crate::bus::model::received::ReceivedMessage;
use crate::bus::model::settlement::Settlement;
use crate::error::{Error, Result};
use crate::shield;

/// A message that a processor has given to its handler. It dereferences to the [`ReceivedMessage`].
///
/// To test a handler alone, make one [from](From) a message, and keep a clone to ask for its
/// [`settlement`](Delivery::settlement).
#[derive(Clone)]
pub struct Delivery(Arc<SharedDelivery>);

struct SharedDelivery {
    /// `None` while a worker keeps the delivery for its next message.
    message: Option<ReceivedMessage>,
    holder: Holder,
    progress: Mutex<DeliveryProgress>,
}

/// Who holds the message's lock.
#[derive(Clone)]
pub(super) enum Holder {
    Receiver(Receiver),
    Session(SessionReceiver),
    /// The delivery was made for a test.
    Nobody,
}

#[derive(Default)]
struct DeliveryProgress {
    standing: Standing,
    /// Why the lock could not be kept.
    loss: Option<Error>,
    /// Those who wait to hear that the lock is lost.
    wakers: Vec<Waker>,
}

impl DeliveryProgress {
    fn is_untouched(&self) -> bool {
        matches!(self.standing, Standing::Unsettled)
            && self.loss.is_none()
            && self.wakers.is_empty()
    }
}

/// What the handler has done about settling the message.
#[derive(Clone, Default)]
pub(super) enum Standing {
    #[default]
    Unsettled,
    /// This settlement is under way, or was dropped on its way.
    Settling(Settlement),
    /// This settlement met a transient error.
    Owed(Settlement),
    /// Its settlement was refused for good.
    Refused,
    /// It has settled the message: in this way, or else by its own means.
    Settled(Option<Settlement>),
}

impl Delivery {
    fn new(message: Option<ReceivedMessage>, holder: Holder) -> Delivery {
        Delivery(Arc::new(SharedDelivery { message, holder, progress: Mutex::default() }))
    }

    /// Moves the message to the dead-letter queue, with this as its `DeadLetterReason`.
    ///
    /// # Errors
    /// As for [`settle`](Delivery::settle).
    pub fn dead_letter(
        &self,
        reason: impl Into<String>,
    ) -> impl Future<Output = Result<()>> + Send {
        self.settle(Settlement::dead_letter().with_reason(reason))
    }

    /// Settles the message now. The processor then leaves it alone, whatever the handler returns.
    ///
    /// # Errors
    /// As for [`Receiver::settle_message`]. After a transient error, the processor makes this
    /// settlement when the handler ends. After any other it abandons the message, even if the handler
    /// returns `Ok`.
    pub async fn settle(&self, settlement: Settlement) -> Result<()> {
        self.move_on(Standing::Settling(settlement.clone()));
        let result = match self.0.holder {
            Holder::Nobody => Ok(()),
            _ => self.receiver().settle(self, &settlement).await,
        };
        self.move_on(match &result {
            Ok(()) => Standing::Settled(Some(settlement)),
            Err(error) if error.is_transient() => Standing::Owed(settlement),
            Err(_) => Standing::Refused,
        });
        if let Err(error) = &result
            && is_lost_lock(error)
        {
            self.lose_lock(error);
        }
        result
    }

    /// Tells the processor that the handler has settled the message by other means, such as a
    /// [`Transaction`](crate::Transaction) that has been committed.
    pub fn mark_settled(&self) {
        self.move_on(Standing::Settled(None));
    }

    /// How [`settle`](Delivery::settle) or [`dead_letter`](Delivery::dead_letter) settled the
    /// message, if either has.
    pub fn settlement(&self) -> Option<Settlement> {
        match self.standing() {
            Standing::Settled(settlement) => settlement,
            _ => None,
        }
    }

    /// The message's session, which has the session's state. `None` outside a session processor.
    /// Leave its closing to the processor.
    pub fn session(&self) -> Option<&SessionReceiver> {
        match &self.0.holder {
            Holder::Session(session) => Some(session),
            Holder::Receiver(_) | Holder::Nobody => None,
        }
    }

    /// Whether the processor has found that the lock is lost. Another handler may have the message
    /// by now, and this one's result is most likely of no effect.
    pub fn is_lock_lost(&self) -> bool {
        self.0.progress.lock().loss.is_some()
    }

    /// Ends when the lock is lost, with the error that says why.
    pub async fn lock_lost(&self) -> Error {
        poll_fn(|context| {
            let mut progress = self.0.progress.lock();
            if let Some(error) = &progress.loss {
                return Poll::Ready(error.clone());
            }
            if !progress.wakers.iter().any(|waker| waker.will_wake(context.waker())) {
                progress.wakers.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }
}

/// The processor's side.
impl Delivery {
    pub(super) fn standing(&self) -> Standing {
        self.0.progress.lock().standing.clone()
    }

    /// Whether the handler has neither settled nor lost anything, and has kept no clone by which it
    /// still could. Asking takes no lock.
    pub(super) fn is_untouched(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some_and(|shared| shared.progress.get_mut().is_untouched())
    }

    pub(super) fn loss(&self) -> Option<Error> {
        self.0.progress.lock().loss.clone()
    }

    /// A message that is settled stays so.
    fn move_on(&self, standing: Standing) {
        let mut progress = self.0.progress.lock();
        if !matches!(progress.standing, Standing::Settled(_)) {
            progress.standing = standing;
        }
    }

    /// Tells the handler that its lock is lost, and returns whether that is news. It is none if the
    /// handler's own settlement may have ended the lock.
    pub(super) fn lose_lock(&self, error: &Error) -> bool {
        let mut progress = self.0.progress.lock();
        let may_be_settled =
            matches!(progress.standing, Standing::Settling(_) | Standing::Settled(_));
        if may_be_settled || progress.loss.is_some() {
            return false;
        }
        progress.loss = Some(error.clone());
        let wakers = std::mem::take(&mut progress.wakers);
        drop(progress);
        wakers.into_iter().for_each(shield::wake);
        true
    }

    pub(super) fn receiver(&self) -> &Receiver {
        match &self.0.holder {
            Holder::Receiver(receiver) => receiver,
            Holder::Session(session) => session,
            Holder::Nobody => unreachable!("a delivery for a test meets no processor"),
        }
    }

    /// It never ends for a message that is settled, which has no lock left to renew.
    pub(super) async fn renew_lock(&self) -> Result<SystemTime> {
        match self.session() {
            Some(session) => session.renew_session_lock().await,
            None if matches!(self.standing(), Standing::Settled(_)) => pending().await,
            None => self.receiver().renew_message_lock(self).await,
        }
    }
}

/// Makes a worker's deliveries. A handler seldom keeps its delivery, so one allocation can serve
/// message after message.
pub(super) struct DeliveryMaker {
    holder: Holder,
    spare: Option<Delivery>,
}

impl DeliveryMaker {
    pub(super) fn new(holder: Holder) -> DeliveryMaker {
        DeliveryMaker { holder, spare: None }
    }

    /// Receives a message straight into its delivery, since a pointer is cheaper than a message to
    /// pass up through futures. It gives `None` after `max_wait`.
    pub(super) fn receive<'a>(
        &mut self,
        receiver: &'a Receiver,
        max_wait: Duration,
    ) -> impl Future<Output = Result<Option<Delivery>>> + use<'a> {
        let mut delivery =
            self.spare.take().unwrap_or_else(|| Delivery::new(None, self.holder.clone()));
        async move {
            let shared = Arc::get_mut(&mut delivery.0).expect("a spare delivery has no clone");
            shared.message = receiver.receive_message_with_max_wait_time(max_wait).await?;
            Ok(shared.message.is_some().then_some(delivery))
        }
    }

    pub(super) fn take_back(&mut self, mut delivery: Delivery) {
        if let Some(shared) = Arc::get_mut(&mut delivery.0)
            && shared.progress.get_mut().is_untouched()
        {
            shared.message = None;
            self.spare = Some(delivery);
        }
    }
}

impl From<ReceivedMessage> for Delivery {
    /// A delivery for a test. Settling it succeeds and reaches no broker, and its lock is never lost.
    fn from(message: ReceivedMessage) -> Delivery {
        Delivery::new(Some(message), Holder::Nobody)
    }
}

impl Deref for Delivery {
    type Target = ReceivedMessage;

    fn deref(&self) -> &ReceivedMessage {
        self.0.message.as_ref().expect("only a spare delivery has no message")
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Delivery").field(&**self).finish()
    }
}
