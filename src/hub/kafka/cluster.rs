//! A namespace as a Kafka cluster: its clients, and Kafka's administration.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use super::consumer::{Consumer, ConsumerOptions};
use super::producer::{Producer, ProducerOptions};
use crate::call::services::Services;
use crate::call::{Addressee, Call, Request};
use crate::error::{Error, ErrorKind, KafkaError, Result, ensure};
use crate::faults::Operation;
use crate::hub::kafka_group::{Caller, Commit, Group, GroupState};
use crate::hub::model::options::HubOptions;
use crate::hub::model::position::StartPosition;
use crate::hub::shell::coordinator::Coordinator;
use crate::hub::shell::registry::{HubDirectory, Hubs};
use crate::tier::Tier;
use crate::time::{Time, days};

/// A namespace as Kafka's clients see it, from [`Namespace::kafka`](crate::Namespace::kafka).
#[derive(Clone)]
pub struct Cluster(pub(super) Arc<dyn HubDirectory>);

impl Cluster {
    pub(crate) fn new(namespace: Arc<dyn HubDirectory>) -> Result<Cluster> {
        ensure!(
            namespace.hubs().limits.tier != Tier::Basic,
            InvalidOperation / TopicAuthorizationFailed,
            "the Basic tier has no Kafka; use Standard"
        );
        namespace.hubs().check_open().map(|()| Cluster(namespace))
    }

    pub(crate) fn hubs(&self) -> &Arc<Hubs> {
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
        consumer.subscribe(topics).map(|()| consumer)
    }

    /// Creates a hub with 7 days of retention.
    ///
    /// # Errors
    /// The codes `TopicAlreadyExists`, `InvalidTopicException` for a bad name, or `InvalidConfig`
    /// beyond the tier's limits.
    pub fn create_topic(&self, topic: &str, partitions: usize) -> Result<()> {
        self.0
            .create_hub(topic, topic_options(partitions))
            .map(drop)
            .map_err(|error| as_invalid_config(error, topic))
    }

    /// Grows a topic to `total` partitions.
    ///
    /// # Errors
    /// The code `InvalidRequest` on Standard, and `InvalidPartitions` unless the total is higher
    /// and within the tier's limit.
    pub fn create_partitions(&self, topic: &str, total: usize) -> Result<()> {
        self.0.update_hub(topic, &|options| grown(options, total)).map(drop)
    }

    /// The offset of the first record that was enqueued at or after that time, or else the end.
    pub fn offset_for_time(&self, topic: &str, partition: usize, time: SystemTime) -> Result<i64> {
        self.first_at(topic, partition, time).map(|(offset, _)| offset)
    }

    /// With the record's time, if there is a record.
    pub(crate) fn first_at(
        &self,
        topic: &str,
        partition: usize,
        time: SystemTime,
    ) -> Result<(i64, Option<Time>)> {
        let (hub, cursor) = (self.hubs().find(topic)?, StartPosition::AtTime(time).resolve(None)?);
        hub.ask(partition, &Call::internal(&hub.services), |own| {
            let first = own.first_from(cursor)?;
            Ok((
                first.map_or(own.end(), |first| first.sequence) as i64,
                first.map(|first| first.time),
            ))
        })
    }

    /// The ids of the groups that have members, sorted.
    pub fn list_groups(&self) -> Result<Vec<String>> {
        self.hubs().check_open()?;
        let mut ids = self.hubs().coordinator.group_ids();
        ids.retain(|id| self.describe_group(id).is_ok_and(|own| own.state != GroupState::Dead));
        Ok(ids)
    }

    /// A group's state and commits. One that was never used is `Dead`.
    pub fn describe_group(&self, group_id: &str) -> Result<GroupDescription> {
        self.hubs().check_open()?;
        self.hubs().coordinator.with(group_id, |group| {
            Ok(GroupDescription {
                state: group.state,
                generation: group.generation,
                assignor: group.protocol.clone(),
                members: group.member_ids().map(str::to_owned).collect(),
                commits: group.commits().cloned().collect(),
            })
        })
    }

    /// Deletes a group's commits, so that it no longer counts against the namespace's limit.
    ///
    /// # Errors
    /// The code `NonEmptyGroup` while it has members.
    pub fn delete_group(&self, group_id: &str) -> Result<()> {
        self.hubs().check_open()?;
        self.hubs().services.blocking(|| self.hubs().coordinator.with(group_id, Group::delete))
    }

    /// For each partition of a topic, how many offsets the group has yet to read after its commit.
    pub fn consumer_lag(&self, topic: &str, group_id: &str) -> Result<Vec<u64>> {
        let (hub, group) = (self.hubs().find(topic)?, self.describe_group(group_id)?);
        let own = group.commits.iter().filter(|commit| commit.topic() == &*hub.name);
        let offsets: BTreeMap<usize, i64> =
            own.map(|commit| (commit.partition(), commit.offset())).collect();
        hub.lag(|partition| offsets.get(&partition).copied())
    }

    /// Commits from outside a group, all or none.
    ///
    /// # Errors
    /// The code `UnknownMemberId` while the group has members.
    pub async fn commit_offsets(&self, group_id: &str, commits: &[Commit]) -> Result<()> {
        self.commit_as(group_id, None, commits).await
    }

    pub(crate) async fn commit_as(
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
            self.check_commit(commit)?;
        }
        request.finish(self.coordinator().commit(group_id, caller, commits.to_vec())).await
    }

    fn check_commit(&self, commit: &Commit) -> Result<()> {
        self.hubs().find(commit.topic())?.check_partition(commit.partition())
    }

    /// Of those of the topics that exist.
    pub(super) fn partition_counts<'a>(
        &self,
        topics: impl Iterator<Item = &'a String>,
    ) -> BTreeMap<String, usize> {
        topics
            .filter_map(|own| Some((own.clone(), self.hubs().find(own).ok()?.partition_count())))
            .collect()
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
pub(crate) fn topic_options(partitions: usize) -> HubOptions {
    HubOptions::new().partitions(partitions).retention(days(7))
}

pub(super) fn as_invalid_config(error: Error, topic: &str) -> Error {
    match error.kind() {
        _ if error.kafka_error() == Some(KafkaError::InvalidTopicException) => error,
        ErrorKind::Argument => {
            Error::new(error.kind(), error.text()).on(topic).or_kafka(KafkaError::InvalidConfig)
        }
        _ => error,
    }
}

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

/// A Kafka group as it was when it was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupDescription {
    state: GroupState,
    generation: i32,
    assignor: String,
    members: Vec<String>,
    commits: Vec<Commit>,
}

impl GroupDescription {
    /// Where it is in its protocol.
    pub fn state(&self) -> GroupState {
        self.state
    }

    /// How many rebalances it has completed.
    pub fn generation(&self) -> i32 {
        self.generation
    }

    /// Kafka's name for the assignor that its members chose. `None` without members.
    pub fn assignor(&self) -> Option<&str> {
        Some(&*self.assignor).filter(|name| !name.is_empty())
    }

    /// The ids of its members, sorted.
    pub fn members(&self) -> &[String] {
        &self.members
    }

    /// Its commits, by topic and partition.
    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }
}
