//! Sending to an event hub.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::{HubLink, Metadata};
use crate::call::Call;
use crate::call::grouping::{Capacity, Outcomes, send_grouped};
use crate::error::{Result, ensure};
use crate::explain::Forecast;
use crate::faults::Operation;
use crate::hub::model::event::{Appended, EventReceipt};
use crate::hub::shell::{Hub, Target};
use crate::message::{BoundFor, Message, MessageBatch};
use crate::routing::{Placement, key_of_event};
use crate::wait::Reply;

/// How often a buffered producer asks for the partition count.
const BUFFERED_REFRESH: Duration = Duration::from_secs(10);

/// Sends to one event hub. Clones are cheap and share one link.
///
/// An event is a [`Message`]. The hub places one with a partition key by
/// [`Placement::Service`], and gives the others to the partitions in turn. A send whose reply was
/// lost is stored again if it is retried; [`IdempotentProducer`](crate::IdempotentProducer)'s is not.
#[derive(Clone)]
pub struct Producer {
    pub(crate) link: Arc<HubLink>,
    pub(crate) placer: Placer,
}

#[derive(Clone)]
pub(crate) enum Placer {
    Hub,
    Partition(usize),
    Buffered(Arc<Mutex<Metadata>>),
}

impl Producer {
    pub(crate) fn new(hub: Arc<Hub>) -> Producer {
        Producer { link: Arc::new(HubLink::open(hub, true)), placer: Placer::Hub }
    }

    fn reopened(&self, placer: Placer, retries: bool) -> Producer {
        Producer { link: Arc::new(HubLink::open(self.link.hub.clone(), retries)), placer }
    }

    /// A producer that sends to one partition, and refuses events with a key.
    ///
    /// # Errors
    /// `Argument` if the hub has no such partition.
    pub fn to_partition(&self, partition: usize) -> Result<Producer> {
        self.link.hub.check_partition(partition)?;
        Ok(self.reopened(Placer::Partition(partition), self.link.retries))
    }

    /// A producer that places keys as the SDKs' buffered producers do: by
    /// [`Placement::BufferedProducer`], with a partition count that it refreshes every 10 seconds.
    /// It still sends at once.
    #[must_use]
    pub fn with_buffered_placement(&self) -> Producer {
        let metadata = Arc::new(Mutex::new(Metadata::fetch(&self.link.hub)));
        self.reopened(Placer::Buffered(metadata), self.link.retries)
    }

    /// A producer whose first send after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb.
    #[must_use]
    pub fn without_retry(&self) -> Producer {
        self.reopened(self.placer.clone(), false)
    }

    /// How often growth has made it reopen its link.
    pub fn reopen_count(&self) -> u64 {
        self.link.reopenings()
    }

    /// The name of the hub.
    pub fn hub_name(&self) -> &str {
        &self.link.hub.name
    }

    /// An empty batch with this hub's limits.
    pub fn create_batch(&self) -> MessageBatch {
        let limits = self.link.hub.config().limits;
        MessageBatch::new(limits.batch_bytes, limits.batch_events, BoundFor::Hub)
    }

