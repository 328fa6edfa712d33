//! Sending and receiving over HTTP, as Microsoft's REST reference has it.
//!
//! `route` tells what a request asks for, `sending` and `receiving` do it, and the other files
//! translate a message's properties.

mod broker_properties;
mod custom_properties;
mod receiving;
mod route;
mod sending;
mod text;

pub(super) use custom_properties::simple_value;
use hyper::StatusCode;
use hyper::body::Incoming;
use route::Action;
pub(super) use route::RestRoute;
pub(super) use sending::open_sender;
pub(super) use text::parse_json;

use super::failure::Failure;
use super::request::RequestHead;
use super::{HttpConnection, Response};
use crate::bus::endpoint::Address;
use crate::error::{Error, ErrorKind};
use crate::tier::KIB;
use crate::wire::auth::access::AccessTarget;
use crate::wire::auth::key::Right;

const MAX_IGNORED_BODY_BYTES: usize = 64 * KIB;

pub(super) async fn respond(
    RestRoute { address, action }: RestRoute,
    head: &RequestHead,
    body: Incoming,
    connection: &HttpConnection,
) -> Result<Response, Failure> {
    let host = head.check_host()?;
    let hub = sending::hub_of(&address, &head.endpoint.namespace);
    let entity = hub.unwrap_or(Address::parse(&address).entity);
    let right = if action == Action::Send { Right::Send } else { Right::Listen };
    head.authorize(AccessTarget { path: claimed_path(head, &address), entity }, right)?;
    match (action, hub) {
        (Action::Send, None) => sending::to_bus(&address, head, body, &connection.spellings).await,
        (Action::Send, Some(_)) => {
            sending::to_hub(&address, head, body, &connection.spellings).await
        }
        (_, Some(_)) => {
            Err(Failure::new(StatusCode::BAD_REQUEST, "a hub is read over AMQP or Kafka, not HTTP"))
        }
        (Action::Receive(mode), None) => {
            // Until the body is read, nothing shows that the client has hung up and must get nothing.
            head.read_body(body, MAX_IGNORED_BODY_BYTES).await?;
            receiving::receive(&address, mode, head, &host, connection.ends).await
        }
        (Action::OnLock { verb, token }, None) => {
            receiving::use_lock(&address, verb, token, head).await.map_err(refusal)
        }
    }
}

/// The path that a token must cover. A token may be made out to the request's whole URL, unless a part
/// of that is another entity, whose token it would then be.
fn claimed_path<'a>(head: &'a RequestHead, address: &'a str) -> &'a str {
    let path = head.path.as_str();
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    let mut longer_paths = ends.filter(|end| *end > address.len()).map(|end| &path[..end]);
    let is_entity = |path| head.endpoint.namespace.entity_facts(path).is_ok();
    // The longest route has three segments after its address.
    if longer_paths.by_ref().take(3).any(is_entity) || longer_paths.next().is_some() {
        address
    } else {
        path
    }
}

fn empty_response(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

/// Service Bus's statuses for messages differ from those of its admin API.
fn refusal(error: Error) -> Failure {
    use ErrorKind::*;
    let status = match error.kind() {
        MessagingEntityNotFound => StatusCode::GONE,
        MessageLockLost | MessageNotFound => StatusCode::NOT_FOUND,
        MessageSizeExceeded | MessagingEntityDisabled => StatusCode::FORBIDDEN,
        ServiceCommunicationProblem | ServiceTimeout => StatusCode::SERVICE_UNAVAILABLE,
        _ => return error.into(),
    };
    Failure { status, ..error.into() }
}
