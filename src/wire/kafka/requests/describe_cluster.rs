//! DescribeCluster: one broker, which is also the controller. Azure lacks this request, but some
//! clients send it without asking whether it is there.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use crate::wire::kafka::connection::{BROKER, KafkaConnection};
use crate::wire::kafka::shape::FieldType::{Bool, Int8, Since};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[
    Bool,            // include_cluster_authorized_operations
    Since(1, &Int8), // endpoint_type
    Since(2, &Bool), // include_fenced_brokers
];

/// The `endpoint_type` that asks for brokers. The other type asks for controllers.
const BROKER_ENDPOINT: i8 = 1;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: DescribeClusterRequest,
) -> DescribeClusterResponse {
    if request.endpoint_type != BROKER_ENDPOINT {
        return DescribeClusterResponse::default()
            .with_error_code(ResponseError::MismatchedEndpointType.code());
    }
    let broker = DescribeClusterBroker::default()
        .with_broker_id(BROKER)
        .with_host(connection.host())
        .with_port(connection.port());
    DescribeClusterResponse::default()
        .with_cluster_id(connection.cluster_id())
        .with_controller_id(BROKER)
        .with_brokers(vec![broker])
}
