//! OffsetFetch: a group's commits, with an offset of -1 where nothing is committed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponsePartition, OffsetFetchResponseTopic,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse, TopicName};

use super::fields::NO_OFFSET;
use crate::error::{Error, Result};
use crate::hub::kafka::{Commit, GroupDescription};
use crate::name::fold;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Bool, Int32, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=7;
pub(super) const SHAPE: Shape = &[
    Text,                            // group_id
    Structs(&[Text, Array(&Int32)]), // topics: name, partition_indexes
    Since(7, &Bool),                 // require_stable
];

/// One topic's commits, by partition.
type TopicCommits<'a> = BTreeMap<i32, &'a Commit>;
/// A group's commits, by topic.
type GroupCommits<'a> = BTreeMap<&'a str, TopicCommits<'a>>;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: OffsetFetchRequest,
) -> OffsetFetchResponse {
    let cluster = connection.cluster_for_membership();
    let group = cluster.and_then(|cluster| cluster.describe_group(&request.group_id));
    let commits = group.as_ref().map(commits_by_topic).map_err(Error::clone);
    // A null list asks for all that the group has committed.
    let asked = match (request.topics, &commits) {
        (Some(topics), _) => topics,
        (None, Ok(commits)) => readable_topics(connection, commits),
        (None, Err(_)) => Vec::new(),
    };
    let topics = asked.into_iter().map(|topic| topic_response(connection, topic, &commits));
    OffsetFetchResponse::default()
        .with_topics(topics.collect())
        .with_error_code(coordinator_code(&commits))
}

fn commits_by_topic(group: &GroupDescription) -> GroupCommits<'_> {
    let mut commits = GroupCommits::new();
    for commit in group.commits() {
        commits.entry(commit.topic()).or_default().insert(commit.partition() as i32, commit);
    }
    commits
}

/// The partitions that have commits, in the topics that the client may read.
fn readable_topics(
    connection: &KafkaConnection,
    commits: &GroupCommits<'_>,
) -> Vec<OffsetFetchRequestTopic> {
    let mut topics = Vec::new();
    for (&topic, partitions) in commits {
        if connection.cluster_for_topic(topic, &[Right::Listen]).is_ok() {
            topics.push(
                OffsetFetchRequestTopic::default()
                    .with_name(TopicName(topic.to_owned().into()))
                    .with_partition_indexes(partitions.keys().copied().collect()),
            );
        }
    }
    topics
}

fn topic_response(
    connection: &KafkaConnection,
    asked: OffsetFetchRequestTopic,
    commits: &Result<GroupCommits<'_>>,
) -> OffsetFetchResponseTopic {
    let found = commits_in(connection, &asked.name, commits);
    let error_code = coordinator_code(&found);
    let topic_commits = found.unwrap_or_default();
    let mut partitions = Vec::new();
    for index in asked.partition_indexes {
        let commit = topic_commits.and_then(|commits| commits.get(&index).copied());
        let metadata = commit.map_or("", Commit::metadata);
        partitions.push(
            OffsetFetchResponsePartition::default()
                .with_partition_index(index)
                .with_committed_offset(commit.map_or(NO_OFFSET, Commit::offset))
                .with_metadata(Some(metadata.to_owned().into()))
                .with_error_code(error_code),
        );
    }
    OffsetFetchResponseTopic::default().with_name(asked.name).with_partitions(partitions)
}

/// The group's commits in a topic, if it has any. The client must be allowed to read the topic.
fn commits_in<'a>(
    connection: &KafkaConnection,
    topic: &str,
    commits: &'a Result<GroupCommits<'_>>,
) -> Result<Option<&'a TopicCommits<'a>>> {
    let commits: &GroupCommits<'a> = commits.as_ref().map_err(Error::clone)?;
    connection.cluster_for_topic(topic, &[Right::Listen])?;
    Ok(commits.get(&*fold(topic)))
}
