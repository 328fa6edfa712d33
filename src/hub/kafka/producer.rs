//! A Kafka producer, which places records itself.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Cluster;
use super::cluster::topic_options;
use super::partitioner::{Partitioner, Streak};
use super::record::Record;
use crate::call::{Call, WaitKey};
use crate::clock::Sleep;
use crate::error::{Error, Reason, Result, ensure};
use crate::faults::Operation;
use crate::hub::client::link::Metadata;
use crate::hub::model::event::{Appended, EventReceipt};
use crate::hub::partition::{Claim, ProducerId, number_after};
use crate::hub::shell::throttle::next_second;
use crate::hub::shell::{Hub, Target};
use crate::message::Message;
use crate::random::Random;
use crate::time::{Time, minutes};

/// Retries beyond these wait, by Java's `retry.backoff.ms` and `delivery.timeout.ms`.
const PROMPT_RETRIES: u32 = 5;
const BACKOFF: Duration = Duration::from_millis(100);
const DELIVERY_TIMEOUT: Duration = minutes(2);

/// The settings of a producer. But for its retries, the defaults are those of Kafka's Java client.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ProducerOptions {
    partitioner: Partitioner,
    metadata_max_age: Duration,
    is_idempotent: bool,
    retries: u32,
    max_block: Duration,
    request_timeout: Duration,
    creates_topics: bool,
}

impl ProducerOptions {
    /// The defaults that each method names.
    pub fn new() -> ProducerOptions {
        ProducerOptions {
            partitioner: Partitioner::Java,
            metadata_max_age: minutes(5),
            is_idempotent: true,
            retries: PROMPT_RETRIES,
            max_block: minutes(1),
            request_timeout: Duration::from_secs(30),
            creates_topics: false,
        }
    }

    /// How it chooses partitions: as Java does, by default.
    pub fn partitioner(self, partitioner: Partitioner) -> ProducerOptions {
        ProducerOptions { partitioner, ..self }
    }

    /// How often it refreshes a topic's partition count: every 5 minutes by default. This is
    /// Java's `metadata.max.age.ms`, and librdkafka's `topic.metadata.refresh.interval.ms`.
    pub fn metadata_max_age(self, metadata_max_age: Duration) -> ProducerOptions {
        ProducerOptions { metadata_max_age, ..self }
    }

    /// Whether a retry is stored only once. It is by default; in librdkafka it is not.
    pub fn idempotence(self, enabled: bool) -> ProducerOptions {
        ProducerOptions { is_idempotent: enabled, ..self }
    }

    /// How often it tries again after a transient error: 5 times by default. Those come at once,
    /// and any more every 100 milliseconds for up to 2 minutes.
    pub fn retries(self, retries: u32) -> ProducerOptions {
        ProducerOptions { retries, ..self }
    }

    /// How long a record that names a missing partition waits for it: a minute by default.
    pub fn max_block(self, max_block: Duration) -> ProducerOptions {
        ProducerOptions { max_block, ..self }
    }

    /// How long a throttled record waits: 30 seconds by default.
    pub fn request_timeout(self, request_timeout: Duration) -> ProducerOptions {
        ProducerOptions { request_timeout, ..self }
    }

    /// Creates a missing topic, with one partition and 7 days of retention, as Azure does.
    pub fn create_topics(self) -> ProducerOptions {
        ProducerOptions { creates_topics: true, ..self }
    }
}

impl Default for ProducerOptions {
    fn default() -> ProducerOptions {
        ProducerOptions::new()
    }
}

/// Sends records to any topic. Clones are cheap and share what it knows of the topics.
///
/// It hashes keys with the partition count that it last fetched, so after a hub has grown it keeps
/// to the old partitions until its next refresh. It sends each record at once.
#[derive(Clone)]
pub struct Producer(Arc<Inner>);

struct Inner {
    cluster: Cluster,
    options: ProducerOptions,
    state: Mutex<State>,
}

struct State {
    topics: BTreeMap<Arc<str>, Topic>,
    random: Random,
}

struct Topic {
    hub: Weak<Hub>,
    metadata: Metadata,
    streak: Option<Streak>,
    /// A send takes one of these for as long as it lasts, so its retries are never overtaken.
    idle_identities: Vec<Identity>,
}

/// A producer id, and its next number in each partition.
type Identity = (i64, BTreeMap<usize, u32>);

impl Producer {
    pub(super) fn new(cluster: Cluster, options: ProducerOptions) -> Producer {
        let random = Random::new(cluster.hubs().services.draw());
        Producer(Arc::new(Inner {
            cluster,
            options,
            state: Mutex::new(State { topics: BTreeMap::new(), random }),
        }))
    }

