//! Fetch: a long poll, on real time whatever the namespace's clock. There are no fetch sessions.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::fetch_request::FetchPartition;
use kafka_protocol::messages::fetch_response::{FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::millis;
use crate::error::{Result, ensure};
use crate::hub::kafka::endpoint::Wanted;
use crate::tier::MIB;
use crate::wire::auth::key::Right;
use crate::wire::kafka::batch;
use crate::wire::kafka::peer::{Peer, code, partition_of};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 4..=12;
pub(super) const SHAPE: Shape = &[
    Fixed(17),
    In(7..=LAST, &Fixed(8)),
    Each(&[Text, Each(PARTITION)]),
    In(7..=LAST, &Each(&[Text, Many(&Fixed(4))])),
    In(11..=LAST, &Text),
];

const PARTITION: Shape =
    &[Fixed(16), In(5..=LAST, &Fixed(8)), In(9..=LAST, &Fixed(4)), In(12..=LAST, &Fixed(4))];

/// Of the events in one answer, whatever the client allows.
const MAX_BYTES: usize = 4 * MIB;

pub(super) async fn answer(peer: &mut Peer, request: FetchRequest) -> FetchResponse {
    let (mut wanted, mut seen) = (Vec::new(), BTreeSet::new());
    let mut admit = |topic: &str, own: &FetchPartition| {
        let (hub, partition) = (peer.hub(topic, &[Right::Listen])?, partition_of(own.partition)?);
        ensure!(seen.insert((hub.identity, partition)), Argument, "a partition is named twice");
        let (offset, bytes_left) = (own.fetch_offset, own.partition_max_bytes.max(1) as usize);
        wanted.push(Wanted {
            hub,
            partition,
            offset,
            bytes_left,
            records: Ok(Vec::new()),
            gap: None,
        });
        Ok(())
    };
    let asked = request
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(move |own| (topic, own)));
    let admitted: Vec<Result<()>> = asked.map(|(topic, own)| admit(&topic.topic, own)).collect();
    if let Ok(cluster) = peer.cluster() {
        let min_bytes =
            if wanted.len() < admitted.len() { 0 } else { request.min_bytes.max(0) as usize };
        let bytes = min_bytes..(request.max_bytes.max(1) as usize).min(MAX_BYTES);
        cluster.fetch(&mut wanted, bytes, tokio::time::sleep(millis(request.max_wait_ms))).await;
    }
    let (mut admitted, mut wanted) = (admitted.into_iter(), wanted.into_iter());
    let mut partition = |own: &FetchPartition| {
        let data = admitted.next()?.map(|()| wanted.next()).transpose()?.and_then(describe);
        let failed = PartitionData::default().with_error_code(code(&data)).with_high_watermark(-1);
        Some(data.unwrap_or(failed).with_partition_index(own.partition))
    };
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().filter_map(&mut partition).collect();
        FetchableTopicResponse::default().with_topic(topic.topic).with_partitions(partitions)
    });
    FetchResponse::default().with_responses(topics.collect())
}

fn describe(Wanted { hub, partition, records, gap, .. }: Wanted) -> Result<PartitionData> {
    let (records, (start, end)) = (records?, hub.offsets(partition)?);
    let has_producer_times = hub.config().options.has_producer_timestamps;
    Ok(PartitionData::default()
        .with_high_watermark(end)
        .with_last_stable_offset(end)
        .with_log_start_offset(start)
        .with_records(Some(
            gap.map_or_else(|| batch::write(&records, has_producer_times), batch::write_gap),
        )))
}
