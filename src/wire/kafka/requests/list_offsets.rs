//! ListOffsets: a partition's first or next offset, or the offset for a time.

use std::ops::RangeInclusive;

use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::fields::{NO_OFFSET, NO_TIMESTAMP, partition_of};
use crate::error::{Result, error};
use crate::hub::kafka::endpoint::{FoundOffset, OffsetQuery};
use crate::wait::Wait;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::topic_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Int8, Int32, Int64, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=7;
pub(super) const SHAPE: Shape = &[
    Int32,                                // replica_id
    Since(2, &Int8),                      // isolation_level
    Structs(&[Text, Structs(PARTITION)]), // topics: name, partitions
];
const PARTITION: Shape = &[
    Int32,            // partition_index
    Since(4, &Int32), // current_leader_epoch
    Int64,            // timestamp
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: ListOffsetsRequest,
) -> ListOffsetsResponse {
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for asked in &topic.partitions {
            let found = find(connection, &topic.name, asked).await;
            partitions.push(partition_response(found).with_partition_index(asked.partition_index));
        }
        topics.push(
            ListOffsetsTopicResponse::default().with_name(topic.name).with_partitions(partitions),
        );
    }
    ListOffsetsResponse::default().with_topics(topics)
}

async fn find(
    connection: &KafkaConnection,
    topic: &str,
    asked: &ListOffsetsPartition,
) -> Result<Option<FoundOffset>> {
    let topic = connection.topic(topic, &[Right::Listen])?;
    let partition = partition_of(asked.partition_index)?;
    let query = query_of(asked.timestamp)?;
    if topic.must_search_for(query) {
        blocking(move || topic.find_offset(partition, query).wait()).await
    } else {
        topic.find_offset(partition, query).await
    }
}

/// Negative timestamps stand for the queries that are not for a time.
fn query_of(timestamp: i64) -> Result<OffsetQuery> {
    match timestamp {
        0.. => Ok(OffsetQuery::FirstFrom { unix_millis: timestamp }),
        -1 => Ok(OffsetQuery::Latest),
        -2 => Ok(OffsetQuery::Earliest),
        -3 => Ok(OffsetQuery::NewestRecord),
        _ => Err(error!(Argument, "there is no time {timestamp}")),
    }
}

fn partition_response(found: Result<Option<FoundOffset>>) -> ListOffsetsPartitionResponse {
    let response = ListOffsetsPartitionResponse::default().with_error_code(topic_code(&found));
    match found {
        Ok(Some(FoundOffset { offset, unix_millis })) => {
            response.with_offset(offset).with_timestamp(unix_millis.unwrap_or(NO_TIMESTAMP))
        }
        Ok(None) | Err(_) => response.with_offset(NO_OFFSET).with_timestamp(NO_TIMESTAMP),
    }
}
