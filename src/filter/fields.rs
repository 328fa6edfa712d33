//! The fields of a correlation filter, as the outside formats name and order them.

#![allow(dead_code, reason = "a build with one format leaves the other's columns unread")]

use super::CorrelationFilter;
use crate::message::Message;

pub(crate) struct CorrelationField {
    pub(crate) in_amqp: &'static str,
    /// `Config.json` has the same name.
    pub(crate) in_xml: &'static str,
    pub(crate) in_arm: &'static str,
    /// Reads the field from the message in which a filter keeps what it requires.
    pub(crate) get: fn(&Message) -> Option<&str>,
    pub(crate) set: fn(CorrelationFilter, String) -> CorrelationFilter,
}

pub(crate) const FIELDS: [CorrelationField; 8] = [
    CorrelationField {
        in_amqp: "correlation-id",
        in_xml: "CorrelationId",
        in_arm: "correlationId",
        get: Message::correlation_id,
        set: CorrelationFilter::with_correlation_id,
    },
    CorrelationField {
        in_amqp: "message-id",
        in_xml: "MessageId",
        in_arm: "messageId",
        get: message_id_if_any,
        set: CorrelationFilter::with_message_id,
    },
    CorrelationField {
        in_amqp: "to",
        in_xml: "To",
        in_arm: "to",
        get: Message::to,
        set: CorrelationFilter::with_to,
    },
    CorrelationField {
        in_amqp: "reply-to",
        in_xml: "ReplyTo",
        in_arm: "replyTo",
        get: Message::reply_to,
        set: CorrelationFilter::with_reply_to,
    },
    CorrelationField {
        in_amqp: "label",
        in_xml: "Label",
        in_arm: "label",
        get: Message::subject,
        set: CorrelationFilter::with_subject,
    },
    CorrelationField {
        in_amqp: "session-id",
        in_xml: "SessionId",
        in_arm: "sessionId",
        get: Message::session_id,
        set: CorrelationFilter::with_session_id,
    },
    CorrelationField {
        in_amqp: "reply-to-session-id",
        in_xml: "ReplyToSessionId",
        in_arm: "replyToSessionId",
        get: Message::reply_to_session_id,
        set: CorrelationFilter::with_reply_to_session_id,
    },
    CorrelationField {
        in_amqp: "content-type",
        in_xml: "ContentType",
        in_arm: "contentType",
        get: Message::content_type,
        set: CorrelationFilter::with_content_type,
    },
];

fn message_id_if_any(message: &Message) -> Option<&str> {
    Some(message.message_id()).filter(|id| !id.is_empty())
}
