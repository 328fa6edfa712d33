//! LeaveGroup: a static member may be named by its instance id alone.

use std::ops::RangeInclusive;

use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};

use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{OnlyIn, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Text,                              // group_id
    OnlyIn(0..=2, &Text),              // member_id
    Since(3, &Structs(&[Text, Text])), // members: member_id, group_instance_id
];

/// Earlier versions name just one member.
const MEMBER_LISTS_SINCE: i16 = 3;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: LeaveGroupRequest,
) -> LeaveGroupResponse {
    let leave = |member_id: &str, instance_id: Option<&str>| {
        connection.cluster_for_membership()?.group(&request.group_id).leave(member_id, instance_id)
    };
    if connection.version < MEMBER_LISTS_SINCE {
        let left = leave(&request.member_id, None);
        return LeaveGroupResponse::default().with_error_code(coordinator_code(&left));
    }
    let mut members = Vec::new();
    for member in request.members {
        let left = leave(&member.member_id, member.group_instance_id.as_deref());
        members.push(
            MemberResponse::default()
                .with_error_code(coordinator_code(&left))
                .with_member_id(member.member_id)
                .with_group_instance_id(member.group_instance_id),
        );
    }
    LeaveGroupResponse::default().with_members(members)
}
