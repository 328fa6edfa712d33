//! InitProducerId: every call gets a new id, as on Kafka without transactions.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use crate::wire::kafka::peer::{Peer, group_code, no_transactions};
use crate::wire::kafka::shape::Part::{Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[Text, Fixed(4), In(3..=LAST, &Fixed(10))];

pub(super) async fn answer(
    peer: &mut Peer,
    request: InitProducerIdRequest,
) -> InitProducerIdResponse {
    let id = match request.transactional_id {
        Some(_) => Err(no_transactions()),
        None => peer.cluster().map(|cluster| cluster.new_producer_id()),
    };
    InitProducerIdResponse::default()
        .with_error_code(group_code(&id))
        .with_producer_id(id.unwrap_or(-1).into())
}
