//! CreateTopics: one partition by default. Any valid replication factor is taken, as on Azure.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};

use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::hub::kafka::endpoint::topic_options;
use crate::wire::auth::key::Right;
use crate::wire::kafka::configs;
use crate::wire::kafka::peer::{Peer, code, message};
use crate::wire::kafka::shape::Part::{Each, Fixed, Many, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 2..=4;
pub(super) const SHAPE: Shape =
    &[Each(&[Text, Fixed(6), Each(&[Fixed(4), Many(&Fixed(4))]), Each(&[Text, Text])]), Fixed(5)];

pub(super) async fn answer(peer: &mut Peer, request: CreateTopicsRequest) -> CreateTopicsResponse {
    let mut mentions = BTreeMap::new();
    for topic in &request.topics {
        *mentions.entry(topic.name.clone()).or_insert(0) += 1;
    }
    let mut results = Vec::new();
    for topic in request.topics {
        // A name has one result, however often it stands in the request.
        let Some(mentions) = mentions.remove(&topic.name) else { continue };
        let (cluster, name) = (peer.allowed(&topic.name, &[Right::Manage]), topic.name.clone());
        let created = blocking(move || {
            ensure!(mentions == 1, Argument / InvalidRequest, "the request names the topic twice");
            create(&cluster?, &topic, request.validate_only)
        })
        .await;
        results.push(
            CreatableTopicResult::default()
                .with_name(name)
                .with_error_code(code(&created))
                .with_error_message(message(&created)),
        );
    }
    CreateTopicsResponse::default().with_topics(results)
}

fn create(cluster: &Cluster, topic: &CreatableTopic, is_dry: bool) -> Result<()> {
    ensure!(
        topic.assignments.is_empty(),
        Argument / InvalidRequest,
        "there are no replicas to assign"
    );
    // For both numbers, -1 asks for the default.
    ensure!(
        topic.num_partitions > 0 || topic.num_partitions == -1,
        Argument / InvalidPartitions,
        "a topic must have at least one partition"
    );
    ensure!(
        topic.replication_factor > 0 || topic.replication_factor == -1,
        Argument / InvalidReplicationFactor,
        "the replication factor must be at least 1"
    );
    let mut options = topic_options(topic.num_partitions.max(1) as usize);
    for config in &topic.configs {
        configs::set(&mut options, &config.name, config.value.as_deref().unwrap_or_default())?;
    }
    cluster.create_topic_with(&topic.name, options, is_dry)
}
