//! ListOffsets: times are those that a fetch shows. One after the last record gives the end, as on
//! Azure.

use std::ops::{ControlFlow, RangeInclusive};
use std::time::{Duration, UNIX_EPOCH};

use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use crate::error::{Result, error};
use crate::hub::Hub;
use crate::hub::kafka::endpoint::visit_producer_times;
use crate::wire::auth::key::Right;
use crate::wire::kafka::batch::millis_of;
use crate::wire::kafka::peer::{Peer, code, partition_of};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=7;
pub(super) const SHAPE: Shape = &[
    Fixed(4),
    In(2..=LAST, &Fixed(1)),
    Each(&[Text, Each(&[Fixed(12), In(4..=LAST, &Fixed(4))])]),
];

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const NEWEST_RECORD: i64 = -3;

/// An offset, and its record's time in milliseconds or -1.
type Found = (i64, i64);

const NOTHING: Found = (-1, -1);

pub(super) async fn answer(peer: &mut Peer, request: ListOffsetsRequest) -> ListOffsetsResponse {
    let mut topics = Vec::new();
    for topic in request.topics {
        let mut partitions = Vec::new();
        for asked in &topic.partitions {
            let found = find(peer, &topic.name, asked).await;
            let response = ListOffsetsPartitionResponse::default().with_error_code(code(&found));
            let (offset, time) = found.unwrap_or(NOTHING);
            partitions.push(
                response
                    .with_partition_index(asked.partition_index)
                    .with_offset(offset)
                    .with_timestamp(time),
            );
        }
        topics.push(
            ListOffsetsTopicResponse::default().with_partitions(partitions).with_name(topic.name),
        );
    }
    ListOffsetsResponse::default().with_topics(topics)
}

async fn find(peer: &Peer, topic: &str, asked: &ListOffsetsPartition) -> Result<Found> {
    let hub = peer.hub(topic, &[Right::Listen])?;
    let partition = partition_of(asked.partition_index)?;
    let has_producer_times = hub.config().options.has_producer_timestamps;
    match asked.timestamp {
        EARLIEST => Ok((hub.offsets(partition)?.0, -1)),
        LATEST => Ok((hub.offsets(partition)?.1, -1)),
        NEWEST_RECORD if has_producer_times => {
            blocking(move || newest_created(&hub, partition)).await
        }
        NEWEST_RECORD => {
            let properties = hub.partition_properties(partition)?;
            let time = properties.last_enqueued_time().filter(|_| !properties.is_empty());
            Ok(time.map_or(NOTHING, |time| {
                (properties.last_enqueued_sequence_number(), millis_of(time))
            }))
        }
        millis @ ..0 => Err(error!(Argument, "there is no time {millis}")),
        millis if has_producer_times => {
            blocking(move || first_created_at(&hub, partition, millis)).await
        }
        millis => {
            let time = UNIX_EPOCH.checked_add(Duration::from_millis(millis as u64));
            let time = time.ok_or_else(|| error!(Argument, "there is no time {millis}"))?;
            let (offset, time) = peer.cluster()?.first_at(topic, partition, time)?;
            // The end has no record, but Java throws on an offset that comes without a time.
            Ok((offset, time.map_or(millis, |time| millis_of(time.into()))))
        }
    }
}

fn first_created_at(hub: &Hub, partition: usize, millis: i64) -> Result<Found> {
    let (_, end) = hub.offsets(partition)?;
    let mut found = (end, millis);
    visit_producer_times(hub, partition, |offset, time| {
        if millis_of(time) < millis {
            return ControlFlow::Continue(());
        }
        found = (offset, millis_of(time));
        ControlFlow::Break(())
    })?;
    Ok(found)
}

fn newest_created(hub: &Hub, partition: usize) -> Result<Found> {
    let mut newest = NOTHING;
    visit_producer_times(hub, partition, |offset, time| {
        if millis_of(time) > newest.1 {
            newest = (offset, millis_of(time));
        }
        ControlFlow::Continue(())
    })?;
    Ok(newest)
}
