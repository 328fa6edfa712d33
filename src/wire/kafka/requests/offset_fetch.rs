//! OffsetFetch: -1 where nothing is committed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponsePartition, OffsetFetchResponseTopic,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse, TopicName};

use crate::hub::kafka::Commit;
use crate::name::fold;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=7;
pub(super) const SHAPE: Shape = &[Text, Each(&[Text, Many(&Fixed(4))]), In(7..=LAST, &Fixed(1))];

pub(super) async fn answer(peer: &mut Peer, request: OffsetFetchRequest) -> OffsetFetchResponse {
    let group = peer.groups().and_then(|own| own.describe_group(&request.group_id));
    let mut commits: BTreeMap<&str, BTreeMap<i32, &Commit>> = BTreeMap::new();
    for commit in group.iter().flat_map(|own| own.commits()) {
        commits.entry(commit.topic()).or_default().insert(commit.partition() as i32, commit);
    }
    let asked: Vec<(TopicName, Vec<i32>)> = match request.topics {
        Some(topics) => topics.into_iter().map(|own| (own.name, own.partition_indexes)).collect(),
        None => (commits.iter().filter(|(topic, _)| peer.allowed(topic, &[Right::Listen]).is_ok()))
            .map(|(topic, all)| {
                (TopicName(topic.to_string().into()), all.keys().copied().collect())
            })
            .collect(),
    };
    let topics = asked.into_iter().map(|(name, indexes)| {
        let allowed =
            group.as_ref().map_err(Clone::clone).and(peer.allowed(&name, &[Right::Listen]));
        let committed = commits.get(&*fold(&name)).filter(|_| allowed.is_ok());
        let partitions = indexes.into_iter().map(|index| {
            let commit = committed.and_then(|all| all.get(&index));
            OffsetFetchResponsePartition::default()
                .with_partition_index(index)
                .with_committed_offset(commit.map_or(-1, |own| own.offset()))
                .with_metadata(Some(commit.map_or("", |own| own.metadata()).to_owned().into()))
                .with_error_code(group_code(&allowed))
        });
        OffsetFetchResponseTopic::default().with_partitions(partitions.collect()).with_name(name)
    });
    OffsetFetchResponse::default().with_topics(topics.collect()).with_error_code(group_code(&group))
}
