//! SyncGroup: waits for the leader's assignment.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};

use crate::error::Result;
use crate::hub::kafka::endpoint::{BelievedProtocol, Caller};
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Blob, Int32, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=5;
pub(super) const SHAPE: Shape = &[
    Text,                   // group_id
    Int32,                  // generation_id
    Text,                   // member_id
    Since(3, &Text),        // group_instance_id
    Since(5, &Text),        // protocol_type
    Since(5, &Text),        // protocol_name
    Structs(&[Text, Blob]), // assignments: member_id, assignment
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: SyncGroupRequest,
) -> SyncGroupResponse {
    let synced = sync(connection, &request).await;
    SyncGroupResponse::default()
        .with_error_code(coordinator_code(&synced))
        .with_protocol_type(request.protocol_type)
        .with_protocol_name(request.protocol_name)
        .with_assignment(synced.unwrap_or_default())
}

async fn sync(connection: &KafkaConnection, request: &SyncGroupRequest) -> Result<Bytes> {
    let cluster = connection.cluster_for_membership()?;
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let believed = BelievedProtocol {
        protocol_type: request.protocol_type.as_deref(),
        name: request.protocol_name.as_deref(),
    };
    let assignments = request
        .assignments
        .iter()
        .map(|share| (share.member_id.to_string(), share.assignment.clone()))
        .collect();
    cluster.group(&request.group_id).sync(caller, believed, assignments).await
}
