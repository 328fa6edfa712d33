//! SyncGroup: waits for the leader's assignment.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};

use crate::hub::kafka::remote::Caller;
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
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let assignments =
        request.assignments.into_iter().map(|own| (own.member_id.to_string(), own.assignment));
    let synced =
        async { peer.groups()?.sync(&request.group_id, caller, assignments.collect()).await }.await;
    SyncGroupResponse::default()
        .with_error_code(group_code(&synced))
        .with_protocol_type(request.protocol_type)
        .with_protocol_name(request.protocol_name)
        .with_assignment(synced.unwrap_or_default())
}
