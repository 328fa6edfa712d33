//! FindCoordinator: the one broker coordinates every group, and no transaction.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};

use crate::hub::kafka::endpoint::no_transactions;
use crate::wire::kafka::codes::{coordinator_code, error_message};
use crate::wire::kafka::connection::{BROKER, KafkaConnection};
use crate::wire::kafka::shape::FieldType::{Int8, Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=3;
pub(super) const SHAPE: Shape = &[
    Text,            // key
    Since(1, &Int8), // key_type
];

/// The `key_type` of a group's id.
const GROUP_KEY: i8 = 0;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: FindCoordinatorRequest,
) -> FindCoordinatorResponse {
    let found = match request.key_type {
        GROUP_KEY => connection.cluster_for_membership(),
        _ => Err(no_transactions()),
    };
    FindCoordinatorResponse::default()
        .with_error_code(coordinator_code(&found))
        .with_error_message(error_message(&found))
        .with_node_id(BROKER)
        .with_host(connection.host())
        .with_port(connection.port())
}
