//! Finding topics, and the rules for creating and growing them.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result, ensure, error, excerpt};
use crate::hub::kafka::cluster::{
    Cluster, DEFAULT_PARTITIONS, as_invalid_config, grown, topic_options,
};
use crate::hub::model::config::Config;
use crate::hub::model::options::HubOptions;
use crate::hub::shell::Hub;

/// A hub, as the topic of a request.
pub(crate) struct KafkaTopic {
    pub(super) hub: Arc<Hub>,
}

impl KafkaTopic {
    /// The hub's name, in lower case.
    pub(crate) fn name(&self) -> &str {
        &self.hub.name
    }

    pub(crate) fn partition_count(&self) -> usize {
        self.hub.partition_count()
    }

    pub(crate) fn check_partition(&self, partition: usize) -> Result<()> {
        self.hub.check_partition(partition)
    }

    /// From the lowest offset that a consumer may ask for, up to the one that the next record gets.
    pub(super) async fn offsets(&self, partition: usize) -> Result<Range<i64>> {
        self.hub.offsets(partition).await
    }
}

impl Cluster {
    pub(crate) fn topic(&self, name: &str) -> Result<KafkaTopic> {
        Ok(KafkaTopic { hub: self.hubs().find(name)? })
    }

    /// Every topic, in the order of their names.
    pub(crate) fn topics(&self) -> Vec<KafkaTopic> {
        self.hubs().all().into_iter().map(|hub| KafkaTopic { hub }).collect()
    }

    /// Creates a topic for a client that has only named it.
    pub(crate) fn create_default_topic(&self, topic: &str) -> Result<()> {
        self.create_topic(topic, DEFAULT_PARTITIONS)
    }

    /// Says whether [`create_topic_with`](Cluster::create_topic_with) would succeed.
    pub(crate) fn check_new_topic(&self, topic: &str, options: HubOptions) -> Result<()> {
        Config::new(topic, self.round_retention(options), self.hubs().limits)
            .and_then(|config| self.hubs().check_new(&config))
            .map_err(|error| as_invalid_config(error, topic))
    }

    /// Says whether [`create_partitions`](Cluster::create_partitions) would succeed.
    pub(crate) fn check_new_partitions(&self, topic: &str, total: usize) -> Result<()> {
        let config = self.hubs().find(topic)?.config();
        config.updated(grown(config.options.clone(), total)?)?;
        let added_hubs = 0;
        let added_partitions = total - config.options.partitions;
        self.hubs().check_room(added_hubs, added_partitions)
    }
}

/// The settings of a new topic, before its configs. For both numbers, -1 asks for the default.
/// As on Azure, any valid replication factor is taken and has no effect.
pub(crate) fn new_topic_options(partitions: i32, replication_factor: i16) -> Result<HubOptions> {
    ensure!(
        partitions > 0 || partitions == -1,
        Argument / InvalidPartitions,
        "a topic must have at least one partition"
    );
    ensure!(
        replication_factor > 0 || replication_factor == -1,
        Argument / InvalidReplicationFactor,
        "the replication factor must be at least 1"
    );
    Ok(topic_options(if partitions == -1 { DEFAULT_PARTITIONS } else { partitions as usize }))
}

/// The refusal of a request that says which brokers are to hold new partitions.
pub(crate) fn no_replicas() -> Error {
    error!(Argument / InvalidRequest, "there are no replicas to assign")
}

/// Refuses a name that Kafka itself does not allow, so that a client does not wait for it to appear.
pub(crate) fn check_topic_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ensure!(
        name.chars().all(is_allowed) && !matches!(name, "" | "." | ".."),
        Argument / InvalidTopicException,
        "'{}' is not a topic's name; use ASCII letters, digits, '.', '_' and '-'",
        excerpt(name)
    );
    Ok(())
}
