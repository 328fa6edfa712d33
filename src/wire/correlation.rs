//! The fields of a correlation filter, as AMQP and the admin API name and order them.

use crate::filter::CorrelationFilter;
use crate::message::Message;

pub(super) struct CorrelationField {
    pub(super) in_amqp: &'static str,
    pub(super) in_xml: &'static str,
    /// Reads the field from the message in which a filter keeps what it requires.
    pub(super) get: fn(&Message) -> Option<&str>,
    pub(super) set: fn(CorrelationFilter, String) -> CorrelationFilter,
}

pub(super) const FIELDS: [CorrelationField; 8] = [
    CorrelationField {
        in_amqp: "correlation-id",
        in_xml: "CorrelationId",
        get: Message::correlation_id,
        set: CorrelationFilter::with_correlation_id,
    },
    CorrelationField {
        in_amqp: "message-id",
        in_xml: "MessageId",
        get: message_id_if_any,
        set: CorrelationFilter::with_message_id,
    },
    CorrelationField {
        in_amqp: "to",
        in_xml: "To",
        get: Message::to,
        set: CorrelationFilter::with_to,
    },
    CorrelationField {
        in_amqp: "reply-to",
        in_xml: "ReplyTo",
        get: Message::reply_to,
        set: CorrelationFilter::with_reply_to,
    },
    CorrelationField {
        in_amqp: "label",
        in_xml: "Label",
        get: Message::subject,
        set: CorrelationFilter::with_subject,
    },
    CorrelationField {
        in_amqp: "session-id",
        in_xml: "SessionId",
        get: Message::session_id,
        set: CorrelationFilter::with_session_id,
    },
    CorrelationField {
        in_amqp: "reply-to-session-id",
        in_xml: "ReplyToSessionId",
        get: Message::reply_to_session_id,
        set: CorrelationFilter::with_reply_to_session_id,
    },
    CorrelationField {
        in_amqp: "content-type",
        in_xml: "ContentType",
        get: Message::content_type,
        set: CorrelationFilter::with_content_type,
    },
];

fn message_id_if_any(message: &Message) -> Option<&str> {
    Some(message.message_id()).filter(|id| !id.is_empty())
}
