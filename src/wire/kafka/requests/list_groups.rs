//! ListGroups: as on Azure, a group without members is not listed.

use std::ops::RangeInclusive;

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{GroupId, ListGroupsRequest, ListGroupsResponse};
use kafka_protocol::protocol::StrBytes;

use super::fields::state_name;
use crate::error::Result;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Since(4, &Array(&Text)), // states_filter
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: ListGroupsRequest,
) -> ListGroupsResponse {
    let listed = list(connection, &request.states_filter);
    ListGroupsResponse::default()
        .with_error_code(coordinator_code(&listed))
        .with_groups(listed.unwrap_or_default())
}

/// The groups that are in one of the states. A client that names no states wants every group.
fn list(connection: &KafkaConnection, states: &[StrBytes]) -> Result<Vec<ListedGroup>> {
    let cluster = connection.cluster_for_group_admin(Right::Listen)?;
    let mut groups = Vec::new();
    for id in cluster.list_groups()? {
        // The namespace may have been closed since the ids were listed.
        let Ok(details) = cluster.group(&id).details() else { continue };
        let state = state_name(details.state);
        if states.is_empty() || states.iter().any(|wanted| wanted.eq_ignore_ascii_case(state)) {
            groups.push(
                ListedGroup::default()
                    .with_group_id(GroupId(id.into()))
                    .with_protocol_type(details.protocol_type.into())
                    .with_group_state(state.into()),
            );
        }
    }
    Ok(groups)
}
