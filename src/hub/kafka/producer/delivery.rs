//! Getting records into a partition, through throttling and transient errors.

use std::time::Duration;

use super::ProducerOptions;
use crate::call::Request;
use crate::clock::Sleep;
use crate::error::{Error, Reason, Result};
use crate::faults::Operation;
use crate::hub::model::event::{Appended, EventReceipt};
use crate::hub::shell::throttle::next_second;
use crate::hub::shell::{Destination, Hub};
use crate::message::Message;
use crate::time::{Time, minutes};

/// This many retries are made at once.
pub(super) const PROMPT_RETRIES: u32 = 5;
/// The pause before each later retry: Java's `retry.backoff.ms`.
const BACKOFF: Duration = Duration::from_millis(100);
/// When retrying ends, however many retries are left: Java's `delivery.timeout.ms`.
const DELIVERY_TIMEOUT: Duration = minutes(2);

/// The client's side of a send. It tries again after a transient error.
pub(super) async fn deliver(
    hub: &Hub,
    message: Message,
    target: Destination<'_>,
    options: &ProducerOptions,
) -> Result<EventReceipt> {
    let clock = &hub.services.clock;
    let delivery_deadline = clock.time().plus(DELIVERY_TIMEOUT);
    let request_deadline = clock.time().plus(options.request_timeout);
    let events = [message];
    let mut retries = 0;
    loop {
        let produced = produce(hub, &events, target, request_deadline).await;
        let error = match hub.services.committed(produced).await {
            Ok(appended) => return Ok(appended.receipt(0)),
            Err(error) => error,
        };
        // A throttled record has done all of its waiting in `produce`.
        let is_worth_retrying = error.is_transient() && !is_throttled(&error);
        if !is_worth_retrying || retries == options.retries || clock.time() >= delivery_deadline {
            return Err(error);
        }
        retries += 1;
        if retries > PROMPT_RETRIES {
            Sleep::until(clock, clock.time().plus(BACKOFF)).await;
        }
    }
}

/// The broker's side of a Produce request, for one partition. Throttling delays it, until the
/// deadline. Wait for the store's commit before the producer is told the result.
pub(in crate::hub::kafka) async fn produce(
    hub: &Hub,
    events: &[Message],
    target: Destination<'_>,
    deadline: Time,
) -> Result<Appended> {
    let clock = &hub.services.clock;
    loop {
        let send = Request::run_uncommitted(hub, Operation::Send, events, |events, call| {
            hub.send(events.to_vec(), target, call)
        });
        match send.await {
            Err(error) if is_throttled(&error) && clock.time() < deadline => {
                Sleep::until(clock, next_second(clock.time()).min(deadline)).await;
            }
            result => return result,
        }
    }
}

fn is_throttled(error: &Error) -> bool {
    error.reason() == Some(Reason::Throttled)
}

/// A producer id from a random number. It is never negative, since that would mean "no producer".
pub(in crate::hub::kafka) fn producer_id_from(random: u64) -> i64 {
    (random >> 1) as i64
}
