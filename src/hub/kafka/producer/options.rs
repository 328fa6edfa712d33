//! The settings of a Kafka producer.

use std::time::Duration;

use super::delivery::PROMPT_RETRIES;
use crate::hub::kafka::partitioner::Partitioner;
use crate::time::minutes;

/// The settings of a producer. The defaults are those of Kafka's Java client, except for retries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ProducerOptions {
    pub(super) partitioner: Partitioner,
    pub(super) metadata_max_age: Duration,
    pub(super) is_idempotent: bool,
    pub(super) retries: u32,
    pub(super) max_block: Duration,
    pub(super) request_timeout: Duration,
    pub(super) creates_topics: bool,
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
