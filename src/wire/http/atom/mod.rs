//! The ATOM administration API. This file is its HTTP side: who may ask, and what is answered.
//!
//! `resource` tells what a path stands for, and `methods` which call a method makes on it. The
//! other files translate one kind of description each, from and to the trees of `xml`.

mod authorization;
#[cfg(feature = "durable")]
mod backups;
mod entities;
#[cfg(hearthbus_fuzz)]
pub(in crate::wire) mod exercise;
mod feed;
mod hubs;
mod layout;
mod methods;
mod namespace_info;
mod resource;
mod rule_values;
mod rules;
mod settings;
mod xml;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
use resource::Resource;
pub(super) use resource::{AtomRoute, ROUTES};
use xml::Element;

use super::Response;
use super::failure::Failure;
use super::request::RequestHead;
use crate::namespace::Namespace;
use crate::tier::MIB;
use crate::wire::auth::access::{AccessTarget, Permissions};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::blocking;

const MAX_BODY_BYTES: usize = MIB;

/// A request that has been let in, and has all arrived.
struct AtomRequest {
    route: AtomRoute,
    head: RequestHead,
    /// The host and port, as the client wrote them.
    host: Authority,
    permissions: Permissions,
    body: Bytes,
}

impl AtomRequest {
    fn namespace(&self) -> &Namespace {
        &self.head.endpoint.namespace
    }

    /// `If-Match` turns a `PUT` into an update.
    fn is_update(&self) -> bool {
        self.head.has_header("if-match")
    }
}

struct Answer {
    status: StatusCode,
    document: Option<Element>,
}

pub(super) async fn respond(
    route: AtomRoute,
    head: RequestHead,
    body: Incoming,
) -> Result<Response, Failure> {
    let host = head.check_host()?;
    let entity = Resource::at(route, &head.path, &head.endpoint.namespace).entity();
    let permissions = head.authorize(AccessTarget { path: &head.path, entity }, Right::Manage)?;
    let body = head.read_body(body, MAX_BODY_BYTES).await?;
    let request = AtomRequest { route, head, host, permissions, body };
    blocking(move || Ok(request.answer())).await?.map(Answer::into_response)
}

/// A failure as the SDKs expect it.
pub(super) fn refuse(failure: Failure) -> Response {
    let document = Element::new("Error").holding([
        Element::of("Code", failure.status.as_u16()),
        Element::of("Detail", &failure.text),
    ]);
    let mut response = Answer { status: failure.status, document: Some(document) }.into_response();
    failure.close_if_due(&mut response);
    response
}

impl Answer {
    fn into_response(self) -> Response {
        let media_type = match self.document.as_ref().map(|root| root.name.as_str()) {
            Some("entry") => "application/atom+xml;type=entry;charset=utf-8",
            Some("feed") => "application/atom+xml;type=feed;charset=utf-8",
            _ => "application/xml;charset=utf-8",
        };
        let body = self.document.map(|root| root.to_string()).unwrap_or_default();
        let mut response = Response::new(body.into());
        *response.status_mut() = self.status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        response
    }
}
