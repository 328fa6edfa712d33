//! SaslAuthenticate: the user is `$ConnectionString` and the password is a connection string, or
//! they are a key's name and secret.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse};

use crate::wire::auth::access::{Denied, Login, plain_login};
use crate::wire::auth::key::AccessKey;
use crate::wire::kafka::connection::{KafkaConnection, SaslState};
use crate::wire::kafka::shape::FieldType::Blob;
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[
    Blob, // auth_bytes
];

const CONNECTION_STRING_USER: &str = "$ConnectionString";

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: SaslAuthenticateRequest,
) -> SaslAuthenticateResponse {
    match log_in(connection, &request.auth_bytes) {
        Ok(()) => SaslAuthenticateResponse::default().with_error_message(None),
        Err(denied) => SaslAuthenticateResponse::default()
            .with_error_code(ResponseError::SaslAuthenticationFailed.code())
            .with_error_message(Some(denied.0.into())),
    }
}

/// Takes the client's message in SASL's PLAIN mechanism.
pub(super) fn log_in(connection: &mut KafkaConnection, bytes: &[u8]) -> Result<(), Denied> {
    let Login { name: user, secret: password } = plain_login(bytes);
    let admitted = if user == CONNECTION_STRING_USER {
        present_connection_string(connection, &password)
    } else {
        connection.permissions.log_in(&connection.endpoint, &user, &password)
    };
    connection.sasl = if admitted.is_ok() { SaslState::Idle } else { SaslState::Failed };
    admitted
}

/// A connection string holds either a token or a key.
fn present_connection_string(connection: &mut KafkaConnection, text: &str) -> Result<(), Denied> {
    let KafkaConnection { endpoint, permissions, .. } = connection;
    let token = text.split(';').find_map(|part| part.trim().strip_prefix("SharedAccessSignature="));
    if let Some(token) = token {
        return permissions.present(endpoint, token, None);
    }
    match text.parse::<AccessKey>() {
        Ok(key) => permissions.log_in(endpoint, &key.name, &key.secret),
        // An endpoint without keys lets anyone in, and any other refuses this as a wrong key.
        Err(_) => permissions.log_in(endpoint, "", ""),
    }
}
