//! OffsetCommit: the partitions that exist and may be read are committed together.

use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_commit_request::OffsetCommitRequestPartition;
use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use crate::error::Result;
use crate::hub::kafka::Commit;
use crate::hub::kafka::endpoint::Caller;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, group_code, partition_of};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 2..=8;
pub(super) const SHAPE: Shape = &[
    Text,
    Fixed(4),
    Text,
    In(7..=LAST, &Text),
    In(2..=4, &Fixed(8)),
    Each(&[Text, Each(&[Fixed(12), In(6..=LAST, &Fixed(4)), Text])]),
];

pub(super) async fn answer(peer: &mut Peer, request: OffsetCommitRequest) -> OffsetCommitResponse {
    let checked: Vec<Vec<Result<Commit>>> = (request.topics.iter())
        .map(|topic| topic.partitions.iter().map(|own| commit_of(peer, &topic.name, own)).collect())
        .collect();
    let commits: Vec<Commit> = checked.iter().flatten().flatten().cloned().collect();
    let generation = request.generation_id_or_member_epoch;
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation,
    };
    // One that assigns itself its partitions is no member, and is in no generation.
    let caller = Some(caller).filter(|_| generation >= 0 || !request.member_id.is_empty());
    let stored =
        async { peer.groups()?.commit_as(&request.group_id, caller, &commits).await }.await;
    let topics = request.topics.into_iter().zip(checked).map(|(topic, checked)| {
        let partitions = topic.partitions.iter().zip(checked).map(|(own, checked)| {
            OffsetCommitResponsePartition::default()
                .with_partition_index(own.partition_index)
                .with_error_code(group_code(&checked.and(stored.clone())))
        });
        OffsetCommitResponseTopic::default()
            .with_partitions(partitions.collect())
            .with_name(topic.name)
    });
    OffsetCommitResponse::default().with_topics(topics.collect())
}

fn commit_of(peer: &Peer, topic: &str, own: &OffsetCommitRequestPartition) -> Result<Commit> {
    let partition = partition_of(own.partition_index)?;
    peer.hub(topic, &[Right::Listen])?.check_partition(partition)?;
    let metadata = own.committed_metadata.as_deref().unwrap_or_default();
    Ok(Commit::new(topic, partition, own.committed_offset).with_metadata(metadata))
}
