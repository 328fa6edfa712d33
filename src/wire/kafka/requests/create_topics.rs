//! CreateTopics: creates hubs, with the settings that their configs stand for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse, TopicName};

use crate::error::{Result, error};
use crate::hub::HubOptions;
use crate::hub::kafka::endpoint::{new_topic_options, no_replicas};
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::{error_message, topic_code};
use crate::wire::kafka::configs;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Bool, Int16, Int32, Structs, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 2..=4;
pub(super) const SHAPE: Shape = &[
    Structs(TOPIC), // topics
    Int32,          // timeout_ms
    Bool,           // validate_only
];
const TOPIC: Shape = &[
    Text,                             // name
    Int32,                            // num_partitions
    Int16,                            // replication_factor
    Structs(&[Int32, Array(&Int32)]), // assignments: partition_index, broker_ids
    Structs(&[Text, Text]),           // configs: name, value
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: CreateTopicsRequest,
) -> CreateTopicsResponse {
    let mut mentions: BTreeMap<&TopicName, usize> = BTreeMap::new();
    for topic in &request.topics {
        *mentions.entry(&topic.name).or_default() += 1;
    }
    let mut results = Vec::new();
    for topic in &request.topics {
        let created = match mentions.remove(&topic.name) {
            Some(1) => create(connection, &request, topic).await,
            Some(_) => Err(error!(Argument / InvalidRequest, "the request names the topic twice")),
            // A name has one result, however often it stands in the request.
            None => continue,
        };
        results.push(
            CreatableTopicResult::default()
                .with_name(topic.name.clone())
                .with_error_code(topic_code(&created))
                .with_error_message(error_message(&created)),
        );
    }
    CreateTopicsResponse::default().with_topics(results)
}

async fn create(
    connection: &KafkaConnection,
    request: &CreateTopicsRequest,
    topic: &CreatableTopic,
) -> Result<()> {
    let cluster = connection.cluster_for_topic(&topic.name, &[Right::Manage])?;
    let options = options_of(topic)?;
    let name = topic.name.clone();
    if request.validate_only {
        blocking(move || cluster.check_new_topic(&name, options)).await
    } else {
        blocking(move || cluster.create_topic_with(&name, options)).await
    }
}

fn options_of(topic: &CreatableTopic) -> Result<HubOptions> {
    if !topic.assignments.is_empty() {
        return Err(no_replicas());
    }
    let mut options = new_topic_options(topic.num_partitions, topic.replication_factor)?;
    for config in &topic.configs {
        let value = config.value.as_deref().unwrap_or_default();
        options = configs::apply(options, &config.name, value)?;
    }
    Ok(options)
}
