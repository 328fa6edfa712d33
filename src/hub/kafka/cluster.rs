//! A namespace as a Kafka cluster: its clients, and Kafka's administration.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::assignor::PartitionCounts;
use super::consumer::{Consumer, ConsumerOptions};
use super::producer::{Producer, ProducerOptions};
use crate::call::services::Services;
use crate::call::{Addressee, Request};
use crate::error::{Error, ErrorKind, KafkaError, Result, ensure};
use crate::faults::Operation;
use crate::hub::kafka_group::{Caller, Commit, GroupDescription, GroupState};
use crate::hub::model::options::HubOptions;
use crate::hub::model::position::StartPosition;
use crate::hub::shell::Hub;
use crate::hub::shell::coordinator::Coordinator;
use crate::hub::shell::kafka::EventsAhead;
use crate::hub::shell::registry::{HubDirectory, Hubs};
use crate::tier::Tier;
use crate::time::{days, hours};
use crate::wait::Wait;

/// The partitions of a topic that a client creates without saying how many.
pub(super) const DEFAULT_PARTITIONS: usize = 1;

/// A namespace as Kafka's clients see it, from [`Namespace::kafka`](crate::Namespace::kafka).
#[derive(Clone)]
pub struct Cluster(Arc<dyn HubDirectory>);

impl Cluster {
    pub(crate) fn new(namespace: Arc<dyn HubDirectory>) -> Result<Cluster> {
        ensure!(
            namespace.hubs().limits.tier != Tier::Basic,
            InvalidOperation / TopicAuthorizationFailed,
            "the Basic tier has no Kafka; use Standard"
        );
        namespace.hubs().check_open()?;
        Ok(Cluster(namespace))
    }

    pub(super) fn hubs(&self) -> &Arc<Hubs> {
        self.0.hubs()
    }

    pub(super) fn directory(&self) -> &dyn HubDirectory {
        &*self.0
    }

    pub(super) fn coordinator(&self) -> &Coordinator {
        &self.hubs().coordinator
    }

    /// A producer for any topic.
    pub fn create_producer(&self, options: ProducerOptions) -> Producer {
        Producer::new(self.clone(), options)
    }

    /// A consumer of these topics. It joins its group when it is first polled.
    ///
    /// # Errors
    /// `Argument` for a bad name or setting.
    pub fn create_consumer(
        &self,
        topics: impl IntoIterator<Item = impl AsRef<str>>,
        options: ConsumerOptions,
    ) -> Result<Consumer> {
        let mut consumer = Consumer::new(self.clone(), options)?;
        consumer.subscribe(topics)?;
        Ok(consumer)
    }

    /// Creates a hub with 7 days of retention.
    ///
    /// # Errors
    /// The codes `TopicAlreadyExists`, `InvalidTopicException` for a bad name, or `InvalidConfig`
    /// beyond the tier's limits.
    pub fn create_topic(&self, topic: &str, partitions: usize) -> Result<()> {
        self.create_topic_with(topic, topic_options(partitions))
    }

    pub(crate) fn create_topic_with(&self, topic: &str, options: HubOptions) -> Result<()> {
        match self.directory().create_hub(topic, self.round_retention(options)) {
            Ok(_) => Ok(()),
            Err(error) => Err(as_invalid_config(error, topic)),
        }
    }

    /// Azure keeps whole hours and rounds up. Kafka Streams asks for any number of milliseconds.
    pub(super) fn round_retention(&self, options: HubOptions) -> HubOptions {
        if self.hubs().limits.tier == Tier::Unrestricted || options.retention == Duration::MAX {
            return options;
        }
        let whole_hours = options.retention.as_millis().div_ceil(hours(1).as_millis());
        options.retention(hours(whole_hours as u64))
    }

    /// Grows a topic to `total` partitions.
    ///
    /// # Errors
    /// The code `InvalidRequest` on Standard, and `InvalidPartitions` unless the total is higher
    /// and within the tier's limit.
    pub fn create_partitions(&self, topic: &str, total: usize) -> Result<()> {
        self.directory().update_hub(topic, &|options| grown(options, total))?;
        Ok(())
    }

    /// The offset of the first record that was enqueued at or after that time, or else the end.
    pub fn offset_for_time(&self, topic: &str, partition: usize, time: SystemTime) -> Result<i64> {
        let hub = self.hubs().find(topic)?;
        Ok(first_enqueued_from(&hub, partition, time).wait()?.offset())
    }

    /// The ids of the groups that have members, sorted.
    pub fn list_groups(&self) -> Result<Vec<String>> {
        self.hubs().check_open()?;
        let mut ids = self.coordinator().group_ids();
        ids.retain(|id| {
            self.describe_group(id).is_ok_and(|group| group.state() != GroupState::Dead)
        });
        Ok(ids)
    }

