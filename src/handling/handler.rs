//! Running a user's handler: in a span, and with a panic turned into an error.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use tracing::Span;

use crate::message::Message;

/// What a handler returns. The operator `?` turns any error into its error.
pub type HandlerResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Azure's SDKs write the second name, and newer ones the first as well.
const TRACEPARENT_PROPERTIES: [&str; 2] = ["traceparent", "Diagnostic-Id"];

/// The W3C trace context that the sender gave the message.
pub(crate) fn traceparent(message: &Message) -> Option<&str> {
    TRACEPARENT_PROPERTIES.into_iter().find_map(|name| message.property(name)?.as_str())
}

/// Calls the handler through `start`, and polls the future that it gives.
pub(crate) async fn run_handler<F>(span: Span, start: impl FnOnce() -> F) -> HandlerResult
where
    F: Future<Output = HandlerResult>,
{
    let started = catch_unwind(AssertUnwindSafe(|| span.in_scope(start)));
    let mut handling = pin!(started.map_err(describe_panic)?);
    poll_fn(|context| {
        let poll = || span.in_scope(|| handling.as_mut().poll(context));
        catch_unwind(AssertUnwindSafe(poll))
            .unwrap_or_else(|payload| Poll::Ready(Err(describe_panic(payload).into())))
    })
    .await
}

fn describe_panic(payload: Box<dyn Any + Send>) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    match formatted.or(payload.downcast_ref::<&str>().copied()) {
        Some(text) => format!("the handler panicked: {text}"),
        None => "the handler panicked".to_owned(),
    }
}
