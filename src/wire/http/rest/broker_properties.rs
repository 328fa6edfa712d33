//! The JSON object that holds a message's own fields, and what the broker has stamped on it.

use std::time::{Duration, SystemTime};

use hyper::header::HeaderValue;
use serde_json::{Value, json};

use super::text::{http_date, json_header};
use crate::bus::ReceivedMessage;
use crate::error::{Result, error, excerpt};
use crate::message::Message;
use crate::time::{parse_instant, parse_time_span};

pub(super) const NAME: &str = "brokerproperties";
/// How .NET writes a time that has not been set.
const DOTNET_NEVER: [&str; 2] = ["Mon, 01 Jan 0001 00:00:00 GMT", "0001-01-01T00:00:00"];

/// Names may be in any case. Those that a sender cannot set are passed over, so that a client may send
/// back what it has received.
pub(super) fn apply(mut message: Message, properties: &Value) -> Result<Message> {
    let fields = match properties {
        Value::Null => return Ok(message),
        Value::Object(fields) => fields,
        _ => return Err(error!(Argument, "BrokerProperties must be a JSON object")),
    };
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let wrong = |kind: &str| error!(Argument, "{} must be {kind}", excerpt(name));
        let text = || value.as_str().ok_or_else(|| wrong("a string"));
        message = match name.to_ascii_lowercase().as_str() {
            "messageid" => message.with_message_id(text()?),
            "correlationid" => message.with_correlation_id(text()?),
            "sessionid" => message.with_session_id(text()?),
            "partitionkey" => message.with_partition_key(text()?),
            "label" => message.with_subject(text()?),
            "to" => message.with_to(text()?),
            "replyto" => message.with_reply_to(text()?),
            "replytosessionid" => message.with_reply_to_session_id(text()?),
            "contenttype" => message.with_content_type(text()?),
            "timetolive" => message
                .with_time_to_live(seconds(value).ok_or_else(|| wrong("a number of seconds"))?),
            "timetolivetimespan" => {
                let span = parse_time_span(text()?);
                message.with_time_to_live(span.ok_or_else(|| wrong("a span such as 1.02:30:00"))?)
            }
            "scheduledenqueuetimeutc" if !DOTNET_NEVER.contains(&text()?) => {
                let example =
                    "a time such as 'Tue, 01 Jan 2030 08:00:00 GMT' or 2030-01-01T08:00:00Z";
                message.with_scheduled_enqueue_time(instant(text()?).ok_or_else(|| wrong(example))?)
            }
            _ => message,
        };
    }
    Ok(message)
}

fn seconds(value: &Value) -> Option<Duration> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    Duration::try_from_secs_f64(number).ok()
}

fn instant(text: &str) -> Option<SystemTime> {
    httpdate::parse_http_date(text).ok().or_else(|| parse_instant(text))
}

pub(super) fn header_of(message: &ReceivedMessage) -> HeaderValue {
    let mut properties = json!({
        "CorrelationId": message.correlation_id(),
        "DeadLetterSource": message.dead_letter_source(),
        "DeliveryCount": message.delivery_count(),
        "EnqueuedSequenceNumber": message.enqueued_sequence_number(),
        "EnqueuedTimeUtc": http_date(message.enqueued_time()),
        "Label": message.subject(),
        "LockToken": message.lock_token().map(|token| token.to_string()),
        "LockedUntilUtc": message.locked_until().map(http_date),
        "MessageId": message.message_id(),
        "PartitionKey": message.partition_key(),
        "ReplyTo": message.reply_to(),
        "ReplyToSessionId": message.reply_to_session_id(),
        "ScheduledEnqueueTimeUtc": message.scheduled_enqueue_time().map(http_date),
        "SequenceNumber": message.sequence_number(),
        "SessionId": message.session_id(),
        "State": "Active",
        "TimeToLive": message.time_to_live().map(|span| span.as_secs_f64()),
        "To": message.to(),
    });
    if let Value::Object(fields) = &mut properties {
        fields.retain(|_, value| !value.is_null());
    }
    json_header(&properties)
}

pub(super) fn header_of_renewal(locked_until: SystemTime) -> HeaderValue {
    json_header(&json!({ "LockedUntilUtc": http_date(locked_until) }))
}
