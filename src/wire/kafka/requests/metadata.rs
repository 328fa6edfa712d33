//! Metadata: one broker leads every partition. A missing topic is created only if the endpoint
//! was told to.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};

use crate::error::{ErrorKind, Result};
use crate::hub::kafka::endpoint::check_topic_name;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::metadata_code;
use crate::wire::kafka::connection::{BROKER, KafkaConnection, SEND_OR_LISTEN};
use crate::wire::kafka::shape::FieldType::{Bool, OnlyIn, Since, Structs, Text, Uuid};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=12;
pub(super) const SHAPE: Shape = &[
    Structs(&[Since(10, &Uuid), Text]), // topics: topic_id, name
    Since(4, &Bool),                    // allow_auto_topic_creation
    OnlyIn(8..=10, &Bool),              // include_cluster_authorized_operations
    Since(8, &Bool),                    // include_topic_authorized_operations
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: MetadataRequest,
) -> MetadataResponse {
    let may_create =
        request.allow_auto_topic_creation && connection.endpoint.options.creates_topics;
    let mut topics = unknown_topic_ids(&request);
    for name in wanted_names(connection, request) {
        if may_create {
            create_if_missing(connection, &name).await;
        }
        topics.push(describe_topic(connection, name));
    }
    let broker = MetadataResponseBroker::default()
        .with_node_id(BROKER)
        .with_host(connection.host())
        .with_port(connection.port());
    MetadataResponse::default()
        .with_brokers(vec![broker])
        .with_cluster_id(Some(connection.cluster_id()))
        .with_controller_id(BROKER)
        .with_topics(topics)
}

/// Topics have no ids here, so a topic that is asked for by its id alone is unknown.
fn unknown_topic_ids(request: &MetadataRequest) -> Vec<MetadataResponseTopic> {
    let unnamed = request.topics.iter().flatten().filter(|topic| topic.name.is_none());
    let unknown =
        MetadataResponseTopic::default().with_error_code(ResponseError::UnknownTopicId.code());
    unnamed.map(|topic| unknown.clone().with_topic_id(topic.topic_id)).collect()
}

/// The names in the request. A null list asks for every topic that the client may see.
fn wanted_names(connection: &KafkaConnection, request: MetadataRequest) -> BTreeSet<TopicName> {
    match request.topics {
        // The first version has no null, and asks for every topic with an empty list.
        Some(topics) if connection.version > 0 || !topics.is_empty() => {
            topics.into_iter().filter_map(|topic| topic.name).collect()
        }
        _ => {
            let topics = connection.permitted_topics(SEND_OR_LISTEN);
            topics.iter().map(|topic| TopicName(topic.name().to_owned().into())).collect()
        }
    }
}

async fn create_if_missing(connection: &KafkaConnection, name: &str) {
    let is_missing = check_topic_name(name).is_ok()
        && connection
            .topic(name, SEND_OR_LISTEN)
            .is_err_and(|error| error.kind() == ErrorKind::ResourceNotFound);
    if is_missing && let Ok(cluster) = connection.cluster_for_topic(name, &[Right::Manage]) {
        let name = name.to_owned();
        // If this fails, the topic is either there after all or reported as missing.
        let _ = blocking(move || cluster.create_default_topic(&name)).await;
    }
}

fn describe_topic(connection: &KafkaConnection, name: TopicName) -> MetadataResponseTopic {
    let count = partition_count(connection, &name);
    MetadataResponseTopic::default()
        .with_error_code(metadata_code(&count))
        .with_name(Some(name))
        .with_partitions((0..count.unwrap_or(0)).map(describe_partition).collect())
}

fn partition_count(connection: &KafkaConnection, name: &str) -> Result<usize> {
    check_topic_name(name)?;
    Ok(connection.topic(name, SEND_OR_LISTEN)?.partition_count())
}

fn describe_partition(index: usize) -> MetadataResponsePartition {
    MetadataResponsePartition::default()
        .with_partition_index(index as i32)
        .with_leader_id(BROKER)
        .with_replica_nodes(vec![BROKER])
        .with_isr_nodes(vec![BROKER])
}
