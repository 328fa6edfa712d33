//! A Kafka producer, which places records itself.

pub(super) mod delivery;
mod known_topic;
mod options;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use delivery::deliver;
use known_topic::KnownTopic;
pub use options::ProducerOptions;
use parking_lot::Mutex;

use super::Cluster;
use super::cluster::{DEFAULT_PARTITIONS, topic_options};
use super::record::{Record, TimestampType};
use crate::call::{Look, Place, Watch, wait_for};
use crate::error::{Result, ensure};
use crate::hub::model::event::EventReceipt;
use crate::hub::shell::{Destination, Hub};
use crate::message::Message;
use crate::random::Random;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// Sends records to any topic. Clones are cheap and share what it knows of the topics.
///
/// It hashes keys with the partition count that it last fetched, so after a hub has grown it keeps
/// to the old partitions until its next refresh. It sends each record at once.
#[derive(Clone)]
pub struct Producer(Arc<SharedProducer>);

/// What the clones of a producer share.
struct SharedProducer {
    cluster: Cluster,
    options: ProducerOptions,
    state: Mutex<PlacementState>,
}

struct PlacementState {
    topics: BTreeMap<Arc<str>, KnownTopic>,
    random: Random,
}

impl Producer {
    pub(super) fn new(cluster: Cluster, options: ProducerOptions) -> Producer {
        let random = Random::new(cluster.hubs().services.draw());
        let state = Mutex::new(PlacementState { topics: BTreeMap::new(), random });
        Producer(Arc::new(SharedProducer { cluster, options, state }))
    }

    /// Sends a record. The receipt's sequence number is its offset.
    ///
    /// # Errors
    /// Those with a code have it in [`Error::kafka_error`](crate::Error::kafka_error).
    pub async fn send(&self, topic: &str, record: Record) -> Result<EventReceipt> {
        let options = &self.0.options;
        let hub = self.find_or_create(topic)?;
        let named_partition = record.partition;
        let message = record.into_message(TimestampType::of(&hub));
        let partition = match named_partition {
            Some(partition) => {
                self.wait_for_partition(&hub, partition).await?;
                partition
            }
            None => self.choose_partition(&hub, &message),
        };
        let mut sequencer =
            options.is_idempotent.then(|| self.with_topic(&hub, KnownTopic::take_sequencer));
        let claim = sequencer.as_mut().map(|sequencer| sequencer.claim_next(partition));
        // After a failure the sequencer is dropped, since its next number is not known.
        let receipt = deliver(&hub, message, Destination::Kafka(partition, claim), options).await?;
        self.with_topic(&hub, |topic, _| topic.idle_sequencers.extend(sequencer));
        Ok(receipt)
    }

    /// The number of partitions that it believes a topic to have.
    pub fn partition_count(&self, topic: &str) -> Result<usize> {
        let hub = self.find_or_create(topic)?;
        Ok(self.with_topic(&hub, |topic, _| topic.partition_count()))
    }

    fn find_or_create(&self, topic: &str) -> Result<Arc<Hub>> {
        let cluster = &self.0.cluster;
        let found = cluster.hubs().find(topic);
        if found.is_ok() || !self.0.options.creates_topics {
            return found;
        }
        match cluster.directory().create_hub(topic, topic_options(DEFAULT_PARTITIONS)) {
            Ok(hub) => Ok(hub),
            // Another client may have created it first.
            Err(refusal) => cluster.hubs().find(topic).map_err(|_| refusal),
        }
    }

    /// Locks what the producer knows of a hub, after any refresh that is due.
    fn with_topic<T>(
        &self,
        hub: &Arc<Hub>,
        operation: impl FnOnce(&mut KnownTopic, &mut Random) -> T,
    ) -> T {
        let PlacementState { topics, random } = &mut *self.0.state.lock();
        let topic = topics.entry(hub.name.clone()).or_insert_with(|| KnownTopic::fetch(hub));
        topic.refresh(hub, self.0.options.metadata_max_age);
        operation(topic, random)
    }

    fn choose_partition(&self, hub: &Arc<Hub>, message: &Message) -> usize {
        let partitioner = self.0.options.partitioner;
        let now = hub.services.clock.time();
        self.with_topic(hub, |topic, random| topic.place(message, partitioner, now, random))
    }

    async fn wait_for_partition(&self, hub: &Arc<Hub>, partition: usize) -> Result<()> {
        let clock = &hub.services.clock;
        let max_block = self.0.options.max_block;
        let deadline = clock.time().plus(max_block);
        let mut watch = GrowthWatch { producer: self, hub, partition, deadline };
        ensure!(
            wait_for(&mut watch, clock).await?.is_some(),
            ServiceTimeout / UnknownTopicOrPartition,
            "partition {partition} of '{}' was not in the metadata after {max_block:?}",
            hub.name
        );
        Ok(())
    }
}

/// Waits until a hub has the partition that a record names.
struct GrowthWatch<'w> {
    producer: &'w Producer,
    hub: &'w Arc<Hub>,
    partition: usize,
    deadline: Time,
}

impl<'w> Watch<'w> for GrowthWatch<'w> {
    type Found = ();

    async fn look(&mut self) -> Result<Look<()>> {
        let GrowthWatch { producer, hub, partition, .. } = *self;
        // A client learns only of growth that is on disk.
        hub.services.store.commit().await?;
        hub.check_exists()?;
        let exists = producer.with_topic(hub, |topic, _| topic.discover(hub, partition));
        Ok(exists.then_some(()).into())
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        Ok(vec![self.hub.waiters.join(WaitKey::Anyone)])
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.0.options).finish()
    }
}
