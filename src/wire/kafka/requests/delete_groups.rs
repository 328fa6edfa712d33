//! DeleteGroups: deletes the commits of groups without members.

use std::ops::RangeInclusive;

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse, GroupId};

use crate::error::Result;
use crate::wire::auth::key::Right;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Array, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[
    Array(&Text), // groups_names
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: DeleteGroupsRequest,
) -> DeleteGroupsResponse {
    let mut results = Vec::new();
    for id in request.groups_names {
        let deleted = delete(connection, id.clone()).await;
        results.push(
            DeletableGroupResult::default()
                .with_group_id(id)
                .with_error_code(coordinator_code(&deleted)),
        );
    }
    DeleteGroupsResponse::default().with_results(results)
}

async fn delete(connection: &KafkaConnection, id: GroupId) -> Result<()> {
    let cluster = connection.cluster_for_group_admin(Right::Manage)?;
    blocking(move || cluster.group(&id).delete()).await
}
