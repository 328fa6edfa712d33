//! SaslHandshake: the only mechanism is PLAIN.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslHandshakeRequest, SaslHandshakeResponse};

use crate::wire::kafka::peer::{Login, Peer};
use crate::wire::kafka::shape::Part::Text;
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=1;
pub(super) const SHAPE: Shape = &[Text];

pub(super) async fn answer(
    peer: &mut Peer,
    request: SaslHandshakeRequest,
) -> SaslHandshakeResponse {
    let response = SaslHandshakeResponse::default().with_mechanisms(vec!["PLAIN".into()]);
    if request.mechanism.as_str() != "PLAIN" {
        peer.login = Login::Failed;
        return response.with_error_code(ResponseError::UnsupportedSaslMechanism.code());
    }
    if peer.version == 0 {
        peer.login = Login::AwaitsRawBytes;
    }
    response
}
