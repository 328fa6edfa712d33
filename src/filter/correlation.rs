//! Correlation filters, and the hashes by which a topic finds them.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::message::{Field, Message, PropertyValue, folded_name};

const FIELDS: [Field; 7] = [
    Field::CorrelationId,
    Field::Subject,
    Field::To,
    Field::ReplyTo,
    Field::SessionId,
    Field::ReplyToSessionId,
    Field::ContentType,
];

/// Matches a message that has every one of the given values.
///
/// Strings are compared exactly and property names without case. Integers of different widths can
/// be equal, but `"2"` is not `2`.
///
/// ```
/// use hearthbus::{CorrelationFilter, Message};
///
/// let filter = CorrelationFilter::new().with_subject("invoice").with_property("Region", "eu");
/// assert!(filter.matches(&Message::new("").with_subject("invoice").with_property("region", "eu")));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct CorrelationFilter(pub(super) Message);

impl CorrelationFilter {
    /// A filter with no values yet. A rule needs at least one.
    pub fn new() -> CorrelationFilter {
        CorrelationFilter::default()
    }

    /// Requires this [`Message::message_id`].
    pub fn with_message_id(self, message_id: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_message_id(message_id.into()))
    }

    /// Requires this [`Message::correlation_id`].
    pub fn with_correlation_id(self, correlation_id: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_correlation_id(correlation_id.into()))
    }

    /// Requires this [`Message::subject`].
    pub fn with_subject(self, subject: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_subject(subject.into()))
    }

    /// Requires this [`Message::to`].
    pub fn with_to(self, to: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_to(to.into()))
    }

    /// Requires this [`Message::reply_to`].
    pub fn with_reply_to(self, reply_to: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_reply_to(reply_to.into()))
    }

    /// Requires this [`Message::session_id`].
    pub fn with_session_id(self, session_id: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_session_id(session_id.into()))
    }

    /// Requires this [`Message::reply_to_session_id`].
    pub fn with_reply_to_session_id(
        self,
        reply_to_session_id: impl Into<String>,
    ) -> CorrelationFilter {
        CorrelationFilter(self.0.with_reply_to_session_id(reply_to_session_id.into()))
    }

    /// Requires this [`Message::content_type`].
    pub fn with_content_type(self, content_type: impl Into<String>) -> CorrelationFilter {
        CorrelationFilter(self.0.with_content_type(content_type.into()))
    }

    /// Requires this application property.
    pub fn with_property(
        self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> CorrelationFilter {
        CorrelationFilter(self.0.with_property(name, value))
    }

    /// The required values, as the smallest message that matches.
    pub(crate) fn required(&self) -> &Message {
        &self.0
    }

    /// Whether the message has every required value.
    pub fn matches(&self, message: &Message) -> bool {
        let has_field =
            |field| self.0.field(field).is_none_or(|own| message.field(field) == Some(own));
        let has_property = |(name, own)| {
            message.find_property(name).is_some_and(|(_, value)| same_value(own, value))
        };
        (self.0.id_bytes().is_empty() || self.0.id_bytes() == message.id_bytes())
            && FIELDS.into_iter().all(has_field)
            && self.0.properties().all(has_property)
    }

    pub(super) fn is_empty(&self) -> bool {
        fingerprints(&self.0).next().is_none()
    }
}

fn same_value(left: &PropertyValue, right: &PropertyValue) -> bool {
    left == right || left.as_integer().is_some_and(|number| right.as_integer() == Some(number))
}

/// One hash for each value that a correlation filter could ask of the message. A message that
/// matches a filter has all of the filter's.
pub(super) fn fingerprints(message: &Message) -> impl Iterator<Item = u64> {
    let id = Some(message.id_bytes()).filter(|id| !id.is_empty()).map(hash);
    let fields = FIELDS.into_iter().filter_map(|field| Some(hash((field, message.field(field)?))));
    id.into_iter().chain(fields).chain(message.properties().map(property_fingerprint))
}

fn property_fingerprint((name, value): (&str, &PropertyValue)) -> u64 {
    let value = match value {
        PropertyValue::String(text) => hash(text),
        // Adding zero makes the two zeros one.
        PropertyValue::F32(number) => (number + 0.0).to_bits().into(),
        PropertyValue::F64(number) => (number + 0.0).to_bits(),
        PropertyValue::Decimal(number) => hash(number.rounded()),
        other => other.as_integer().map_or_else(|| hash(other.to_string()), hash),
    };
    let mut hasher = DefaultHasher::new();
    folded_name(name).for_each(|c| c.hash(&mut hasher));
    hash((hasher.finish(), value))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
