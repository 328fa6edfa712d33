//! Fetch: a long poll, on real time whatever the namespace's clock. There are no fetch sessions.

use std::ops::RangeInclusive;

use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::fields::{NO_OFFSET, duration_of, partition_of};
use crate::error::Result;
use crate::hub::kafka::endpoint::{FetchLimits, Fetched, FetchedContent, PartitionFetch};
use crate::wire::auth::key::Right;
use crate::wire::kafka::batch;
use crate::wire::kafka::codes::topic_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Int8, Int32, Int64, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 4..=12;
pub(super) const SHAPE: Shape = &[
    Int32,                                      // replica_id
    Int32,                                      // max_wait_ms
    Int32,                                      // min_bytes
    Int32,                                      // max_bytes
    Int8,                                       // isolation_level
    Since(7, &Int32),                           // session_id
    Since(7, &Int32),                           // session_epoch
    Structs(&[Text, Structs(PARTITION)]),       // topics: topic, partitions
    Since(7, &Structs(&[Text, Array(&Int32)])), // forgotten_topics_data: topic, partitions
    Since(11, &Text),                           // rack_id
];
const PARTITION: Shape = &[
    Int32,             // partition
    Since(9, &Int32),  // current_leader_epoch
    Int64,             // fetch_offset
    Since(12, &Int32), // last_fetched_epoch
    Since(5, &Int64),  // log_start_offset
    Int32,             // partition_max_bytes
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: FetchRequest,
) -> FetchResponse {
    let mut fetches = Vec::new();
    for topic in &request.topics {
        for asked in &topic.partitions {
            fetches.push(start_fetch(connection, &topic.topic, asked));
        }
    }
    // Without a cluster, every partition has been refused already.
    if let Ok(cluster) = connection.cluster() {
        let limits = FetchLimits {
            min_bytes: request.min_bytes.max(0) as usize,
            max_bytes: request.max_bytes.max(1) as usize,
        };
        let patience = tokio::time::sleep(duration_of(request.max_wait_ms));
        cluster.fetch(&mut fetches, limits, patience).await;
    }

    let mut fetches = fetches.into_iter();
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for asked in &topic.partitions {
            let fetch = fetches.next().expect("there is a fetch for each partition, in order");
            let fetched = match fetch {
                Ok(fetch) => fetch.finish().await,
                Err(refusal) => Err(refusal),
            };
            partitions.push(partition_data(fetched).with_partition_index(asked.partition));
        }
        topics.push(
            FetchableTopicResponse::default().with_topic(topic.topic).with_partitions(partitions),
        );
    }
    FetchResponse::default().with_responses(topics)
}

fn start_fetch(
    connection: &KafkaConnection,
    topic: &str,
    asked: &FetchPartition,
) -> Result<PartitionFetch> {
    let topic = connection.topic(topic, &[Right::Listen])?;
    let partition = partition_of(asked.partition)?;
    let max_bytes = asked.partition_max_bytes.max(1) as usize;
    Ok(PartitionFetch::new(topic, partition, asked.fetch_offset, max_bytes))
}

fn partition_data(fetched: Result<Fetched>) -> PartitionData {
    let data = PartitionData::default().with_error_code(topic_code(&fetched));
    let Ok(Fetched { content, offsets, timestamp_type }) = fetched else {
        return data.with_high_watermark(NO_OFFSET);
    };
    let batches = match content {
        FetchedContent::Records(records) => batch::write_records(&records, timestamp_type),
        FetchedContent::Gap(gap) => batch::write_gap(gap),
    };
    data.with_high_watermark(offsets.end)
        .with_last_stable_offset(offsets.end)
        .with_log_start_offset(offsets.start)
        .with_records(Some(batches))
}
