//! The APIs that an endpoint serves over HTTP.
//!
//! This file serves connections, and hands each request to the API that `router` picks. `request`
//! and `failure` are what the APIs share. Each API decides who may ask it, and how a failure looks.

pub(super) mod atom;
mod failure;
mod request;
mod router;

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use failure::Failure;
use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use request::RequestHead;
use router::HttpRoute;
use tokio::time::timeout;

use crate::tier::KIB;
use crate::wire::server::listener::{Client, EndpointState};

const MAX_HEAD_BYTES: usize = 64 * KIB;

type Response = hyper::Response<Full<Bytes>>;

/// Serves one connection to its end.
pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let patience = endpoint.options.handshake_timeout;
    let lifetime = endpoint.options.idle_timeout;
    let scheme = if client.has_tls { "https" } else { "http" };
    let service = service_fn(move |request: hyper::Request<Incoming>| {
        let (parts, body) = request.into_parts();
        let head = RequestHead::new(endpoint.clone(), scheme, parts);
        async move { Ok::<_, Infallible>(dispatch(head, body).await) }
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

async fn dispatch(head: RequestHead, body: Incoming) -> Response {
    if head.header("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket")) {
        let text = "hearthbus has no AMQP over WebSockets; use the AMQP transport over TCP";
        return atom::refuse(Failure::new(StatusCode::NOT_IMPLEMENTED, text));
    }
    match router::route(&head.path) {
        HttpRoute::Atom(route) => atom::respond(route, head, body).await,
    }
}
