//! OffsetCommit: the partitions that exist and may be read are committed together.

use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_commit_request::OffsetCommitRequestPartition;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::fields::partition_of;
use crate::error::Result;
use crate::hub::kafka::Commit;
use crate::hub::kafka::endpoint::Caller;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Int32, Int64, OnlyIn, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 2..=8;
pub(super) const SHAPE: Shape = &[
    Text,                                 // group_id
    Int32,                                // generation_id_or_member_epoch
    Text,                                 // member_id
    Since(7, &Text),                      // group_instance_id
    OnlyIn(2..=4, &Int64),                // retention_time_ms
    Structs(&[Text, Structs(PARTITION)]), // topics: name, partitions
];
const PARTITION: Shape = &[
    Int32,            // partition_index
    Int64,            // committed_offset
    Since(6, &Int32), // committed_leader_epoch
    Text,             // committed_metadata
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: OffsetCommitRequest,
) -> OffsetCommitResponse {
    let mut checked = Vec::new();
    for topic in &request.topics {
        for partition in &topic.partitions {
            checked.push(commit_of(connection, &topic.name, partition));
        }
    }
    let commits: Vec<Commit> = checked.iter().flatten().cloned().collect();
    let stored = store(connection, &request, &commits).await;

    let mut checked = checked.into_iter();
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for partition in &topic.partitions {
            let commit = checked.next().expect("there is a result for each partition, in order");
            let error_code = match commit {
                Ok(_) => coordinator_code(&stored),
                Err(_) => coordinator_code(&commit),
            };
            partitions.push(
                OffsetCommitResponsePartition::default()
                    .with_partition_index(partition.partition_index)
                    .with_error_code(error_code),
            );
        }
        topics.push(
            OffsetCommitResponseTopic::default().with_name(topic.name).with_partitions(partitions),
        );
    }
    OffsetCommitResponse::default().with_topics(topics)
}

fn commit_of(
    connection: &KafkaConnection,
    topic: &str,
    asked: &OffsetCommitRequestPartition,
) -> Result<Commit> {
    let partition = partition_of(asked.partition_index)?;
    connection.topic(topic, &[Right::Listen])?.check_partition(partition)?;
    let metadata = asked.committed_metadata.as_deref().unwrap_or_default();
    Ok(Commit::new(topic, partition, asked.committed_offset).with_metadata(metadata))
}

async fn store(
    connection: &KafkaConnection,
    request: &OffsetCommitRequest,
    commits: &[Commit],
) -> Result<()> {
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id_or_member_epoch,
    };
    let cluster = connection.cluster_for_membership()?;
    cluster.group(&request.group_id).commit(caller, commits).await
}
