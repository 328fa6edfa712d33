//! DeleteTopics: deletes hubs, with their events and commits.

use std::ops::RangeInclusive;

use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse};

use crate::error::Result;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::{error_message, topic_code};
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Int32, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=5;
pub(super) const SHAPE: Shape = &[
    Array(&Text), // topic_names
    Int32,        // timeout_ms
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: DeleteTopicsRequest,
) -> DeleteTopicsResponse {
    let mut results = Vec::new();
    for name in request.topic_names {
        let deleted = delete(connection, &name).await;
        results.push(
            DeletableTopicResult::default()
                .with_name(Some(name))
                .with_error_code(topic_code(&deleted))
                .with_error_message(error_message(&deleted)),
        );
    }
    DeleteTopicsResponse::default().with_responses(results)
}

async fn delete(connection: &KafkaConnection, name: &str) -> Result<()> {
    let topic = connection.topic(name, &[Right::Manage])?;
    let namespace = connection.endpoint.namespace.clone();
    blocking(move || namespace.delete_hub(topic.name())).await
}
