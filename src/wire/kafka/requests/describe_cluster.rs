//! DescribeCluster: one broker, which is also the controller. Azure lacks this request, but some
//! clients send it without asking whether it is there.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use crate::wire::kafka::peer::{BROKER, Peer};
use crate::wire::kafka::shape::Part::{Fixed, In};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[Fixed(1), In(1..=LAST, &Fixed(1)), In(2..=LAST, &Fixed(1))];

/// The other type of endpoint is a controller's.
const BROKER_ENDPOINT: i8 = 1;

pub(super) async fn answer(
    peer: &mut Peer,
    request: DescribeClusterRequest,
) -> DescribeClusterResponse {
    if request.endpoint_type != BROKER_ENDPOINT {
        return DescribeClusterResponse::default()
            .with_error_code(ResponseError::MismatchedEndpointType.code());
    }
    let (host, port) = peer.host();
    let broker = DescribeClusterBroker::default()
        .with_broker_id(BROKER.into())
        .with_host(host)
        .with_port(port);
    DescribeClusterResponse::default()
        .with_cluster_id(peer.endpoint.namespace.name().to_owned().into())
        .with_controller_id(BROKER.into())
        .with_brokers(vec![broker])
}
