//! JoinGroup: waits until every member has joined.

use std::ops::RangeInclusive;

use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};

use super::millis;
use crate::error::Result;
use crate::hub::kafka::endpoint::{Join, Round};
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Blob, Each, Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=9;
pub(super) const SHAPE: Shape = &[
    Text,
    Fixed(4),
    In(1..=LAST, &Fixed(4)),
    Text,
    In(5..=LAST, &Text),
    Text,
    Each(&[Text, Blob]),
    In(8..=LAST, &Text),
];

pub(super) async fn answer(peer: &mut Peer, request: JoinGroupRequest) -> JoinGroupResponse {
    let joined = join(peer, &request).await;
    let failed = JoinGroupResponse::default().with_error_code(group_code(&joined));
    joined.unwrap_or(failed.with_member_id(request.member_id))
}

async fn join(peer: &Peer, request: &JoinGroupRequest) -> Result<JoinGroupResponse> {
    let (cluster, is_new) = (peer.groups()?, request.member_id.is_empty());
    let member_id =
        if is_new { cluster.new_member_id(&peer.client_id) } else { request.member_id.to_string() };
    // The first version has no rebalance timeout, and some clients leave it at zero in the later ones.
    let rebalance_timeout_ms = match request.rebalance_timeout_ms {
        ..=0 => request.session_timeout_ms,
        given => given,
    };
    let join = Join {
        protocol_type: request.protocol_type.to_string(),
        instance_id: request.group_instance_id.as_deref().map(str::to_owned),
        protocols: request
            .protocols
            .iter()
            .map(|own| (own.name.to_string(), own.metadata.to_vec().into()))
            .collect(),
        session_timeout: millis(request.session_timeout_ms),
        rebalance_timeout: millis(rebalance_timeout_ms),
    };
    let Round { mut joined, mut leader, is_resumed } =
        cluster.join(&request.group_id, &member_id, is_new, join).await?;
    // An older client can be kept from assigning only by not telling it that it leads.
    if is_resumed && peer.version < 9 {
        (joined.members, leader) = Default::default();
    }
    let members = joined.members.into_iter().map(|(id, instance_id, subscription)| {
        let member = JoinGroupResponseMember::default()
            .with_member_id(id.into())
            .with_metadata(subscription);
        member.with_group_instance_id(instance_id.map(Into::into).filter(|_| peer.version >= 5))
    });
    Ok(JoinGroupResponse::default()
        .with_generation_id(joined.generation)
        .with_protocol_type(Some(request.protocol_type.clone()))
        .with_protocol_name(Some(joined.protocol.into()))
        .with_leader(leader.into())
        .with_skip_assignment(is_resumed && peer.version >= 9)
        .with_member_id(member_id.into())
        .with_members(members.collect()))
}