    /// Sends a record. The receipt's sequence number is its offset.
    ///
    /// # Errors
    /// Those with a code have it in [`Error::kafka_error`](crate::Error::kafka_error).
    pub async fn send(&self, topic: &str, record: Record) -> Result<EventReceipt> {
        let hub = self.find(topic)?;
        let (named, message) =
            (record.partition, record.into_message(hub.config().options.has_producer_timestamps));
        let partition = match named {
            Some(partition) => self.await_partition(&hub, partition).await?,
            None => self.place(&hub, &message),
        };
        let mut identity = self.0.options.is_idempotent.then(|| {
            self.with(&hub, |own, random| {
                own.idle_identities
                    .pop()
                    .unwrap_or_else(|| ((random.next_u64() >> 1) as i64, BTreeMap::new()))
            })
        });
        let claim = identity.as_mut().map(|(id, numbers)| {
            let next = numbers.entry(partition).or_default();
            let first = std::mem::replace(next, number_after(*next, 1));
            Claim { id: ProducerId::Kafka(*id), epoch: (0, 0), first }
        });
        // After a failure the identity is dropped, since its next number is not known.
        let receipt = self.deliver(&hub, message, Target::Kafka(partition, claim)).await?;
        self.with(&hub, |own, _| own.idle_identities.extend(identity));
        Ok(receipt)
    }

    /// The number of partitions that it believes a topic to have.
    pub fn partition_count(&self, topic: &str) -> Result<usize> {
        Ok(self.with(&self.find(topic)?, |own, _| own.metadata.partitions))
    }

    fn find(&self, topic: &str) -> Result<Arc<Hub>> {
        let cluster = &self.0.cluster;
        cluster.hubs().find(topic).or_else(|missing| {
            if !self.0.options.creates_topics {
                return Err(missing);
            }
            let created = cluster.0.create_hub(topic, topic_options(1));
            created.or_else(|error| cluster.hubs().find(topic).map_err(|_| error))
        })
    }

    fn with<T>(&self, hub: &Arc<Hub>, operation: impl FnOnce(&mut Topic, &mut Random) -> T) -> T {
        let State { topics, random } = &mut *self.0.state.lock();
        let fetch = || Topic {
            hub: Arc::downgrade(hub),
            metadata: Metadata::fetch(hub),
            streak: None,
            idle_identities: Vec::new(),
        };
        let topic = topics.entry(hub.name.clone()).or_insert_with(fetch);
        if topic.hub.as_ptr() != Arc::as_ptr(hub) {
            *topic = fetch();
        }
        topic.metadata.refresh(hub, hub.services.clock.time(), self.0.options.metadata_max_age);
        operation(topic, random)
    }

    fn place(&self, hub: &Arc<Hub>, message: &Message) -> usize {
        let (partitioner, now) = (self.0.options.partitioner, hub.services.clock.time());
        self.with(hub, |Topic { metadata, streak, .. }, random| {
            let by_key = partitioner.by_key(
                message.kafka_key().map(|key| &key[..]),
                metadata.partitions,
                random,
            );
            let sizes = (metadata.partitions, message.event_size());
            by_key.unwrap_or_else(|| partitioner.by_chance(streak, sizes, now, random))
        })
    }

    /// A partition beyond the count that it knows makes it refresh, and then wait.
    async fn await_partition(&self, hub: &Arc<Hub>, partition: usize) -> Result<usize> {
        let max_block = self.0.options.max_block;
        let look = || {
            hub.check_exists()?;
            Ok(self.with(hub, |Topic { metadata, .. }, _| {
                if partition >= metadata.partitions {
                    *metadata = Metadata::fetch(hub);
                }
                Vec::from_iter((partition < metadata.partitions).then_some(()))
            }))
        };
        ensure!(
            !hub.wait_for(WaitKey::Anyone, max_block, look).await?.is_empty(),
            ServiceTimeout / UnknownTopicOrPartition,
            "partition {partition} of '{}' was not in the metadata after {max_block:?}",
            hub.name
        );
        Ok(partition)
    }

    async fn deliver(
        &self,
        hub: &Hub,
        message: Message,
        target: Target<'_>,
    ) -> Result<EventReceipt> {
        let (clock, mut retries) = (&hub.services.clock, 0);
        let gives_up = clock.time().plus(DELIVERY_TIMEOUT);
        let deadline = clock.time().plus(self.0.options.request_timeout);
        loop {
            let error = match produce(hub, std::slice::from_ref(&message), target, deadline).await {
                Err(error) if error.is_transient() => error,
                other => return other.map(|appended| appended.receipt(0)),
            };
            if is_throttled(&error) || retries == self.0.options.retries || clock.time() >= gives_up
            {
                return Err(error);
            }
            retries += 1;
            let pause = if retries > PROMPT_RETRIES { BACKOFF } else { Duration::ZERO };
            Sleep::until(clock, clock.time().plus(pause)).await;
        }
    }
}

/// The broker's side of one request. Throttling delays it, until the deadline.
pub(super) async fn produce(
    hub: &Hub,
    events: &[Message],
    target: Target<'_>,
    deadline: Time,
) -> Result<Appended> {
    let clock = &hub.services.clock;
    loop {
        let sent = hub.enter(Operation::Send).await.and_then(|injected| {
            let mut call = Call::new(&hub.services, injected);
            injected.reply(hub.send(events.to_vec(), target, &mut call), &hub.name)
        });
        match hub.services.committed(sent).await {
            Err(error) if is_throttled(&error) && clock.time() < deadline => {
                Sleep::until(clock, next_second(clock.time()).min(deadline)).await
            }
            other => return other,
        }
    }
}

fn is_throttled(error: &Error) -> bool {
    error.reason() == Some(Reason::Throttled)
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.0.options).finish()
    }
}
