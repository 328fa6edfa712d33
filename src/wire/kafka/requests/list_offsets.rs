//! ListOffsets: times are those of enqueuing. One after the last record gives the end, as on Azure.

use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use crate::error::{Result, error};
use crate::wire::kafka::batch::millis_of;
use crate::wire::kafka::peer::{Peer, code, partition_of};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};
use crate::wire::key::Right;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=7;
pub(super) const SHAPE: Shape = &[
    Fixed(4),
    In(2..=LAST, &Fixed(1)),
    Each(&[Text, Each(&[Fixed(12), In(4..=LAST, &Fixed(4))])]),
];

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const NEWEST_RECORD: i64 = -3;

pub(super) async fn answer(peer: &mut Peer, request: ListOffsetsRequest) -> ListOffsetsResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|own| {
            let found = find(peer, &topic.name, own);
            let response = ListOffsetsPartitionResponse::default().with_error_code(code(&found));
            let (offset, time) = found.unwrap_or((-1, -1));
            response
                .with_partition_index(own.partition_index)
                .with_offset(offset)
                .with_timestamp(time)
        });
        ListOffsetsTopicResponse::default()
            .with_partitions(partitions.collect())
            .with_name(topic.name)
    });
    ListOffsetsResponse::default().with_topics(topics.collect())
}

/// An offset, and its record's time or -1.
fn find(peer: &Peer, topic: &str, asked: &ListOffsetsPartition) -> Result<(i64, i64)> {
    let (hub, partition) =
        (peer.hub(topic, &[Right::Listen])?, partition_of(asked.partition_index)?);
    match asked.timestamp {
        EARLIEST => Ok((hub.offsets(partition)?.0, -1)),
        LATEST => Ok((hub.offsets(partition)?.1, -1)),
        NEWEST_RECORD => {
            let own = hub.partition_properties(partition)?;
            let time = own.last_enqueued_time().filter(|_| !own.is_empty());
            Ok(time.map_or((-1, -1), |time| (own.last_enqueued_sequence_number(), millis_of(time))))
        }
        millis => {
            let time = u64::try_from(millis)
                .ok()
                .and_then(|own| UNIX_EPOCH.checked_add(Duration::from_millis(own)));
            let time = time.ok_or_else(|| error!(Argument, "there is no time {millis}"))?;
            let (offset, time) = peer.cluster()?.first_at(topic, partition, time)?;
            Ok((offset, time.map_or(-1, |time| millis_of(time.into()))))
        }
    }
}
