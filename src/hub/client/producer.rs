//! Sending to an event hub.

use std::fmt;
use std::sync::Arc;

use super::connected_producer::ConnectedProducer;
use super::embedded_producer::EmbeddedProducer;
use crate::call::grouping::{Capacity, Outcomes, send_grouped};
use crate::call::retry::{Retrier, RetryPolicy};
use crate::call::side::Side;
use crate::error::Result;
use crate::explain::Forecast;
use crate::hub::model::event::{Appended, EventReceipt};
use crate::hub::remote::RemoteHub;
use crate::hub::shell::{EventBatch, Hub};
use crate::message::{Message, MessageBatch};
use crate::random::entropy;
use crate::routing::key_of_event;
use crate::wait::Reply;

/// Sends to one event hub. Clones are cheap and share one link.
///
/// An event is a [`Message`]. The hub places one with a partition key by
/// [`Placement::Service`](crate::routing::Placement::Service), and gives the others to the partitions in turn. A send whose reply was
/// lost is stored again if it is retried, unless it is an
/// [`IdempotentProducer`](crate::IdempotentProducer)'s.
#[derive(Clone)]
pub struct Producer {
    side: ProducerSide,
    pub(super) retrier: Option<Arc<Retrier>>,
}

type ProducerSide = Side<EmbeddedProducer, ConnectedProducer>;

impl Producer {
    pub(crate) fn new(hub: Arc<Hub>) -> Producer {
        Producer { side: Side::Embedded(EmbeddedProducer::new(hub)), retrier: None }
    }

    pub(crate) async fn connect(hub: Arc<dyn RemoteHub>) -> Result<Producer> {
        Ok(Producer { side: Side::Connected(ConnectedProducer::open(hub).await?), retrier: None })
    }

    fn with_side(&self, side: ProducerSide) -> Producer {
        Producer { side, retrier: self.retrier.clone() }
    }

    /// `what` names the call that needs the hub to be embedded.
    pub(super) fn embedded(&self, what: &str) -> Result<&EmbeddedProducer> {
        self.side.embedded(what).map_err(|error| error.on(self.hub_name()))
    }

    /// A producer that sends to one partition, and refuses events with a key.
    ///
    /// # Errors
    /// `Argument` if the hub has no such partition. A connected producer gets that when it sends.
    pub fn to_partition(&self, partition: usize) -> Result<Producer> {
        Ok(self.with_side(match &self.side {
            Side::Embedded(producer) => Side::Embedded(producer.to_partition(partition)?),
            Side::Connected(producer) => Side::Connected(producer.to_partition(partition)),
        }))
    }

    /// A producer that places keys as the SDKs' buffered producers do: by
    /// [`Placement::BufferedProducer`](crate::routing::Placement::BufferedProducer), with a
    /// partition count that it refreshes every 10 seconds. It still sends at once.
    #[must_use]
    pub fn with_buffered_placement(&self) -> Producer {
        self.with_side(match &self.side {
            Side::Embedded(producer) => Side::Embedded(producer.with_buffered_placement()),
            Side::Connected(producer) => Side::Connected(producer.with_buffered_placement()),
        })
    }

    /// A producer that tries a send again after a transient error. So do the producers that are
    /// made from it, idempotent ones too.
    ///
    /// # Errors
    /// `Argument` for a policy that is out of range.
    pub fn with_retry(&self, policy: RetryPolicy) -> Result<Producer> {
        let (side, retrier) = match &self.side {
            Side::Embedded(producer) => {
                let services = &producer.hub().services;
                let retrier = Retrier::new(policy, &services.clock, || services.draw())?;
                (Side::Embedded(producer.reopened()), retrier)
            }
            Side::Connected(producer) => {
                (self.side.clone(), Retrier::new(policy, producer.hub.clock(), entropy)?)
            }
        };
        Ok(Producer { side, retrier: Some(Arc::new(retrier)) })
    }

    /// A producer whose first send after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb. It has no retry policy either.
    #[must_use]
    pub fn without_retry(&self) -> Producer {
        let side = match &self.side {
            Side::Embedded(producer) => Side::Embedded(producer.without_retry()),
            Side::Connected(producer) => Side::Connected(producer.without_retry()),
        };
        Producer { side, retrier: None }
    }

