//! SaslAuthenticate: the user is `$ConnectionString` and the password is one, or they are a key's
//! name and secret.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse};

use crate::wire::auth::access::{Denied, plain_login};
use crate::wire::auth::key::AccessKey;
use crate::wire::kafka::peer::{Login, Peer};
use crate::wire::kafka::shape::Part::Blob;
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[Blob];

pub(super) async fn answer(
    peer: &mut Peer,
    request: SaslAuthenticateRequest,
) -> SaslAuthenticateResponse {
    let response = SaslAuthenticateResponse::default().with_error_message(None);
    let Err(denied) = log_in(peer, &request.auth_bytes) else { return response };
    response
        .with_error_code(ResponseError::SaslAuthenticationFailed.code())
        .with_error_message(Some(denied.0.into()))
}

pub(super) fn log_in(peer: &mut Peer, bytes: &[u8]) -> Result<(), Denied> {
    let (Peer { endpoint, permissions, .. }, (user, password)) = (&mut *peer, plain_login(bytes));
    let token =
        password.split(';').find_map(|part| part.trim().strip_prefix("SharedAccessSignature="));
    let admitted = match (token, password.parse::<AccessKey>()) {
        _ if user != "$ConnectionString" => permissions.log_in(endpoint, &user, &password),
        (Some(token), _) => permissions.present(endpoint, token, None),
        (None, Ok(key)) => permissions.log_in(endpoint, &key.name, &key.secret),
        (None, Err(_)) => permissions.log_in(endpoint, "", ""),
    };
    peer.login = if admitted.is_ok() { Login::Unasked } else { Login::Failed };
    admitted
}
