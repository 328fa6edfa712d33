//! Heartbeat: keeps a member in its group, and is how the member learns of a rebalance.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};

use crate::hub::kafka::endpoint::Caller;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Int32, Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Text,            // group_id
    Int32,           // generation_id
    Text,            // member_id
    Since(3, &Text), // group_instance_id
];

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: HeartbeatRequest,
) -> HeartbeatResponse {
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let cluster = connection.cluster_for_membership();
    let heard = cluster.and_then(|cluster| cluster.group(&request.group_id).heartbeat(caller));
    HeartbeatResponse::default().with_error_code(coordinator_code(&heard))
}
