//! Azure Resource Manager's routes, for the namespace that the endpoint serves.
//!
//! This file is their HTTP side: who may ask, and what is answered. `route` tells what a path
//! stands for. `entities`, `namespaces`, `deployments` and `login` answer one kind of path each.

mod deployments;
mod describing;
mod entities;
mod login;
mod namespaces;
mod route;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
pub(super) use route::ArmRoute;
use route::{Group, Target};
use serde_json::{Value, json};

use super::failure::Failure;
use super::request::RequestHead;
use super::{Response, json_response};
use crate::error::Error;
use crate::namespace::Namespace;
use crate::tier::MIB;
use crate::wire::auth::access::{AccessTarget, Denied};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::blocking;

/// Resource Manager takes a template of 4 MiB, and as much again of parameters.
const MAX_BODY_BYTES: usize = 8 * MIB;

/// A request that has been let in, and has all arrived.
struct ArmRequest {
    head: RequestHead,
    /// The host and port, as the client wrote them.
    host: Authority,
    body: Bytes,
}

/// An answer with no document has the status 204.
type Answer = Result<Option<Value>, Refusal>;

/// A failure, with the code by which Resource Manager's clients tell its kind.
struct Refusal {
    code: &'static str,
    failure: Failure,
}

pub(super) async fn respond(route: ArmRoute, head: RequestHead, body: Incoming) -> Response {
    match admit_and_answer(route, head, body).await {
        Ok(Some(document)) => json_response(StatusCode::OK, &document),
        Ok(None) => {
            let mut response = Response::default();
            *response.status_mut() = StatusCode::NO_CONTENT;
            response
        }
        Err(refusal) => refusal.into_response(),
    }
}

async fn admit_and_answer(route: ArmRoute, head: RequestHead, body: Incoming) -> Answer {
    let host = head.check_host()?;
    if route == ArmRoute::Resources {
        authorize(&head)?;
    } else {
        login::check_offered(&head)?;
    }
    let body = head.read_body(body, MAX_BODY_BYTES).await?;
    let request = ArmRequest { head, host, body };
    match route {
        ArmRoute::OpenIdConfiguration => Ok(Some(request.open_id_configuration())),
        ArmRoute::Token => Ok(Some(login::token())),
        ArmRoute::Subscriptions => Ok(Some(login::subscriptions())),
        ArmRoute::Resources => blocking(move || Ok(request.answer())).await?,
    }
}

/// Resource Manager's clients can only send a bearer token, so a signature may be given as one.
fn authorize(head: &RequestHead) -> Result<(), Denied> {
    let token = head.bearer_token().or(head.header("authorization")).unwrap_or_default();
    head.authorize_by(token, AccessTarget::entity(""), Right::Manage).map(drop)
}

impl ArmRequest {
    fn namespace(&self) -> &Namespace {
        &self.head.endpoint.namespace
    }

    /// Makes the call, which may wait for the disk.
    fn answer(&self) -> Answer {
        if self.head.parameter("api-version").is_none() {
            let text = "the query needs an api-version, such as ?api-version=2026-01-01";
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "MissingApiVersionParameter", text));
        }
        let (group, target) = Target::at(&self.head.path)?;
        match target {
            Target::Namespaces(service) => self.list_namespaces(group, service),
            Target::Namespace(path) => self.get_namespace(group, &path),
            Target::Keys { namespace, rule } => self.list_keys(&namespace, rule),
            Target::List { parent, resource_type } => self.list(group, &parent, resource_type),
            Target::Entity(path) => self.answer_for_entity(group, &path),
            Target::Deployment { name } => self.deploy(group, name),
            Target::Validation { name } => self.validate(group, name),
        }
    }

    /// Refuses every method but one.
    fn allow_only(&self, method: hyper::Method, advice: &str) -> Result<(), Refusal> {
        if self.head.method() == method { Ok(()) } else { Err(Refusal::of_method(advice)) }
    }
}

impl Refusal {
    fn new(status: StatusCode, code: &'static str, text: impl Into<String>) -> Refusal {
        Refusal { code, failure: Failure::new(status, text) }
    }

    fn of_method(advice: &str) -> Refusal {
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", advice)
    }

    fn into_response(self) -> Response {
        let Refusal { code, failure } = self;
        let document = json!({ "error": { "code": code, "message": failure.text } });
        let mut response = json_response(failure.status, &document);
        failure.close_if_due(&mut response);
        if failure.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Refusal {
        let code = match failure.status {
            StatusCode::UNAUTHORIZED => "AuthenticationFailed",
            StatusCode::FORBIDDEN => "Forbidden",
            StatusCode::NOT_FOUND => "ResourceNotFound",
            StatusCode::CONFLICT => "Conflict",
            StatusCode::SERVICE_UNAVAILABLE => "ServiceUnavailable",
            StatusCode::INTERNAL_SERVER_ERROR => "InternalServerError",
            _ => "BadRequest",
        };
        Refusal { code, failure }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Failure::from(error).into()
    }
}

impl From<Denied> for Refusal {
    fn from(denied: Denied) -> Refusal {
        Failure::from(denied).into()
    }
}
