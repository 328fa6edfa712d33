//! Metadata: one broker leads every partition. A missing topic is created only if the endpoint
//! was told to.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};

use crate::error::{ErrorKind, Result};
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{BROKER, Peer, check_topic_name, code_or};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=12;
pub(super) const SHAPE: Shape = &[
    Each(&[In(10..=LAST, &Fixed(16)), Text]),
    In(4..=LAST, &Fixed(1)),
    In(8..=10, &Fixed(1)),
    In(8..=LAST, &Fixed(1)),
];

const ANY_RIGHT: &[Right] = &[Right::Send, Right::Listen];

pub(super) async fn answer(peer: &mut Peer, request: MetadataRequest) -> MetadataResponse {
    // Topics have no ids here, so one that is asked for by its id alone is unknown.
    let by_id = request.topics.iter().flatten().filter(|topic| topic.name.is_none());
    let unknown = |topic: &MetadataRequestTopic| {
        MetadataResponseTopic::default()
            .with_topic_id(topic.topic_id)
            .with_error_code(ResponseError::UnknownTopicId.code())
    };
    let mut topics: Vec<_> = by_id.map(unknown).collect();
    // The first version has no null, and asks for every topic with an empty list.
    let names: BTreeSet<TopicName> =
        match request.topics.filter(|all| peer.version > 0 || !all.is_empty()) {
            Some(all) => all.into_iter().filter_map(|topic| topic.name).collect(),
            None => {
                let hubs = peer.cluster().map(|cluster| cluster.hubs().all()).unwrap_or_default();
                let seen = hubs.iter().filter(|hub| peer.allowed(&hub.name, ANY_RIGHT).is_ok());
                seen.map(|hub| TopicName(hub.name.to_string().into())).collect()
            }
        };
    for name in names {
        let count = partition_count(peer, &name, request.allow_auto_topic_creation).await;
        let topic = MetadataResponseTopic::default()
            .with_error_code(code_or(&count, ResponseError::LeaderNotAvailable));
        topics.push(
            topic
                .with_name(Some(name))
                .with_partitions((0..count.unwrap_or(0)).map(partition).collect()),
        );
    }
    let (host, port) = peer.host();
    MetadataResponse::default()
        .with_brokers(vec![
            MetadataResponseBroker::default()
                .with_node_id(BROKER.into())
                .with_host(host)
                .with_port(port),
        ])
        .with_cluster_id(Some(peer.endpoint.namespace.name().to_owned().into()))
        .with_controller_id(BROKER.into())
        .with_topics(topics)
}

async fn partition_count(peer: &Peer, name: &str, may_create: bool) -> Result<usize> {
    check_topic_name(name)?;
    let is_missing =
        peer.hub(name, ANY_RIGHT).is_err_and(|error| error.kind() == ErrorKind::ResourceNotFound);
    if is_missing
        && may_create
        && peer.endpoint.options.creates_topics
        && let Ok(cluster) = peer.allowed(name, &[Right::Manage])
    {
        let name = name.to_owned();
        // If that fails, the topic is either there after all or reported as missing.
        let _ = blocking(move || cluster.create_topic(&name, 1)).await;
    }
    peer.hub(name, ANY_RIGHT).map(|hub| hub.partition_count())
}

fn partition(index: usize) -> MetadataResponsePartition {
    MetadataResponsePartition::default()
        .with_partition_index(index as i32)
        .with_leader_id(BROKER.into())
        .with_replica_nodes(vec![BROKER.into()])
        .with_isr_nodes(vec![BROKER.into()])
}
