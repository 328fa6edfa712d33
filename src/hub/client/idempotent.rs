//! Publishing that stores a retried batch once.

use std::fmt;
use std::sync::Arc;

use super::embedded_producer::EmbeddedProducer;
use super::producer::Producer;
use crate::call::retry::Retrier;
use crate::call::{Manifest, Request};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::hub::model::event::EventReceipt;
use crate::hub::partition::{Claim, Epoch, ProducerId, number_after};
use crate::hub::shell::Destination;
use crate::message::Message;
use crate::time::Time;
use crate::wait::Reply;

/// How an idempotent producer names itself to its partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct IdempotentOptions {
    producer_group_id: Option<i64>,
    owner_level: i64,
    starting_number: Option<i32>,
}

impl IdempotentOptions {
    /// A new producer group, at owner level 0.
    pub fn new() -> IdempotentOptions {
        IdempotentOptions::default()
    }

    /// Takes the place of an earlier producer. A partition forgets one after a day's silence.
    pub fn producer_group_id(self, id: i64) -> IdempotentOptions {
        IdempotentOptions { producer_group_id: Some(id), ..self }
    }

    /// The producer disconnects one of its group whose level is the same or lower.
    pub fn owner_level(self, owner_level: i64) -> IdempotentOptions {
        IdempotentOptions { owner_level, ..self }
    }

    /// The number of its first event. By default it follows its group's last, or is 0.
    pub fn starting_number(self, number: i32) -> IdempotentOptions {
        IdempotentOptions { starting_number: Some(number), ..self }
    }
}

/// Sends to one partition, and numbers its events so that the partition can drop repeats.
///
/// After an error, send the same events again: they are stored once, whether or not the first try
/// was. Sending other events gives up on them.
pub struct IdempotentProducer {
    pub(super) producer: EmbeddedProducer,
    retrier: Option<Arc<Retrier>>,
    partition: usize,
    group_id: i64,
    epoch: Epoch,
    /// The publishing number of the next batch's first event.
    next: u32,
    /// The last batch, if it was stored and its reply was lost.
    unconfirmed: Vec<Message>,
}

impl Producer {
    /// Opens an idempotent producer for one partition. Its events cannot have keys.
    ///
    /// # Errors
    /// `Argument` for a partition that the hub lacks or a negative starting number, and
    /// `ProducerDisconnected` if its group has a higher owner level. `InvalidOperation` if the
    /// client is connected.
    pub fn idempotent(
        &self,
        partition: usize,
        options: IdempotentOptions,
    ) -> Result<IdempotentProducer> {
        let IdempotentOptions { producer_group_id, owner_level, starting_number } = options;
        ensure!(
            starting_number.is_none_or(|number| number >= 0),
            Argument,
            "a starting number cannot be negative"
        );
        let producer = self.embedded("an idempotent producer")?.to_partition(partition)?;
        let hub = producer.hub();
        // Dropping a bit keeps a generated id from being negative.
        let group_id = producer_group_id.unwrap_or_else(|| (hub.services.draw() >> 1) as i64);
        let id = ProducerId::Amqp(group_id);
        let link = hub.services.blocking(|| hub.open_producer(partition, id, owner_level))?;
        let next = match starting_number {
            Some(number) => number as u32,
            None => link.next_number.unwrap_or(0),
        };
        Ok(IdempotentProducer {
            producer,
            retrier: self.retrier.clone(),
            partition,
            group_id,
            epoch: link.epoch,
            next,
            unconfirmed: Vec::new(),
        })
    }
}

impl IdempotentProducer {
    /// The id by which a later producer can take this one's place.
    pub fn producer_group_id(&self) -> i64 {
        self.group_id
    }

    /// The number that follows the last acknowledged event's. After 2^31 - 1 comes 0.
    pub fn next_number(&self) -> i32 {
        self.next as i32
    }

    /// Sends a batch, which is stored whole or not at all.
    ///
    /// # Errors
    /// As for [`Producer::send_events`]. `ProducerDisconnected` once another has taken its place,
    /// and `InvalidClientState` if its starting number left a gap.
    pub fn send_events(
        &mut self,
        events: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Vec<EventReceipt>> {
        Reply::new(self.send(events.into_iter().collect()))
    }

    async fn send(&mut self, events: Vec<Message>) -> Result<Vec<EventReceipt>> {
        let Some(retrier) = self.retrier.clone() else {
            return self.send_once(events).await;
        };
        let mut failures = 0;
        loop {
            let error = match self.send_once(events.clone()).await {
                Ok(receipts) => return Ok(receipts),
                Err(error) => error,
            };
            failures += 1;
            retrier.wait_to_retry(error, failures).await?;
        }
    }

    async fn send_once(&mut self, events: Vec<Message>) -> Result<Vec<EventReceipt>> {
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let hub = self.producer.hub();
        let manifest = Manifest::of(hub, Operation::Send, &events);
        let request = Request::begin_with(hub, &manifest).await?;
        let mut call = request.call();
        self.check_before_numbering(&events, call.now)
            .inspect_err(|error| manifest.explain(error))
            .map_err(|error| error.on(&hub.name))?;
        // Other events under the unconfirmed batch's numbers would be dropped as repeats.
        if !self.unconfirmed.is_empty() && self.unconfirmed != events {
            self.next = number_after(self.next, self.unconfirmed.len());
            self.unconfirmed.clear();
        }
        let sent = hub.send(events.clone(), self.target(self.next), &mut call);
        if sent.is_ok() {
            self.unconfirmed = events;
        }
        drop(call);
        let appended = request.finish(sent).await.inspect_err(|error| manifest.explain(error))?;
        self.next = number_after(self.next, appended.len);
        self.unconfirmed.clear();
        Ok(appended.receipts())
    }

    /// Makes a plain producer's checks. A batch that fails them leaves the numbering as it was.
    fn check_before_numbering(&self, events: &[Message], now: Time) -> Result<()> {
        self.producer.target(events, now)?;
        self.producer.link.check()
    }

    /// The target of a batch whose first event has the publishing number `first`.
    pub(super) fn target(&self, first: u32) -> Destination<'static> {
        let id = ProducerId::Amqp(self.group_id);
        let claim = Claim { id, epoch: self.epoch, first };
        Destination::Idempotent(self.partition, claim)
    }
}

impl fmt::Debug for IdempotentProducer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdempotentProducer")
            .field("hub", &self.producer.hub().name)
            .field("partition", &self.partition)
            .field("group_id", &self.group_id)
            .field("epoch", &self.epoch)
            .field("next", &self.next)
            .field("unconfirmed", &self.unconfirmed.len())
            .finish()
    }
}
