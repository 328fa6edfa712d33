//! CreateTopics: one partition by default. Any replication factor is taken, as on Azure.

use std::ops::RangeInclusive;

use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};

use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::hub::kafka::remote::topic_options;
use crate::wire::kafka::configs;
use crate::wire::kafka::peer::{Peer, code, message};
use crate::wire::kafka::shape::Part::{Each, Fixed, Many, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::key::Right;
use crate::wire::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 2..=4;
pub(super) const SHAPE: Shape =
    &[Each(&[Text, Fixed(6), Each(&[Fixed(4), Many(&Fixed(4))]), Each(&[Text, Text])]), Fixed(5)];

pub(super) async fn answer(peer: &mut Peer, request: CreateTopicsRequest) -> CreateTopicsResponse {
    let mut results = Vec::new();
    for topic in request.topics {
        let (cluster, name) = (peer.allowed(&topic.name, &[Right::Manage]), topic.name.clone());
        let created = blocking(move || create(&cluster?, &topic, request.validate_only)).await;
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
    let partitions =
        if topic.num_partitions == -1 { 1 } else { topic.num_partitions.max(0) as usize };
    let mut options = topic_options(partitions);
    for config in &topic.configs {
        configs::set(&mut options, &config.name, config.value.as_deref().unwrap_or_default())?;
    }
    cluster.create_topic_with(&topic.name, options, is_dry)
}
