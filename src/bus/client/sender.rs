//! Sending to a queue or topic.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use crate::bus::model::receipt::Receipt;
use crate::bus::remote::RemoteSender;
use crate::bus::shell::{Directory, Entity};
use crate::call::grouping::{Capacity, Outcomes, send_grouped};
use crate::call::retry::{Retrier, RetryPolicy};
use crate::call::side::Side;
use crate::call::{Addressee, Call, Manifest, Request};
use crate::error::Result;
use crate::explain::Forecast;
use crate::faults::Operation;
use crate::message::{BoundFor, Message, MessageBatch};
use crate::random::{derive, entropy};
use crate::routing::{Key, key_of};
use crate::wait::Reply;

/// Sends to one queue or topic. Clones are cheap, and any thread may use one.
#[derive(Clone)]
pub struct Sender {
    side: Side<SenderLink, Arc<dyn RemoteSender>>,
    generates_ids: bool,
    retrier: Option<Arc<Retrier>>,
}

#[derive(Clone)]
struct SenderLink {
    entity: Arc<Entity>,
    /// Keeps the targets of forwards alive.
    _namespace: Arc<dyn Directory>,
}

impl Sender {
    pub(crate) fn new(entity: Arc<Entity>, namespace: Arc<dyn Directory>) -> Sender {
        let link = SenderLink { entity, _namespace: namespace };
        Sender { side: Side::Embedded(link), generates_ids: false, retrier: None }
    }

    pub(crate) fn connected(remote: Arc<dyn RemoteSender>) -> Sender {
        Sender { side: Side::Connected(remote), generates_ids: false, retrier: None }
    }

    /// `what` names the call that needs the entity to be embedded.
    pub(super) fn entity(&self, what: &str) -> Result<&Arc<Entity>> {
        let link = self.side.embedded(what).map_err(|error| error.on(self.entity_path()))?;
        Ok(&link.entity)
    }

    pub(super) fn remote(&self) -> Option<&Arc<dyn RemoteSender>> {
        self.side.connected()
    }

    /// Gives each message without an id a random one, as the old .NET client did.
    ///
    /// A partitioned entity with duplicate detection then accepts such a message, but a retry gets
    /// another id and is delivered too.
    #[must_use]
    pub fn with_generated_message_ids(self) -> Sender {
        Sender { generates_ids: true, ..self }
    }

    /// Tries a send, a schedule or a cancellation again after a transient error. A generated id
    /// stays the same on these retries. If a schedule's reply is lost, its retry is dropped as a
    /// duplicate and, as on Azure, gives a number that cancels nothing.
    ///
    /// # Errors
    /// `Argument` for a policy that is out of range.
    pub fn with_retry(self, policy: RetryPolicy) -> Result<Sender> {
        let retrier = match &self.side {
            Side::Embedded(link) => {
                let services = link.entity.services();
                Retrier::new(policy, &services.clock, || services.draw())?
            }
            Side::Connected(remote) => Retrier::new(policy, remote.clock(), entropy)?,
        };
        Ok(Sender { retrier: Some(Arc::new(retrier)), ..self })
    }

    /// The name of the queue or topic.
    pub fn entity_path(&self) -> &str {
        match &self.side {
            Side::Embedded(link) => link.entity.path(),
            Side::Connected(remote) => remote.path(),
        }
    }

    /// An empty batch with this entity's limits.
    pub fn create_message_batch(&self) -> MessageBatch {
        let config = match &self.side {
            Side::Embedded(link) => &link.entity.fixed_config,
            Side::Connected(remote) => return remote.empty_batch(),
        };
        let bound_for = BoundFor::Bus { generates_ids: self.generates_ids };
        MessageBatch::new(config.batch_bytes, config.batch_messages, bound_for)
    }

    /// Sends one message.
    ///
    /// # Errors
    /// If the message is invalid or too large, or the entity is full, disabled or gone. Nothing is
    /// stored then. After a lost reply or a timeout, the message may have been stored.
    #[expect(clippy::manual_async_fn, reason = "an async fn would keep its arguments twice")]
    pub fn send_message(&self, message: Message) -> impl Future<Output = Result<Receipt>> + Send {
        async move {
            if let Side::Embedded(link) = &self.side
                && self.retrier.is_none()
                && let Some(request) = Request::at_once(&*link.entity)
            {
                return request.perform(|call| self.send_one(&link.entity, message, call));
            }
            Ok(self.send_messages([message]).await?[0])
        }
    }