    /// Sends one event.
    ///
    /// # Errors
    /// If the event is too large or its key too long, or the partition is full or down, or the hub
    /// is disabled or gone. Nothing is stored then.
    pub async fn send_event(&self, event: Message) -> Result<EventReceipt> {
        self.send_to([event], None).await.map(|appended| appended.receipt(0))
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
            self.send_to(events, None).await.map(Appended::receipts)
        })
    }

    /// Sends any mix of keys, as [`Sender::send_grouped`](crate::Sender::send_grouped) does.
    pub fn send_grouped(
        &self,
        events: impl IntoIterator<Item = Message>,
    ) -> Reply<'_, Outcomes<EventReceipt>> {
        let events: Vec<Message> = events.into_iter().collect();
        Reply::new(async move {
            let config = self.link.hub.config();
            let capacity =
                Capacity { bytes: config.limits.batch_bytes, messages: config.limits.batch_events };
            let check = |event| {
                let size = config
                    .check_batch(std::slice::from_ref(event), Message::event_size)
                    .map_err(|error| error.on(&config.name))?;
                Ok((key_of_event(event), size))
            };
            Ok(send_grouped(&events, capacity, check, |batch| self.send_events(batch)).await)
        })
    }

    /// Says where these would go now as one batch, and changes nothing. Azure has no such call.
    ///
    /// # Errors
    /// The one that the send would give, leaving aside injected faults, throttling, the error
    /// after growth, and a full partition that it would first try to compact.
    pub fn dry_run(&self, events: &[Message]) -> Result<Vec<Forecast>> {
        let Some(first) = events.first() else { return Ok(Vec::new()) };
        let (hub, call) = (&self.link.hub, Call::internal(&self.link.hub.services));
        let partition =
            self.target(events, &call).and_then(|target| hub.forecast(events, target, &call));
        let partition = partition.map_err(|error| error.on(&hub.name))?;
        Ok(vec![Forecast::placed(key_of_event(first), Some(partition)); events.len()])
    }

    /// For an endpoint's link. Buffered producers hash keys themselves and mix them in a batch, so
    /// the link's partition decides, or else the envelope's key, and each event keeps its own.
    #[cfg(feature = "amqp")]
    pub(crate) async fn send_in_envelope(
        &self,
        mut events: Vec<Message>,
        key: Option<&str>,
    ) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let target = match (&self.placer, key.filter(|key| !key.is_empty())) {
            (Placer::Partition(index), _) => Target::Partition(*index),
            (_, Some(key)) => {
                crate::message::check_id_length("PartitionKey", key)?;
                let keyless = events.iter_mut().filter(|event| event.event_key().is_none());
                keyless.for_each(|event| event.set_partition_key(Some(key)));
                Target::Envelope(Some(key.as_bytes()))
            }
            (_, None) if share_a_key(&events) => Target::Hub,
            (_, None) => Target::Envelope(None),
        };
        self.send_to(events, Some(target)).await.map(drop)
    }

    /// Fails once its hub is gone, or takes no sends.
    #[cfg(feature = "amqp")]
    pub(crate) fn check_link(&self) -> Result<()> {
        self.link.hub.check_exists()?;
        self.link.hub.config().check_send()
    }

    /// `chosen` takes the place of its own target, and of the checks that go with that.
    pub(super) async fn send_to<B>(&self, batch: B, chosen: Option<Target<'_>>) -> Result<Appended>
    where
        B: AsRef<[Message]> + IntoIterator<Item = Message, IntoIter: ExactSizeIterator>,
    {
        let hub = &*self.link.hub;
        let injected = hub.enter(Operation::Send).await?;
        let mut call = Call::new(&hub.services, injected);
        let sent = chosen
            .map_or_else(|| self.target(batch.as_ref(), &call), Ok)
            .and_then(|target| self.link.check().and_then(|()| hub.send(batch, target, &mut call)));
        drop(call);
        hub.services.committed(injected.reply(sent, &hub.name)).await
    }

    pub(crate) fn target(&self, events: &[Message], call: &Call<'_>) -> Result<Target<'static>> {
        let key = events.first().and_then(Message::event_key);
        ensure!(
            share_a_key(events),
            InvalidOperation,
            "all the events of a batch must have the same partition key, or none. Send each key's \
             on their own"
        );
        Ok(match (&self.placer, key) {
            (Placer::Partition(index), _) => {
                ensure!(
                    key.is_none(),
                    Argument,
                    "a send can name a partition or have a partition key, but not both"
                );
                Target::Partition(*index)
            }
            (Placer::Buffered(metadata), Some(key)) => {
                let mut metadata = metadata.lock();
                metadata.refresh(&self.link.hub, call.now, BUFFERED_REFRESH);
                Target::Partition(Placement::BufferedProducer.partition(key, metadata.partitions))
            }
            _ => Target::Hub,
        })
    }
}

/// Whether the events all have the same key, or all have none.
fn share_a_key(events: &[Message]) -> bool {
    events.windows(2).all(|pair| pair[0].event_key() == pair[1].event_key())
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.hub_name()).finish()
    }
}
