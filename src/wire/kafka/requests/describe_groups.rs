//! DescribeGroups: a group without members is `Dead`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};

use super::fields::state_name;
use crate::error::Result;
use crate::hub::kafka::endpoint::{GroupDetails, MemberDetails, client_id_of};
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Bool, Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=5;
pub(super) const SHAPE: Shape = &[
    Array(&Text),    // groups
    Since(3, &Bool), // include_authorized_operations
];

const INSTANCE_IDS_SINCE: i16 = 4;
/// Every member has this host, as on Azure.
const MEMBER_HOST: &str = "0.0.0.0";

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: DescribeGroupsRequest,
) -> DescribeGroupsResponse {
    let mut groups = Vec::new();
    // A group is described once, however often the request names it.
    for id in BTreeSet::from_iter(request.groups) {
        let described = describe(connection, &id);
        let error_code = coordinator_code(&described);
        groups.push(described.unwrap_or_default().with_error_code(error_code).with_group_id(id));
    }
    DescribeGroupsResponse::default().with_groups(groups)
}

fn describe(connection: &KafkaConnection, id: &str) -> Result<DescribedGroup> {
    let cluster = connection.cluster_for_group_admin(Right::Listen)?;
    let GroupDetails { state, protocol_type, protocol, members } = cluster.group(id).details()?;
    let members = members.into_iter().map(|member| describe_member(member, connection.version));
    Ok(DescribedGroup::default()
        .with_group_state(state_name(state).into())
        .with_protocol_type(protocol_type.into())
        .with_protocol_data(protocol.into())
        .with_members(members.collect()))
}

fn describe_member(details: MemberDetails, version: i16) -> DescribedGroupMember {
    let MemberDetails { member, assignment } = details;
    let instance_id = if version >= INSTANCE_IDS_SINCE { member.instance_id } else { None };
    DescribedGroupMember::default()
        .with_client_id(client_id_of(&member.member_id).to_owned().into())
        .with_client_host(MEMBER_HOST.into())
        .with_member_id(member.member_id.into())
        .with_group_instance_id(instance_id.map(Into::into))
        .with_member_metadata(member.subscription)
        .with_member_assignment(assignment)
}