    /// The groups that have committed on a topic, with members or without.
    #[cfg(feature = "amqp")]
    pub(crate) fn groups_with_commits_on(&self, topic: &str) -> Vec<String> {
        let has_commit =
            |group: GroupDescription| group.commits().iter().any(|commit| commit.topic() == topic);
        let mut ids = self.coordinator().group_ids();
        ids.retain(|id| self.describe_group(id).is_ok_and(has_commit));
        ids
    }

    /// A group's state and commits. One that was never used is `Dead`.
    pub fn describe_group(&self, group_id: &str) -> Result<GroupDescription> {
        self.hubs().check_open()?;
        self.coordinator().describe(group_id)
    }

    /// Deletes a group's commits, so that it no longer counts against the namespace's limit.
    ///
    /// # Errors
    /// The code `NonEmptyGroup` while it has members.
    pub fn delete_group(&self, group_id: &str) -> Result<()> {
        self.hubs().check_open()?;
        self.hubs().services.blocking(|| self.coordinator().delete(group_id))
    }

    /// For each partition of a topic, how many offsets the group has yet to read after its commit.
    pub fn consumer_lag(&self, topic: &str, group_id: &str) -> Result<Vec<u64>> {
        let hub = self.hubs().find(topic)?;
        let group = self.describe_group(group_id)?;
        let offsets: BTreeMap<usize, i64> = group
            .commits()
            .iter()
            .filter(|commit| commit.topic() == &*hub.name)
            .map(|commit| (commit.partition(), commit.offset()))
            .collect();
        hub.lag(|partition| offsets.get(&partition).copied())
    }

    /// Commits from outside a group, all or none.
    ///
    /// # Errors
    /// The code `UnknownMemberId` while the group has members.
    pub async fn commit_offsets(&self, group_id: &str, commits: &[Commit]) -> Result<()> {
        self.commit_as(group_id, None, commits).await
    }

    /// `caller` is `None` for a commit from outside the group.
    pub(super) async fn commit_as(
        &self,
        group_id: &str,
        caller: Option<Caller<'_>>,
        commits: &[Commit],
    ) -> Result<()> {
        let group = CommittingGroup {
            services: &self.hubs().services,
            group_id,
            first_topic: commits.first().map_or("", Commit::topic),
        };
        let request = Request::begin(&group, Operation::Checkpoint).await?;
        self.hubs().check_open()?;
        for commit in commits {
            self.hubs().find(commit.topic())?.check_partition(commit.partition())?;
        }
        request.finish(self.coordinator().commit(group_id, caller, commits.to_vec())).await
    }

    /// The partition counts of these topics. A topic that does not exist is left out.
    pub(super) fn partition_counts<'a>(
        &self,
        topics: impl IntoIterator<Item = &'a String>,
    ) -> PartitionCounts {
        let mut counts = PartitionCounts::new();
        for topic in topics {
            if let Ok(hub) = self.hubs().find(topic) {
                counts.insert(topic.clone(), hub.partition_count());
            }
        }
        counts
    }
}

/// The addressee of a commit. A refusal names the group, but faults are staged on topics.
struct CommittingGroup<'a> {
    services: &'a Services,
    group_id: &'a str,
    first_topic: &'a str,
}

impl Addressee for CommittingGroup<'_> {
    fn services(&self) -> &Services {
        self.services
    }

    fn path(&self) -> &str {
        self.group_id
    }

    fn fault_paths(&self) -> Vec<&str> {
        vec![self.first_topic]
    }
}

/// The settings of a hub that a Kafka client creates.
pub(super) fn topic_options(partitions: usize) -> HubOptions {
    HubOptions::new().partitions(partitions).retention(days(7))
}

/// Looks up the first record that was enqueued at or after a time.
pub(super) async fn first_enqueued_from(
    hub: &Hub,
    partition: usize,
    time: SystemTime,
) -> Result<EventsAhead> {
    hub.look_up_record(partition, StartPosition::AtTime(time).resolve(None)?).await
}

/// Gives every refusal of a new topic's settings one code, whichever code it had before.
pub(super) fn as_invalid_config(error: Error, topic: &str) -> Error {
    let is_about_the_name = error.kafka_error() == Some(KafkaError::InvalidTopicException);
    if error.kind() != ErrorKind::Argument || is_about_the_name {
        return error;
    }
    Error::new(ErrorKind::Argument, error.text()).on(topic).or_kafka(KafkaError::InvalidConfig)
}

/// A hub's settings with `total` partitions. Unlike Azure, Kafka refuses the present count.
pub(super) fn grown(options: HubOptions, total: usize) -> Result<HubOptions> {
    ensure!(
        total != options.partitions,
        Argument / InvalidPartitions,
        "the topic already has {total} partitions"
    );
    Ok(options.partitions(total))
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.hubs().services.name).finish()
    }
}
