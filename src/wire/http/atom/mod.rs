//! The ATOM administration API. This file is its HTTP side: who may ask, and what is answered.

mod authorization;
mod entities;
mod feed;
mod hubs;
mod routes;
mod rules;
mod settings;
mod xml;

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;

pub(crate) use authorization::entity_keys;
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use percent_encoding::percent_decode_str;
use routes::{Request, Resource};
use tokio::time::timeout;
use xml::Element;

use crate::error::{Error, ErrorKind};
use crate::tier::{KIB, MIB};
use crate::wire::auth::access::{Denied, Permissions, Target};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::{Client, EndpointState, blocking};

const MAX_BODY_BYTES: usize = MIB;
const MAX_HEAD_BYTES: usize = 64 * KIB;

#[derive(Debug)]
struct Failure(StatusCode, String);

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        use ErrorKind::*;
        let status = match error.kind() {
            MessagingEntityNotFound | ResourceNotFound => StatusCode::NOT_FOUND,
            MessagingEntityAlreadyExists => StatusCode::CONFLICT,
            QuotaExceeded => StatusCode::FORBIDDEN,
            ServiceBusy | Closed => StatusCode::SERVICE_UNAVAILABLE,
            GeneralError | Storage => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Failure(status, error.text_for_clients().to_owned())
    }
}

impl From<Denied> for Failure {
    fn from(denied: Denied) -> Failure {
        Failure(StatusCode::UNAUTHORIZED, denied.0)
    }
}

pub(crate) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let (patience, lifetime) = (endpoint.options.handshake_timeout, endpoint.options.idle_timeout);
    let scheme = if client.has_tls { "https" } else { "http" };
    let service = service_fn(move |request| {
        let endpoint = endpoint.clone();
        async move { Ok::<_, Infallible>(respond(answer(endpoint, scheme, request).await)) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(client.stream), service));
    // No connection lasts for ever, so one that never reads its answers is closed too.
    if let Ok(ended) = timeout(lifetime, &mut connection).await {
        return ended.map_err(io::Error::other);
    }
    connection.as_mut().graceful_shutdown();
    timeout(patience, connection).await?.map_err(io::Error::other)
}

async fn answer(
    endpoint: Arc<EndpointState>,
    scheme: &str,
    request: hyper::Request<Incoming>,
) -> Result<(StatusCode, Option<Element>), Failure> {
    let (head, body) = request.into_parts();
    let path = percent_decode_str(head.uri.path()).decode_utf8_lossy().trim_matches('/').to_owned();
    let (permissions, host) = admit(&endpoint, &head, &path)?;
    let body =
        timeout(endpoint.options.handshake_timeout, Limited::new(body, MAX_BODY_BYTES).collect())
            .await;
    let body = body.map_err(|_| {
        Failure(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time".into())
    })?;
    let body = body.map_err(|_| {
        Failure(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body must be whole, and at most {MAX_BODY_BYTES} bytes"),
        )
    })?;
    let origin = format!("{scheme}://{host}");
    let request = Request { endpoint, permissions, origin, path, head, body: body.to_bytes() };
    blocking(move || Ok(request.answer())).await?
}

fn header_of<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

/// A web page cannot send an `Authorization` header to another site without asking first, and one
/// that points its own name at this address still sends that name as the `Host`.
fn admit(
    endpoint: &EndpointState,
    head: &Parts,
    path: &str,
) -> Result<(Permissions, Authority), Failure> {
    if header_of(head, "upgrade").is_some_and(|own| own.eq_ignore_ascii_case("websocket")) {
        let text = "hearthbus has no AMQP over WebSockets; use the AMQP transport over TCP";
        return Err(Failure(StatusCode::NOT_IMPLEMENTED, text.into()));
    }
    let host = header_of(head, "host").and_then(|own| own.parse::<Authority>().ok());
    let host =
        host.ok_or(Failure(StatusCode::BAD_REQUEST, "the request has no valid Host".into()))?;
    let (name, mut permissions) =
        (host.host().trim_matches(['[', ']']), Permissions::new(endpoint));
    let is_local = name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        || ["localhost", &endpoint.options.public_host()]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name));
    if !permissions.is_checked() && !is_local {
        return Err(Failure(
            StatusCode::FORBIDDEN,
            "without keys, the Host must be a loopback one".into(),
        ));
    }
    let token = header_of(head, "authorization").filter(|own| !own.is_empty());
    let token =
        token.ok_or(Denied("MissingToken: the request has no Authorization header".into()))?;
    let target = Target { path, entity: Resource::at(path, &endpoint.namespace).entity() };
    permissions.present(endpoint, token, Some(target))?;
    permissions.check(target, &[Right::Manage])?;
    Ok((permissions, host))
}

fn respond(answer: Result<(StatusCode, Option<Element>), Failure>) -> Response<Full<Bytes>> {
    let (status, document) = answer.unwrap_or_else(|Failure(status, detail)| {
        let parts = [Element::of("Code", status.as_u16()), Element::of("Detail", detail)];
        (status, Some(Element::new("Error").holding(parts)))
    });
    let media_type = match document.as_ref().map(|own| own.name.as_str()) {
        Some("entry") => "application/atom+xml;type=entry;charset=utf-8",
        Some("feed") => "application/atom+xml;type=feed;charset=utf-8",
        _ => "application/xml;charset=utf-8",
    };
    let mut response =
        Response::new(document.map(|own| own.to_string()).unwrap_or_default().into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    // Otherwise a client without a key could keep its connection.
    if matches!(status.as_u16(), 400 | 401 | 403 | 501) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// Whatever is put, the answer must be XML.
#[cfg(hearthbus_fuzz)]
pub(super) fn exercise(endpoint: Arc<EndpointState>, body: &[u8]) {
    let _ = endpoint.namespace.create_topic("t", Default::default());
    let _ = endpoint.namespace.create_subscription("t", "s", Default::default());
    for path in
        ["new", "t/Subscriptions/new", "t/Subscriptions/s/Rules/new", "h/ConsumerGroups/new"]
    {
        let (head, ()) = hyper::Request::put("/").body(()).unwrap().into_parts();
        let (permissions, origin, body) =
            (Permissions::new(&endpoint), String::new(), body.to_vec().into());
        let request = Request {
            endpoint: endpoint.clone(),
            permissions,
            origin,
            path: path.into(),
            head,
            body,
        };
        let answer =
            request.answer().map_or_else(|own| Some(Element::of("Error", own.1)), |own| own.1);
        assert!(Element::parse(answer.unwrap().to_string().as_bytes()).is_ok());
    }
}
