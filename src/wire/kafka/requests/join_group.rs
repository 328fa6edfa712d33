//! JoinGroup: waits until every member has joined.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};

use super::fields::duration_of;
use crate::error::Result;
use crate::hub::kafka::endpoint::{
    JoinRequest, JoinedMember, Joiner, OfferedProtocol, RemoteJoinReply,
};
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Blob, Int32, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=9;
pub(super) const SHAPE: Shape = &[
    Text,                   // group_id
    Int32,                  // session_timeout_ms
    Since(1, &Int32),       // rebalance_timeout_ms
    Text,                   // member_id
    Since(5, &Text),        // group_instance_id
    Text,                   // protocol_type
    Structs(&[Text, Blob]), // protocols: name, metadata
    Since(8, &Text),        // reason
];

const INSTANCE_IDS_SINCE: i16 = 5;
const SKIP_ASSIGNMENT_SINCE: i16 = 9;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: JoinGroupRequest,
) -> JoinGroupResponse {
    let joined = join(connection, &request).await;
    let error_code = coordinator_code(&joined);
    joined.unwrap_or_else(|_| {
        JoinGroupResponse::default().with_error_code(error_code).with_member_id(request.member_id)
    })
}

async fn join(
    connection: &KafkaConnection,
    request: &JoinGroupRequest,
) -> Result<JoinGroupResponse> {
    let cluster = connection.cluster_for_membership()?;
    let new_id;
    let joiner = if request.member_id.is_empty() {
        new_id = cluster.new_member_id(&connection.client_id);
        Joiner::New(&new_id)
    } else {
        Joiner::Known(&request.member_id)
    };
    let joined = cluster.group(&request.group_id).join(joiner, join_request(request)).await?;
    Ok(response(joined, connection.version)
        .with_protocol_type(Some(request.protocol_type.clone()))
        .with_member_id(joiner.member_id().to_owned().into()))
}

fn join_request(request: &JoinGroupRequest) -> JoinRequest {
    // The first version has no rebalance timeout, and some clients leave it at zero in later ones.
    let rebalance_timeout_ms = match request.rebalance_timeout_ms {
        ..=0 => request.session_timeout_ms,
        given => given,
    };
    // A subscription is copied, so that the group does not keep the whole request alive.
    let protocols = request.protocols.iter().map(|protocol| OfferedProtocol {
        name: protocol.name.to_string(),
        subscription: Bytes::copy_from_slice(&protocol.metadata),
    });
    JoinRequest {
        protocol_type: request.protocol_type.to_string(),
        instance_id: request.group_instance_id.as_deref().map(str::to_owned),
        protocols: protocols.collect(),
        session_timeout: duration_of(request.session_timeout_ms),
        rebalance_timeout: duration_of(rebalance_timeout_ms),
    }
}

fn response(joined: RemoteJoinReply, version: i16) -> JoinGroupResponse {
    let RemoteJoinReply { reply, leader, skips_assignment } = joined;
    let response = JoinGroupResponse::default()
        .with_generation_id(reply.generation)
        .with_protocol_name(Some(reply.protocol.into()));
    // An older client can be kept from assigning only by not telling it that it leads.
    if skips_assignment && version < SKIP_ASSIGNMENT_SINCE {
        return response;
    }
    let members = reply.members.into_iter().map(|member| response_member(member, version));
    response
        .with_leader(leader.into())
        .with_skip_assignment(skips_assignment)
        .with_members(members.collect())
}

fn response_member(member: JoinedMember, version: i16) -> JoinGroupResponseMember {
    let instance_id = if version >= INSTANCE_IDS_SINCE { member.instance_id } else { None };
    JoinGroupResponseMember::default()
        .with_member_id(member.member_id.into())
        .with_group_instance_id(instance_id.map(Into::into))
        .with_metadata(member.subscription)
}
