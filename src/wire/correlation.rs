//! The fields of a correlation filter, as AMQP and the admin API name and order them.

use crate::filter::CorrelationFilter;
use crate::message::Message;

pub(super) struct Field {
    pub(super) in_amqp: &'static str,
    pub(super) in_xml: &'static str,
    pub(super) get: fn(&Message) -> Option<&str>,
    pub(super) set: fn(CorrelationFilter, String) -> CorrelationFilter,
}

macro_rules! fields {
    ($($in_amqp:literal $in_xml:literal $get:expr, $set:ident;)+) => {
        [$(Field { in_amqp: $in_amqp, in_xml: $in_xml, get: $get, set: CorrelationFilter::$set }),+]
    };
}

pub(super) const FIELDS: [Field; 8] = fields! {
    "correlation-id" "CorrelationId" Message::correlation_id, with_correlation_id;
    "message-id" "MessageId" |own| Some(own.message_id()).filter(|id| !id.is_empty()), with_message_id;
    "to" "To" Message::to, with_to;
    "reply-to" "ReplyTo" Message::reply_to, with_reply_to;
    "label" "Label" Message::subject, with_subject;
    "session-id" "SessionId" Message::session_id, with_session_id;
    "reply-to-session-id" "ReplyToSessionId" Message::reply_to_session_id, with_reply_to_session_id;
    "content-type" "ContentType" Message::content_type, with_content_type;
};
