//! LeaveGroup: a static member may be named by its instance id alone.

use std::ops::RangeInclusive;

use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};

use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Each, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[Text, In(0..=2, &Text), In(3..=LAST, &Each(&[Text, Text]))];

pub(super) async fn answer(peer: &mut Peer, request: LeaveGroupRequest) -> LeaveGroupResponse {
    let leave = |member_id: &str, instance_id: Option<&str>| {
        group_code(&peer.groups().and_then(|own| {
            own.group(&request.group_id, |group| group.leave(member_id, instance_id))
        }))
    };
    if peer.version < 3 {
        return LeaveGroupResponse::default().with_error_code(leave(&request.member_id, None));
    }
    let members = request.members.iter().map(|own| {
        MemberResponse::default()
            .with_error_code(leave(&own.member_id, own.group_instance_id.as_deref()))
            .with_member_id(own.member_id.clone())
            .with_group_instance_id(own.group_instance_id.clone())
    });
    LeaveGroupResponse::default().with_members(members.collect())
}
