//! The steps that every API takes with a request: checking its host and token, and reading its body.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use tokio::time::timeout;

use super::failure::Failure;
use crate::wire::auth::access::{AccessTarget, Denied, Permissions};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::EndpointState;

/// A request without its body, which is read only once the client has been let in.
pub(super) struct RequestHead {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) scheme: &'static str,
    /// The path, decoded and without a slash at either end.
    pub(super) path: String,
    pub(super) parts: Parts,
}

impl RequestHead {
    pub(super) fn new(
        endpoint: Arc<EndpointState>,
        scheme: &'static str,
        parts: Parts,
    ) -> RequestHead {
        let decoded = percent_decode_str(parts.uri.path()).decode_utf8_lossy();
        let path = decoded.trim_matches('/').to_owned();
        RequestHead { endpoint, scheme, path, parts }
    }

    pub(super) fn method(&self) -> &Method {
        &self.parts.method
    }

    pub(super) fn has_header(&self, name: &str) -> bool {
        self.parts.headers.contains_key(name)
    }

    pub(super) fn has_body(&self) -> bool {
        self.has_header("transfer-encoding")
            || self.header("content-length").is_some_and(|length| length != "0")
    }

    /// A header that is not ASCII text counts as missing.
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.parts.headers.get(name)?.to_str().ok()
    }

    pub(super) fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("Bearer").then_some(token)
    }

    /// The first value of a parameter of the query, as it was written.
    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.parts.uri.query()?.split('&').find_map(|pair| {
            let (key, value) = pair.split_once('=')?;
            (percent_decode_str(key).decode_utf8_lossy() == name).then_some(value)
        })
    }

    /// Gives the host and port as the client wrote them.
    ///
    /// An endpoint without keys must keep web pages out. One that points its own name at this
    /// address still sends that name as the `Host`, and is refused here.
    pub(super) fn check_host(&self) -> Result<Authority, Failure> {
        let Some(host) = self.header("host").and_then(|host| host.parse::<Authority>().ok()) else {
            return Err(Failure::new(StatusCode::BAD_REQUEST, "the request has no valid Host"));
        };
        if self.endpoint.options.keys.is_empty() && !self.is_local(&host) {
            let text = "without keys, the Host must be a loopback one";
            return Err(Failure::new(StatusCode::FORBIDDEN, text));
        }
        Ok(host)
    }

    fn is_local(&self, host: &Authority) -> bool {
        let name = host.host().trim_matches(['[', ']']);
        name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
            || name.eq_ignore_ascii_case("localhost")
            || name.eq_ignore_ascii_case(&self.endpoint.options.public_host())
    }

    /// Gives what the request's token allows, if that includes `right` to `target`.
    ///
    /// Even an endpoint without keys wants an `Authorization` header, because a web page cannot
    /// send one to another site without asking first.
    pub(super) fn authorize(
        &self,
        target: AccessTarget<'_>,
        right: Right,
    ) -> Result<Permissions, Denied> {
        self.authorize_by(self.header("authorization").unwrap_or_default(), target, right)
    }

    pub(super) fn authorize_by(
        &self,
        token: &str,
        target: AccessTarget<'_>,
        right: Right,
    ) -> Result<Permissions, Denied> {
        if token.is_empty() {
            return Err(Denied("MissingToken: the request has no Authorization header".into()));
        }
        let mut permissions = Permissions::new(&self.endpoint);
        permissions.present(&self.endpoint, token, Some(target))?;
        permissions.check(target, &[right])?;
        Ok(permissions)
    }

    pub(super) async fn read_body(
        &self,
        body: Incoming,
        max_bytes: usize,
    ) -> Result<Bytes, Failure> {
        let whole_body = Limited::new(body, max_bytes).collect();
        match timeout(self.endpoint.options.handshake_timeout, whole_body).await {
            Ok(Ok(collected)) => Ok(collected.to_bytes()),
            Ok(Err(_)) => {
                let text = format!("the body must be whole, and at most {max_bytes} bytes");
                Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, text))
            }
            Err(_elapsed) => {
                Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))
            }
        }
    }
}
