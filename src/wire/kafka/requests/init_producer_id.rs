//! InitProducerId: every call gets a new id, as on Kafka without transactions.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use crate::hub::kafka::endpoint::no_transactions;
use crate::wire::kafka::codes::coordinator_code;
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Int16, Int32, Int64, Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Text,             // transactional_id
    Int32,            // transaction_timeout_ms
    Since(3, &Int64), // producer_id
    Since(3, &Int16), // producer_epoch
];

const NO_PRODUCER_ID: i64 = -1;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: InitProducerIdRequest,
) -> InitProducerIdResponse {
    let id = match request.transactional_id {
        Some(_) => Err(no_transactions()),
        None => connection.cluster().map(|cluster| cluster.new_producer_id()),
    };
    InitProducerIdResponse::default()
        .with_error_code(coordinator_code(&id))
        .with_producer_id(id.unwrap_or(NO_PRODUCER_ID).into())
}
