//! How a message and its values show under `Debug`: only what is set, and long parts cut short.

use std::fmt;

use super::layout::Extras;
use super::{BodyKind, Entries, Field, IdKind, Message, Named, PropertyValue};
use crate::brief;
use crate::time::rfc3339;

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Message");
        shown.field("message_id", &brief::text(self.message_id()));
        if let Some(key) = &self.parts().partition_key {
            shown.field("partition_key", &brief::text(key.as_str()));
        }
        shown.field("body", &brief::bytes(self.body()));
        if let Some(extras) = self.extras() {
            show_extras(self, extras, &mut shown);
        }
        shown.finish()
    }
}

fn show_extras(message: &Message, extras: &Extras, shown: &mut fmt::DebugStruct<'_, '_>) {
    if extras.body_kind != BodyKind::Data {
        shown.field("body_kind", &extras.body_kind);
    }
    if extras.id_kind != IdKind::String {
        shown.field("message_id_kind", &extras.id_kind);
    }
    if extras.correlation_id_kind != IdKind::String {
        shown.field("correlation_id_kind", &extras.correlation_id_kind);
    }
    for (field, text) in extras.entries.fields() {
        shown.field(getter_of(field), &brief::text(text));
    }
    if let Some(time_to_live) = message.time_to_live() {
        shown.field("time_to_live", &time_to_live);
    }
    if let Some(time) = message.scheduled_enqueue_time() {
        shown.field("scheduled_enqueue_time", &rfc3339(time));
    }
    for (title, kind) in [("properties", Named::Property), ("annotations", Named::Annotation)] {
        let values: Vec<_> = extras.entries.iter(kind).collect();
        if !values.is_empty() {
            shown.field(title, &brief::map(values.into_iter()));
        }
    }
    if let Some(rare) = &extras.rare
        && !rare.carried.is_empty()
    {
        shown.field("carried", &brief::list(rare.carried.iter()));
    }
}

fn getter_of(field: Field) -> &'static str {
    match field {
        Field::SessionId => "session_id",
        Field::CorrelationId => "correlation_id",
        Field::Subject => "subject",
        Field::To => "to",
        Field::ReplyTo => "reply_to",
        Field::ReplyToSessionId => "reply_to_session_id",
        Field::ContentType => "content_type",
        Field::TransactionPartitionKey => "transaction_partition_key",
    }
}

/// A settlement shows its entries, which are all properties.
impl fmt::Debug for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let properties: Vec<_> = self.iter(Named::Property).collect();
        brief::map(properties.into_iter()).fmt(f)
    }
}

impl fmt::Debug for PropertyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => write!(f, "Null"),
            Self::Bool(value) => write!(f, "Bool({value:?})"),
            Self::I8(value) => write!(f, "I8({value:?})"),
            Self::I16(value) => write!(f, "I16({value:?})"),
            Self::I32(value) => write!(f, "I32({value:?})"),
            Self::I64(value) => write!(f, "I64({value:?})"),
            Self::U8(value) => write!(f, "U8({value:?})"),
            Self::U16(value) => write!(f, "U16({value:?})"),
            Self::U32(value) => write!(f, "U32({value:?})"),
            Self::U64(value) => write!(f, "U64({value:?})"),
            Self::F32(value) => write!(f, "F32({value:?})"),
            Self::F64(value) => write!(f, "F64({value:?})"),
            Self::Decimal(value) => write!(f, "Decimal({value:?})"),
            Self::Char(value) => write!(f, "Char({value:?})"),
            Self::Uuid(value) => write!(f, "Uuid({value:?})"),
            Self::Timestamp(value) => write!(f, "Timestamp({value:?})"),
            Self::Duration(value) => write!(f, "Duration({value:?})"),
            Self::String(text) => write!(f, "String({:?})", brief::text(text)),
            Self::Binary(bytes) => write!(f, "Binary({:?})", brief::bytes(bytes)),
            Self::Amqp(encoded) => write!(f, "Amqp({:?})", brief::bytes(encoded)),
        }
    }
}