    /// How often growth has made it reopen its link.
    pub fn reopen_count(&self) -> u64 {
        match &self.side {
            Side::Embedded(producer) => producer.link.reopen_count(),
            Side::Connected(producer) => producer.remote.reopen_count(),
        }
    }

    /// The name of the hub.
    pub fn hub_name(&self) -> &str {
        match &self.side {
            Side::Embedded(producer) => &producer.hub().name,
            Side::Connected(producer) => producer.hub.path(),
        }
    }

    /// An empty batch with this hub's limits.
    pub fn create_batch(&self) -> MessageBatch {
        match &self.side {
            Side::Embedded(producer) => producer.empty_batch(),
            Side::Connected(producer) => producer.remote.empty_batch(),
        }
    }

    /// Sends one event.
    ///
    /// # Errors
    /// If the event is too large or its key too long, or the partition is full or down, or the hub
    /// is disabled or gone. Nothing is stored then.
    pub async fn send_event(&self, event: Message) -> Result<EventReceipt> {
        match &self.side {
            Side::Embedded(producer) => Ok(self.send_embedded(producer, [event]).await?.receipt(0)),
            Side::Connected(producer) => self.send_connected(producer, vec![event]).await,
        }
    }

    /// Sends a batch, which is stored whole in one partition or not at all.
    ///
    /// # Errors
    /// As for [`send_event`](Producer::send_event), and `InvalidOperation` if the keys differ.
    pub fn send_events(
        &self,
        events: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Vec<EventReceipt>> {
        let events: Vec<Message> = events.into_iter().collect();
        Reply::new(async move {
            if events.is_empty() {
                return Ok(Vec::new());
            }
            match &self.side {
                Side::Embedded(producer) => {
                    Ok(self.send_embedded(producer, events).await?.receipts())
                }
                Side::Connected(producer) => {
                    let count = events.len();
                    Ok(vec![self.send_connected(producer, events).await?; count])
                }
            }
        })
    }

    /// Sends any mix of keys, as [`Sender::send_grouped`](crate::Sender::send_grouped) does.
    pub fn send_grouped(
        &self,
        events: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Outcomes<EventReceipt>> {
        let events: Vec<Message> = events.into_iter().collect();
        Reply::new(async move {
            let batch = self.create_batch();
            let capacity = Capacity::from(&batch);
            let key_and_size = |event| {
                let size = match &self.side {
                    Side::Embedded(producer) => producer.check_alone(event),
                    Side::Connected(_) => batch.measure(event),
                };
                Ok((key_of_event(event), size.map_err(|error| error.on(self.hub_name()))?))
            };
            Ok(send_grouped(&events, capacity, key_and_size, |batch| self.send_events(batch)).await)
        })
    }

    /// Says where these would go now as one batch, and changes nothing. Azure has no such call.
    ///
    /// # Errors
    /// The one that the send would give, leaving aside injected faults, throttling, the error
    /// after growth, and a full partition that it would first try to compact. `InvalidOperation`
    /// if the client is connected.
    pub fn dry_run(&self, events: &[Message]) -> Result<Vec<Forecast>> {
        self.embedded("a dry run")?.dry_run(events)
    }

    async fn send_embedded(
        &self,
        producer: &EmbeddedProducer,
        batch: impl EventBatch + Clone,
    ) -> Result<Appended> {
        match &self.retrier {
            Some(retrier) => Box::pin(retrier.run(move || producer.send(batch.clone()))).await,
            None => producer.send(batch).await,
        }
    }

    /// It is boxed, so that an embedded send has a small future.
    fn send_connected<'a>(
        &'a self,
        producer: &'a ConnectedProducer,
        events: Vec<Message>,
    ) -> Reply<'a, EventReceipt> {
        match &self.retrier {
            Some(retrier) => Reply::new(retrier.run(move || producer.send(events.clone()))),
            None => Reply::new(producer.send(events)),
        }
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.hub_name()).finish()
    }
}
