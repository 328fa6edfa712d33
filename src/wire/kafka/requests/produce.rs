//! Produce: each partition's batch is stored whole or not at all, and fails on its own.

use std::ops::RangeInclusive;

use kafka_protocol::messages::produce_request::PartitionProduceData;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use super::fields::{NO_OFFSET, NO_TIMESTAMP, duration_of, partition_of};
use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::hub::kafka::endpoint::{StoredBatch, no_transactions};
use crate::time::to_unix_millis;
use crate::wire::auth::key::Right;
use crate::wire::kafka::batch::BatchReader;
use crate::wire::kafka::codes::{error_message, topic_code};
use crate::wire::kafka::connection::{KafkaConnection, RequestEnding};
use crate::wire::kafka::shape::FieldType::{Blob, Int16, Int32, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 3..=9;
pub(super) const SHAPE: Shape = &[
    Text,                                 // transactional_id
    Int16,                                // acks
    Int32,                                // timeout_ms
    Structs(&[Text, Structs(PARTITION)]), // topic_data: name, partition_data
];
const PARTITION: Shape = &[
    Int32, // index
    Blob,  // records
];

// Whose acknowledgement a producer waits for. With one broker, the last two are the same.
const ACKS_NONE: i16 = 0;
const ACKS_LEADER: i16 = 1;
const ACKS_ALL: i16 = -1;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: ProduceRequest,
) -> ProduceResponse {
    let mut reader = BatchReader::new(connection.batch_limits(), connection.max_request_bytes());
    let cluster = connection.cluster();
    let mut appended = Vec::new();
    for topic in &request.topic_data {
        for data in &topic.partition_data {
            appended.push(append(connection, &request, &topic.name, data, &mut reader).await);
            // Other clients have their turn between the batches of a large request.
            tokio::task::yield_now().await;
        }
    }
    let stored = match cluster {
        Ok(cluster) => commit(&cluster, appended).await,
        // Every batch has been refused for the same reason.
        Err(_) => appended,
    };
    if request.acks == ACKS_NONE {
        let has_failed = stored.iter().any(Result::is_err);
        connection.ending = if has_failed { RequestEnding::Close } else { RequestEnding::Silence };
    }
    response(&request, stored)
}

/// All the batches of a request share one wait for the disk.
async fn commit(cluster: &Cluster, appended: Vec<Result<StoredBatch>>) -> Vec<Result<StoredBatch>> {
    let committed = cluster.commit().await;
    appended.into_iter().map(|batch| committed.clone().and(batch)).collect()
}

async fn append(
    connection: &KafkaConnection,
    request: &ProduceRequest,
    topic: &str,
    data: &PartitionProduceData,
    reader: &mut BatchReader,
) -> Result<StoredBatch> {
    if request.transactional_id.is_some() {
        return Err(no_transactions());
    }
    ensure!(
        matches!(request.acks, ACKS_NONE | ACKS_LEADER | ACKS_ALL),
        Argument / InvalidRequiredAcks,
        "acks must be 0, 1 or all"
    );
    let topic = connection.topic(topic, &[Right::Send])?;
    let partition = partition_of(data.index)?;
    let batch = reader.read(data.records.as_deref().unwrap_or_default())?;
    topic.append(partition, batch, duration_of(request.timeout_ms)).await
}

/// `stored` has a result for each of the request's batches, in their order.
fn response(request: &ProduceRequest, stored: Vec<Result<StoredBatch>>) -> ProduceResponse {
    let mut stored = stored.into_iter();
    let topics = request.topic_data.iter().map(|topic| {
        let batches = topic.partition_data.iter().zip(stored.by_ref());
        let partitions =
            batches.map(|(data, batch)| partition_response(batch).with_index(data.index));
        TopicProduceResponse::default()
            .with_name(topic.name.clone())
            .with_partition_responses(partitions.collect())
    });
    ProduceResponse::default().with_responses(topics.collect())
}

fn partition_response(stored: Result<StoredBatch>) -> PartitionProduceResponse {
    let response = PartitionProduceResponse::default()
        .with_error_code(topic_code(&stored))
        .with_error_message(error_message(&stored));
    let Ok(stored) = stored else { return response.with_base_offset(NO_OFFSET) };
    response
        .with_base_offset(stored.base_offset.unwrap_or(NO_OFFSET))
        .with_log_append_time_ms(stored.append_time.map_or(NO_TIMESTAMP, to_unix_millis))
        .with_log_start_offset(stored.start_offset.unwrap_or(NO_OFFSET))
}
