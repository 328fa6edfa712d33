//! SyncGroup: waits for the leader's assignment.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};

use crate::error::Result;
use crate::hub::kafka::endpoint::Caller;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Blob, Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=5;
pub(super) const SHAPE: Shape = &[
    Text,
    Fixed(4),
    Text,
    In(3..=LAST, &Text),
    In(5..=LAST, &Text),
    In(5..=LAST, &Text),
    Each(&[Text, Blob]),
];

pub(super) async fn answer(peer: &mut Peer, request: SyncGroupRequest) -> SyncGroupResponse {
    let synced = sync(peer, &request).await;
    SyncGroupResponse::default()
        .with_error_code(group_code(&synced))
        .with_protocol_type(request.protocol_type)
        .with_protocol_name(request.protocol_name)
        .with_assignment(synced.unwrap_or_default())
}

async fn sync(peer: &Peer, request: &SyncGroupRequest) -> Result<Bytes> {
    let cluster = peer.groups()?;
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let (protocol_type, protocol) =
        (request.protocol_type.as_deref(), request.protocol_name.as_deref());
    cluster
        .group(&request.group_id, |group| group.check_protocol(caller, protocol_type, protocol))?;
    let assignments = request.assignments.iter();
    let assignments = assignments.map(|each| (each.member_id.to_string(), each.assignment.clone()));
    cluster.sync(&request.group_id, caller, assignments.collect()).await
}
