//! What an endpoint serves over HTTP: the admin API in `atom`, Resource Manager's in `arm`, messages
//! in `rest`, AMQP in `websocket`, and for tests and people the JSON API in `control` and the page in
//! `explorer`.
//!
//! This file serves connections, and hands each request to the API that `router` picks. `request`
//! and `failure` are what the APIs share. Each API decides who may ask it.

mod arm;
pub(super) mod atom;
mod control;
#[cfg(any(test, hearthbus_fuzz))]
pub(super) mod exercise;
mod explorer;
mod failure;
mod request;
mod rest;
mod router;
mod spelling;
mod websocket;

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use request::RequestHead;
use router::HttpRoute;
use spelling::{Spellings, Tapped};
use tokio::time::{Instant, timeout, timeout_at};

use crate::tier::KIB;
use crate::wire::server::listener::{Client, EndpointState};

const MAX_HEAD_BYTES: usize = 64 * KIB;

type Response = hyper::Response<Full<Bytes>>;

/// What the requests of one connection share.
struct HttpConnection {
    endpoint: Arc<EndpointState>,
    scheme: &'static str,
    /// When it stops taking requests. One that never reads its answers is closed so too.
    ends: Instant,
    spellings: Spellings,
    /// It is set once the client has been told to switch to a WebSocket.
    upgrade: Mutex<Option<OnUpgrade>>,
}

/// Serves one connection to its end.
pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let connection = HttpConnection {
        scheme: if client.has_tls { "https" } else { "http" },
        ends: Instant::now() + endpoint.options.idle_timeout,
        spellings: Spellings::default(),
        upgrade: Mutex::new(None),
        endpoint,
    };
    connection.serve_requests(Tapped::new(client.stream, &connection.spellings)).await?;
    let Some(upgrade) = connection.upgrade.into_inner() else { return Ok(()) };
    let upgraded = upgrade.await.map_err(io::Error::other)?;
    websocket::serve(
        connection.endpoint,
        Client { stream: Box::new(TokioIo::new(upgraded)), ..client },
    )
    .await
}

impl HttpConnection {
    async fn serve_requests(&self, stream: Tapped) -> io::Result<()> {
        let patience = self.endpoint.options.handshake_timeout;
        let service = service_fn(|request| async {
            let response = self.dispatch(request).await;
            self.spellings.forget();
            Ok::<_, Infallible>(response)
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD_BYTES);
        let mut requests =
            pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        if let Ok(ended) = timeout_at(self.ends, &mut requests).await {
            return ended.map_err(io::Error::other);
        }
        requests.as_mut().graceful_shutdown();
        timeout(patience, requests).await?.map_err(io::Error::other)
    }

    async fn dispatch(&self, request: hyper::Request<Incoming>) -> Response {
        let (parts, body) = request.into_parts();
        let head = RequestHead::new(self.endpoint.clone(), self.scheme, parts);
        let answered = match router::route(&head) {
            HttpRoute::Atom(route) => atom::respond(route, head, body).await,
            HttpRoute::Arm(route) => Ok(arm::respond(route, head, body).await),
            HttpRoute::Rest(route) => rest::respond(route, &head, body, self).await,
            HttpRoute::Control => Ok(control::respond(head, body).await),
            HttpRoute::Explorer => explorer::respond(&head),
            HttpRoute::Health => Ok(control::health(&head.endpoint.namespace)),
            HttpRoute::WebSocket => websocket::accept(head).map(|(response, upgrade)| {
                *self.upgrade.lock() = Some(upgrade);
                response
            }),
        };
        answered.unwrap_or_else(atom::refuse)
    }
}

fn json_response(status: StatusCode, body: &serde_json::Value) -> Response {
    let mut response = Response::new(body.to_string().into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
