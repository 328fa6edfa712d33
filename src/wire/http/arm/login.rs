//! Just enough of a login for `az`. An endpoint without keys takes any token, so this one means
//! nothing.

use hyper::StatusCode;
use serde_json::{Value, json};

use super::{ArmRequest, Refusal};
use crate::topology::NIL_ID;
use crate::wire::http::request::RequestHead;

const TOKEN_SECONDS: u32 = 24 * 60 * 60;
/// `az` reads the claims of its token. This is an unsigned JWT, `{"alg":"none"}`, that has none.
const TOKEN: &str = "eyJhbGciOiJub25lIn0.e30.";

/// An endpoint without keys listens only on loopback.
pub(super) fn check_offered(head: &RequestHead) -> Result<(), Refusal> {
    if head.endpoint.options.keys.is_empty() {
        return Ok(());
    }
    let text = "an endpoint with keys has no login; send a shared access signature as the token";
    Err(Refusal::new(StatusCode::NOT_FOUND, "NotFound", text))
}

impl ArmRequest {
    pub(super) fn open_id_configuration(&self) -> Value {
        let tenant = self.head.parts.uri.path().trim_start_matches('/').split('/').next();
        let authority =
            format!("{}://{}/{}", self.head.scheme, self.host, tenant.unwrap_or_default());
        json!({
            "issuer": format!("{authority}/v2.0"),
            "authorization_endpoint": format!("{authority}/oauth2/v2.0/authorize"),
            "token_endpoint": format!("{authority}/oauth2/v2.0/token"),
        })
    }
}

pub(super) fn token() -> Value {
    json!({ "token_type": "Bearer", "access_token": TOKEN, "expires_in": TOKEN_SECONDS })
}

pub(super) fn subscriptions() -> Value {
    json!({ "value": [{
        "id": format!("/subscriptions/{NIL_ID}"),
        "subscriptionId": NIL_ID,
        "tenantId": NIL_ID,
        "displayName": "hearthbus",
        "state": "Enabled",
    }] })
}
