//! Sending to an event hub.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::{HubLink, KnownPartitionCount};
use crate::call::grouping::{Capacity, Outcomes, send_grouped};
use crate::call::retry::{Retrier, RetryPolicy};
use crate::call::{Call, Manifest, Request};
use crate::error::{Error, Result, ensure};
use crate::explain::Forecast;
use crate::faults::Operation;
use crate::hub::model::event::{Appended, EventReceipt};
use crate::hub::shell::{Destination, EventBatch, Hub};
use crate::message::{BoundFor, Message, MessageBatch};
use crate::routing::{Placement, key_of_event};
use crate::time::Time;
use crate::wait::Reply;

/// How often a buffered producer asks for the partition count.
const BUFFERED_REFRESH: Duration = Duration::from_secs(10);

/// Sends to one event hub. Clones are cheap and share one link.
///
/// An event is a [`Message`]. The hub places one with a partition key by
/// [`Placement::Service`], and gives the others to the partitions in turn. A send whose reply was
/// lost is stored again if it is retried, unless it is an
/// [`IdempotentProducer`](crate::IdempotentProducer)'s.
#[derive(Clone)]
pub struct Producer {
    pub(super) link: Arc<HubLink>,
    pub(super) placer: Placer,
    pub(super) retrier: Option<Arc<Retrier>>,
}

/// How a producer's batches get their partitions.
#[derive(Clone)]
pub(super) enum Placer {
    /// The hub places them.
    Hub,
    /// They all go to this partition.
    Partition(usize),
    /// The producer places those with a key, by the partition count that it last fetched.
    Buffered(Arc<Mutex<KnownPartitionCount>>),
}

impl Producer {
    pub(crate) fn new(hub: Arc<Hub>) -> Producer {
        Producer { link: Arc::new(HubLink::open(hub)), placer: Placer::Hub, retrier: None }
    }

    /// A producer like this one, but with another placer and a link of its own.
    fn with_placer(&self, placer: Placer) -> Producer {
        Producer { link: Arc::new(self.link.open_another()), placer, retrier: self.retrier.clone() }
    }

    pub(super) fn hub(&self) -> &Hub {
        &self.link.hub
    }

    /// A producer that sends to one partition, and refuses events with a key.
    ///
    /// # Errors
    /// `Argument` if the hub has no such partition.
    pub fn to_partition(&self, partition: usize) -> Result<Producer> {
        self.hub().check_partition(partition)?;
        Ok(self.with_placer(Placer::Partition(partition)))
    }

    /// A producer that places keys as the SDKs' buffered producers do: by
    /// [`Placement::BufferedProducer`], with a partition count that it refreshes every 10 seconds.
    /// It still sends at once.
    #[must_use]
    pub fn with_buffered_placement(&self) -> Producer {
        let metadata = Arc::new(Mutex::new(KnownPartitionCount::fetch(self.hub())));
        self.with_placer(Placer::Buffered(metadata))
    }

    /// A producer that tries a send again after a transient error. So do the producers that are
    /// made from it, idempotent ones too.
    ///
    /// # Errors
    /// `Argument` for a policy that is out of range.
    pub fn with_retry(&self, policy: RetryPolicy) -> Result<Producer> {
        let retrier = Some(Arc::new(Retrier::new(policy, &self.hub().services)?));
        Ok(Producer { retrier, ..self.with_placer(self.placer.clone()) })
    }

    /// A producer whose first send after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb. It has no retry policy either.
    #[must_use]
    pub fn without_retry(&self) -> Producer {
        let link = self.link.open_another().with_retries(false);
        Producer { link: Arc::new(link), placer: self.placer.clone(), retrier: None }
    }

    /// How often growth has made it reopen its link.
    pub fn reopen_count(&self) -> u64 {
        self.link.reopen_count()
    }

    /// The name of the hub.
    pub fn hub_name(&self) -> &str {
        &self.hub().name
    }

    /// An empty batch with this hub's limits.
    pub fn create_batch(&self) -> MessageBatch {
        let limits = self.hub().config().limits;
        MessageBatch::new(limits.batch_bytes, limits.batch_events, BoundFor::Hub)
    }

