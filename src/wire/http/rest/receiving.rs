//! Receiving from a queue or subscription, and using the lock of what was received.

use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::http::uri::Authority;
use tokio::time::{Instant, timeout};

use super::route::LockVerb;
use super::{broker_properties, custom_properties, empty_response, refusal};
use crate::bus::{ReceiveMode, ReceivedMessage};
use crate::error::{Result, error, excerpt};
use crate::message::Uuid;
use crate::wire::amqp::plain_body;
use crate::wire::http::Response;
use crate::wire::http::failure::Failure;
use crate::wire::http::request::RequestHead;

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// It waits in real time, and no longer than until the connection `ends`.
pub(super) async fn receive(
    address: &str,
    mode: ReceiveMode,
    head: &RequestHead,
    host: &Authority,
    ends: Instant,
) -> Result<Response, Failure> {
    let max_wait = read_wait(head)?.min(ends.saturating_duration_since(Instant::now()));
    let Some(message) = take_next(address, mode, head, max_wait).await.map_err(refusal)? else {
        return Ok(empty_response(StatusCode::NO_CONTENT));
    };
    let mut response = Response::new(plain_body(&message).into());
    let headers = response.headers_mut();
    custom_properties::put_in(headers, &message);
    headers.insert(broker_properties::NAME, broker_properties::header_of(&message));
    let content_type = message.content_type().and_then(|name| HeaderValue::from_str(name).ok());
    let unknown_type = HeaderValue::from_static("application/octet-stream");
    headers.insert(CONTENT_TYPE, content_type.unwrap_or(unknown_type));
    if let Some(token) = message.lock_token() {
        let number = message.sequence_number();
        let url = format!("{}://{host}/{address}/messages/{number}/{token}", head.scheme);
        headers.extend(HeaderValue::from_str(&url).ok().map(|url| (LOCATION, url)));
        *response.status_mut() = StatusCode::CREATED;
    }
    Ok(response)
}

fn read_wait(head: &RequestHead) -> Result<Duration> {
    let Some(text) = head.parameter("timeout") else { return Ok(DEFAULT_WAIT) };
    let refused = |_| error!(Argument, "the timeout '{}' is not in whole seconds", excerpt(text));
    text.parse().map(Duration::from_secs).map_err(refused)
}

async fn take_next(
    address: &str,
    mode: ReceiveMode,
    head: &RequestHead,
    max_wait: Duration,
) -> Result<Option<ReceivedMessage>> {
    let receiver = head.endpoint.namespace.create_receiver_with_mode(address, mode)?;
    // The first look has no time limit, since what is there may have to wait for the disk.
    let mut received = receiver.read_ahead(1, Duration::ZERO).await?;
    if received.is_empty() && !max_wait.is_zero() {
        let waited = timeout(max_wait, receiver.read_ahead(1, Duration::MAX)).await;
        received = waited.unwrap_or(Ok(Vec::new()))?;
    }
    Ok(received.pop())
}

pub(super) async fn use_lock(
    address: &str,
    verb: LockVerb,
    token: Uuid,
    head: &RequestHead,
) -> Result<Response> {
    let receiver = head.endpoint.namespace.create_receiver(address)?;
    let message = receiver.locked_by(token)?;
    let mut response = empty_response(StatusCode::OK);
    match verb {
        LockVerb::Complete => receiver.complete_message(&message).await?,
        LockVerb::Unlock => receiver.abandon_message(&message).await?,
        LockVerb::Renew => {
            let locked_until = receiver.renew_message_lock(&message).await?;
            let renewal = broker_properties::header_of_renewal(locked_until);
            response.headers_mut().insert(broker_properties::NAME, renewal);
        }
    }
    Ok(response)
}
