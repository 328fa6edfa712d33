//! SaslHandshake: the only mechanism is PLAIN.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslHandshakeRequest, SaslHandshakeResponse};

use crate::wire::kafka::connection::{KafkaConnection, SaslState};
use crate::wire::kafka::shape::FieldType::Text;
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=1;
pub(super) const SHAPE: Shape = &[
    Text, // mechanism
];

const PLAIN: &str = "PLAIN";

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: SaslHandshakeRequest,
) -> SaslHandshakeResponse {
    let response = SaslHandshakeResponse::default().with_mechanisms(vec![PLAIN.into()]);
    if request.mechanism.as_str() != PLAIN {
        connection.sasl = SaslState::Failed;
        return response.with_error_code(ResponseError::UnsupportedSaslMechanism.code());
    }
    if connection.version == 0 {
        connection.sasl = SaslState::AwaitsRawBytes;
    }
    response
}
