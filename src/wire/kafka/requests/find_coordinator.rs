//! FindCoordinator: the one broker coordinates every group, and no transaction.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};

use crate::wire::kafka::peer::{BROKER, Peer, group_code, message, no_transactions};
use crate::wire::kafka::shape::Part::{Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=3;
pub(super) const SHAPE: Shape = &[Text, In(1..=LAST, &Fixed(1))];

const GROUP: i8 = 0;

pub(super) async fn answer(
    peer: &mut Peer,
    request: FindCoordinatorRequest,
) -> FindCoordinatorResponse {
    let found = if request.key_type == GROUP { peer.groups() } else { Err(no_transactions()) };
    let (host, port) = peer.host();
    FindCoordinatorResponse::default()
        .with_error_code(group_code(&found))
        .with_error_message(message(&found))
        .with_node_id(BROKER.into())
        .with_host(host)
        .with_port(port)
}
