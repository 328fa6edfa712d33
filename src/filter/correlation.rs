//! Correlation filters, which ask for exact values.

use super::fingerprint::fingerprints;
use crate::message::{Message, PropertyValue};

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
pub struct CorrelationFilter(Message);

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

    /// The inverse of [`required`](CorrelationFilter::required).
    pub(super) fn requiring(required: Message) -> CorrelationFilter {
        CorrelationFilter(required)
    }

    /// Whether the message has every required value.
    pub fn matches(&self, message: &Message) -> bool {
        self.matches_id(message) && self.matches_fields(message) && self.matches_properties(message)
    }

    fn matches_id(&self, message: &Message) -> bool {
        let required_id = self.required().id_bytes();
        required_id.is_empty() || required_id == message.id_bytes()
    }

    fn matches_fields(&self, message: &Message) -> bool {
        self.required().fields().all(|(field, text)| message.field(field) == Some(text))
    }

    fn matches_properties(&self, message: &Message) -> bool {
        self.required().properties().all(|(name, required_value)| {
            message.find_property(name).is_some_and(|(_, value)| same_value(required_value, value))
        })
    }

    /// Whether the filter requires nothing.
    pub(super) fn is_empty(&self) -> bool {
        fingerprints(self.required()).next().is_none()
    }
}

/// Values are the same if they are equal, or if they are one integer in two widths.
fn same_value(left: &PropertyValue, right: &PropertyValue) -> bool {
    left == right || left.as_integer().is_some_and(|number| right.as_integer() == Some(number))
}
