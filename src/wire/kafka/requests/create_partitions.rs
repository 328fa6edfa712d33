//! CreatePartitions: grows a hub to a new total.

use std::ops::RangeInclusive;

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use crate::error::Result;
use crate::hub::kafka::endpoint::no_replicas;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::{error_message, topic_code};
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Bool, Int32, Structs, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=3;
pub(super) const SHAPE: Shape = &[
    Structs(TOPIC), // topics
    Int32,          // timeout_ms
    Bool,           // validate_only
];
const TOPIC: Shape = &[
    Text,                      // name
    Int32,                     // count
    Structs(&[Array(&Int32)]), // assignments, each with its broker_ids
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: CreatePartitionsRequest,
) -> CreatePartitionsResponse {
    let mut results = Vec::new();
    for topic in &request.topics {
        let grown = grow(connection, &request, topic).await;
        results.push(
            CreatePartitionsTopicResult::default()
                .with_name(topic.name.clone())
                .with_error_code(topic_code(&grown))
                .with_error_message(error_message(&grown)),
        );
    }
    CreatePartitionsResponse::default().with_results(results)
}

async fn grow(
    connection: &KafkaConnection,
    request: &CreatePartitionsRequest,
    topic: &CreatePartitionsTopic,
) -> Result<()> {
    let cluster = connection.cluster_for_topic(&topic.name, &[Right::Manage])?;
    if topic.assignments.as_ref().is_some_and(|assignments| !assignments.is_empty()) {
        return Err(no_replicas());
    }
    let name = topic.name.clone();
    let total = topic.count.max(0) as usize;
    if request.validate_only {
        blocking(move || cluster.check_new_partitions(&name, total)).await
    } else {
        blocking(move || cluster.create_partitions(&name, total)).await
    }
}
