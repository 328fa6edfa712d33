//! Produce: each partition's batch is stored whole or not at all, and fails on its own.

use std::ops::RangeInclusive;
use std::time::Duration;

use kafka_protocol::messages::produce_request::PartitionProduceData;
use kafka_protocol::messages::produce_response::{PartitionProduceResponse, TopicProduceResponse};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use super::millis;
use crate::error::{Result, error};
use crate::wire::auth::key::Right;
use crate::wire::kafka::batch::{self, Limits, millis_of};
use crate::wire::kafka::peer::{Ending, Peer, code, message, no_transactions, partition_of};
use crate::wire::kafka::shape::Part::{Blob, Each, Fixed, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 3..=9;
pub(super) const SHAPE: Shape = &[Text, Fixed(6), Each(&[Text, Each(&[Fixed(4), Blob])])];

pub(super) async fn answer(peer: &mut Peer, request: ProduceRequest) -> ProduceResponse {
    peer.ending = if request.acks == 0 { Ending::Silence } else { Ending::Answer };
    let (batch_bytes, takes_gzip) =
        peer.cluster().map(|own| own.batch_limits()).unwrap_or_default();
    let mut limits = Limits {
        batch_bytes,
        takes_gzip,
        inflated_bytes_left: peer.max_request_bytes(),
        items_left: batch::MAX_ITEMS,
    };
    let mut topics = Vec::new();
    for topic in request.topic_data {
        let mut partitions = Vec::new();
        for data in topic.partition_data {
            let stored = match request.transactional_id {
                Some(_) => Err(no_transactions()),
                None if !(-1..=1).contains(&request.acks) => {
                    Err(error!(Argument / InvalidRequiredAcks, "acks must be 0, 1 or all"))
                }
                None => {
                    store(peer, &topic.name, &data, &mut limits, millis(request.timeout_ms)).await
                }
            };
            if stored.is_err() && request.acks == 0 {
                peer.ending = Ending::Close;
            }
            // Other clients have their turn between the batches of a large request.
            tokio::task::yield_now().await;
            let failed = PartitionProduceResponse::default()
                .with_base_offset(-1)
                .with_error_code(code(&stored));
            let failed = failed.with_error_message(message(&stored));
            partitions.push(stored.unwrap_or(failed).with_index(data.index));
        }
        topics.push(
            TopicProduceResponse::default()
                .with_name(topic.name)
                .with_partition_responses(partitions),
        );
    }
    ProduceResponse::default().with_responses(topics)
}

async fn store(
    peer: &Peer,
    topic: &str,
    data: &PartitionProduceData,
    limits: &mut Limits,
    timeout: Duration,
) -> Result<PartitionProduceResponse> {
    let (hub, partition) = (peer.hub(topic, &[Right::Send])?, partition_of(data.index)?);
    let (records, numbering) = batch::read(data.records.as_deref().unwrap_or_default(), limits)?;
    let (offset, time) =
        peer.cluster()?.append((&hub, partition), records, numbering, timeout).await?;
    Ok(PartitionProduceResponse::default()
        .with_base_offset(offset)
        .with_log_append_time_ms(time.map_or(-1, |time| millis_of(time.into())))
        .with_log_start_offset(hub.offsets(partition).map_or(-1, |(start, _)| start)))
}