    /// Sends one event.
    ///
    /// # Errors
    /// If the event is too large or its key too long, or the partition is full or down, or the hub
    /// is disabled or gone. Nothing is stored then.
    pub async fn send_event(&self, event: Message) -> Result<EventReceipt> {
        let appended = self.send([event]).await?;
        Ok(appended.receipt(0))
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
            let appended = self.send(events).await?;
            Ok(appended.receipts())
        })
    }

    /// Sends any mix of keys, as [`Sender::send_grouped`](crate::Sender::send_grouped) does.
    pub fn send_grouped(
        &self,
        events: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Outcomes<EventReceipt>> {
        let events: Vec<Message> = events.into_iter().collect();
        Reply::new(async move {
            let config = self.hub().config();
            let capacity =
                Capacity { bytes: config.limits.batch_bytes, messages: config.limits.batch_events };
            let key_and_size = |event| {
                let size = config
                    .check_batch(std::slice::from_ref(event), Message::event_size)
                    .inspect_err(|error| {
                        Manifest::of(self.hub(), Operation::Send, event).explain(error)
                    })
                    .map_err(|error| error.on(&config.name))?;
                Ok((key_of_event(event), size))
            };
            Ok(send_grouped(&events, capacity, key_and_size, |batch| self.send_events(batch)).await)
        })
    }

    /// Says where these would go now as one batch, and changes nothing. Azure has no such call.
    ///
    /// # Errors
    /// The one that the send would give, leaving aside injected faults, throttling, the error
    /// after growth, and a full partition that it would first try to compact.
    pub fn dry_run(&self, events: &[Message]) -> Result<Vec<Forecast>> {
        let Some(first) = events.first() else { return Ok(Vec::new()) };
        let hub = self.hub();
        let call = Call::internal(&hub.services);
        let name_the_hub = |error: Error| error.on(&hub.name);
        let target = self.target(events, call.now).map_err(name_the_hub)?;
        let partition = hub.forecast(events, target, &call).map_err(name_the_hub)?;
        Ok(vec![Forecast::placed(key_of_event(first), Some(partition)); events.len()])
    }

    async fn send(&self, batch: impl EventBatch + Clone) -> Result<Appended> {
        match &self.retrier {
            Some(retrier) => Box::pin(retrier.run(move || self.send_once(batch.clone()))).await,
            None => self.send_once(batch).await,
        }
    }

    async fn send_once(&self, batch: impl EventBatch) -> Result<Appended> {
        let hub = self.hub();
        Request::run_with(hub, Operation::Send, batch, |batch, call| {
            let target = self.target(batch.as_ref(), call.now)?;
            self.link.check()?;
            hub.send(batch, target, call)
        })
        .await
    }

    /// Checks a batch's keys, and decides who chooses its partition.
    pub(super) fn target(&self, events: &[Message], now: Time) -> Result<Destination<'static>> {
        ensure!(
            share_a_key(events),
            InvalidOperation,
            "all the events of a batch must have the same partition key, or none. Send each key's \
             on their own"
        );
        let key = events.first().and_then(Message::event_key);
        match &self.placer {
            Placer::Hub => Ok(Destination::Hub),
            Placer::Partition(index) => {
                ensure!(
                    key.is_none(),
                    Argument,
                    "a send can name a partition or have a partition key, but not both"
                );
                Ok(Destination::Partition(*index))
            }
            Placer::Buffered(metadata) => {
                let Some(key) = key else { return Ok(Destination::Hub) };
                let mut metadata = metadata.lock();
                metadata.refresh(self.hub(), now, BUFFERED_REFRESH);
                let index = Placement::BufferedProducer.partition(key, metadata.partitions);
                Ok(Destination::Partition(index))
            }
        }
    }
}

/// Whether the events all have the same key, or all have none.
pub(super) fn share_a_key(events: &[Message]) -> bool {
    events.windows(2).all(|pair| pair[0].event_key() == pair[1].event_key())
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.hub_name()).finish()
    }
}
