//! A JSON API for tests and for people. `openapi.json` describes it.
//!
//! This file is its HTTP side: who may ask, and what is answered. `routes` lists the operations,
//! `fields` reads their arguments, and each other file has those of one subject.

mod changing;
mod entities;
mod explaining;
mod faults;
mod fields;
mod growth;
mod messages;
mod paging;
mod routes;
mod sending;
mod staging;

use fields::Fields;
use hyper::body::Incoming;
use hyper::{Method, StatusCode};
use routes::Handler;
use serde_json::{Value, json};

use super::failure::Failure;
use super::request::RequestHead;
use super::{Response, json_response};
use crate::error::Error;
use crate::namespace::Namespace;
use crate::tier::MIB;
use crate::wire::auth::access::AccessTarget;
use crate::wire::auth::key::Right;
use crate::wire::server::listener::{EndpointState, blocking};

pub(super) const ROOT: &str = "$control";
const MAX_BODY_BYTES: usize = 4 * MIB;

pub(super) async fn respond(head: RequestHead, body: Incoming) -> Response {
    let failure = match admit_and_answer(head, body).await {
        Ok(answer) => return json_response(StatusCode::OK, &answer),
        Err(failure) => failure,
    };
    let mut response = json_response(failure.status, &json!({ "error": failure.text }));
    failure.close_if_due(&mut response);
    response
}

async fn admit_and_answer(head: RequestHead, body: Incoming) -> Result<Value, Failure> {
    head.check_host()?;
    head.authorize(AccessTarget { path: &head.path, entity: "" }, Right::Manage)?;
    let route = routes::find(head.method(), &head.path[ROOT.len()..])?;
    if route.is_for_tests && !has_test_controls(&head.endpoint) {
        let text = "this namespace is durable, so the clock, faults and reset need \
                    'serve --test-controls', or EndpointOptions::test_controls";
        return Err(Failure::new(StatusCode::FORBIDDEN, text));
    }
    let query = head.parts.uri.query().unwrap_or_default();
    let in_body = Fields::of_body(&head.read_body(body, MAX_BODY_BYTES).await?)?;
    let in_query = Fields::of_query(query);
    let is_post = head.method() == Method::POST;
    let (fields, misplaced) = if is_post { (in_body, in_query) } else { (in_query, in_body) };
    if !misplaced.is_empty() {
        let text = "a POST takes its fields as JSON in its body, and a GET or DELETE in its query";
        return Err(Failure::new(StatusCode::BAD_REQUEST, text));
    }
    let endpoint = head.endpoint;
    Ok(match route.handler {
        Handler::Blocking(answer) => blocking(move || answer(&endpoint, fields)).await?,
        Handler::Waiting(answer) => answer(&endpoint.namespace, fields).await.map_err(refusal)?,
    })
}

/// A call that a fault has failed was not a wrong request.
fn refusal(error: Error) -> Failure {
    if error.is_transient() {
        return Failure { status: StatusCode::SERVICE_UNAVAILABLE, ..error.into() };
    }
    error.into()
}

fn has_test_controls(endpoint: &EndpointState) -> bool {
    endpoint.options.stages_on_durable || !endpoint.namespace.is_durable()
}

/// It answers as Microsoft's emulators do, to anyone.
pub(super) fn health(namespace: &Namespace) -> Response {
    match namespace.check_health() {
        Ok(()) => json_response(StatusCode::OK, &json!({ "status": "healthy" })),
        Err(_) => json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "status": "unhealthy" })),
    }
}