    /// Sends a batch, which is stored whole or not at all, and gives a receipt for each message.
    ///
    /// # Errors
    /// As for [`send_message`](Sender::send_message). A partitioned entity also refuses a batch
    /// whose messages have different keys, and with duplicate detection the message id is the key
    /// of a message that has no other.
    pub fn send_messages(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Vec<Receipt>> {
        let mut messages: Vec<Message> = messages.into_iter().collect();
        Reply::new(async move {
            if messages.is_empty() {
                return Ok(Vec::new());
            }
            let Some(retrier) = &self.retrier else { return self.send_once(messages).await };
            self.fill_ids(&mut messages);
            retrier.run(|| self.send_once(messages.clone())).await
        })
    }

    async fn send_once(&self, mut batch: Vec<Message>) -> Result<Vec<Receipt>> {
        match &self.side {
            Side::Embedded(SenderLink { entity, .. }) => {
                let send = |batch, call: &mut Call<'_>| self.send_all(entity, batch, call);
                Request::run_with(&**entity, Operation::Send, batch, send).await
            }
            Side::Connected(remote) => {
                self.fill_ids(&mut batch);
                let receipts = vec![Receipt::UNKNOWN; batch.len()];
                remote.send(batch, None).await?;
                Ok(receipts)
            }
        }
    }

    /// Sends any mix of keys, in as many batches as it takes, and gives each message's outcome.
    /// Azure has no such call.
    ///
    /// Each key keeps its order: once one of its batches fails, its later messages get that error
    /// and are not sent. A message that could never be sent fails alone. Only each batch is atomic,
    /// so dropping the future may leave some sent. Keys go one after another, so with entity-wide
    /// detection the copy of an id that is kept need not be the first in the list.
    pub fn send_grouped(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Outcomes<Receipt>> {
        let mut messages: Vec<Message> = messages.into_iter().collect();
        Reply::new(async move {
            self.fill_ids(&mut messages);
            let send = |batch| self.send_messages(batch);
            Ok(match &self.side {
                Side::Embedded(SenderLink { entity, .. }) => {
                    let config = entity.top_level.config();
                    let capacity =
                        Capacity { bytes: config.batch_bytes, messages: config.batch_messages };
                    let check = |message| {
                        let key = config.check_alone(message).map_err(|error| {
                            Manifest::of(&**entity, Operation::Send, message).explain(&error);
                            error.on(&config.path)
                        })?;
                        Ok((key, message.size()))
                    };
                    send_grouped(&messages, capacity, check, send).await
                }
                Side::Connected(remote) => {
                    let batch = remote.empty_batch();
                    let check = |message| {
                        let size =
                            batch.measure(message).map_err(|error| error.on(remote.path()))?;
                        Ok((strictest_key(message), size))
                    };
                    send_grouped(&messages, Capacity::from(&batch), check, send).await
                }
            })
        })
    }

    /// Says what sending these as one batch would do now, and changes nothing. Injected faults and
    /// throttling play no part, and it does not follow a forward. Azure has no such call.
    ///
    /// # Errors
    /// The one that the send would give. `InvalidOperation` if the client is connected.
    pub fn dry_run(&self, messages: &[Message]) -> Result<Vec<Forecast>> {
        let entity = self.entity("a dry run")?;
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let mut messages = messages.to_vec();
        // The ids are those that the send would generate, but their serial numbers are not used up.
        let mut serials = entity.next_id_serial()..;
        let next_id = || generated_id(entity, serials.next().expect("the range has no end"));
        self.fill_ids_from(&mut messages, next_id);
        entity.forecast(&messages).map_err(|error| error.on(entity.path()))
    }

    /// Sends a message to be enqueued at `time`, and gives the number by which to cancel it. When
    /// it is enqueued it gets a new number. A time that has passed enqueues it at once.
    ///
    /// # Errors
    /// As for [`send_message`](Sender::send_message).
    pub async fn schedule_message(&self, message: Message, time: SystemTime) -> Result<i64> {
        let mut message = message.with_scheduled_enqueue_time(time);
        let Side::Connected(remote) = &self.side else {
            return Ok(self.send_message(message).await?.sequence_number().unwrap_or_default());
        };
        self.fill_ids(std::slice::from_mut(&mut message));
        self.with_retries(|| remote.schedule(message.clone())).await
    }

    /// Deletes a scheduled message. Cancelling it again succeeds.
    ///
    /// # Errors
    /// `MessageNotFound` if no message is scheduled under that number.
    pub async fn cancel_scheduled_message(&self, sequence_number: i64) -> Result<()> {
        match &self.side {
            Side::Embedded(SenderLink { entity, .. }) => {
                let cancel =
                    |call: &mut Call<'_>| entity.cancel_scheduled(sequence_number as u64, call);
                self.with_retries(|| Request::run(&**entity, Operation::Send, cancel)).await
            }
            Side::Connected(remote) => {
                self.with_retries(|| remote.cancel_scheduled(sequence_number, None)).await
            }
        }
    }

    async fn with_retries<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        match &self.retrier {
            Some(retrier) => retrier.run(attempt).await,
            None => attempt().await,
        }
    }

    // These two are not generic, so the whole of a send is compiled in this crate and not in the
    // caller's, and its parts can be inlined into each other.

    fn send_one(
        &self,
        entity: &Arc<Entity>,
        message: Message,
        call: &mut Call<'_>,
    ) -> Result<Receipt> {
        let mut batch = [message];
        self.fill_ids(&mut batch);
        entity.send(batch, call)
    }

    fn send_all(
        &self,
        entity: &Arc<Entity>,
        mut batch: Vec<Message>,
        call: &mut Call<'_>,
    ) -> Result<Vec<Receipt>> {
        self.fill_ids(&mut batch);
        entity.send(batch, call)
    }

    #[inline]
    pub(super) fn fill_ids(&self, messages: &mut [Message]) {
        self.fill_ids_from(messages, || self.next_id());
    }

    #[inline]
    fn fill_ids_from(&self, messages: &mut [Message], mut next_id: impl FnMut() -> u128) {
        if !self.generates_ids {
            return;
        }
        for message in messages.iter_mut().filter(|message| !message.has_id()) {
            message.generate_id(next_id());
        }
    }

    fn next_id(&self) -> u128 {
        match &self.side {
            Side::Embedded(link) => generated_id(&link.entity, link.entity.take_id_serial()),
            Side::Connected(_) => u128::from(entropy()) << 64 | u128::from(entropy()),
        }
    }
}

fn generated_id(entity: &Entity, serial: u64) -> u128 {
    let identity = entity.fixed_config.identity;
    let high = derive(identity.wrapping_add(1), serial);
    let low = derive(identity.wrapping_add(2), serial);
    u128::from(high) << 64 | u128::from(low)
}

/// A client cannot learn a remote entity's settings. Batches that share this key suit them all.
fn strictest_key(message: &Message) -> Option<Key<'_>> {
    let detects_duplicates = true;
    key_of(message, detects_duplicates)
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sender").field(&self.entity_path()).finish()
    }
}
