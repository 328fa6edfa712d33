//! The message that senders build and receivers read.
//!
//! This file has its public methods. `layout` says how it lies in memory and `records` how it lies
//! on disk. `limits` measures and validates it for a queue or topic, and `event` for a hub.

pub(crate) mod amqp;
mod argument;
mod batch;
mod body;
mod debug;
mod decimal;
mod entries;
mod event;
mod field;
mod id;
mod layout;
mod limits;
mod mark;
mod packed;
mod records;
mod stored;
mod text;
#[cfg_attr(not(feature = "amqp"), allow(dead_code, reason = "only the endpoint reads every type"))]
pub(crate) mod type_code;
mod uuid;
mod value;

use std::time::{Duration, SystemTime};

use argument::read_argument;
pub(crate) use batch::BoundFor;
pub use batch::MessageBatch;
pub use body::BodyKind;
use bytes::Bytes;
pub use decimal::Decimal;
pub(crate) use entries::{Entries, Named, folded_name, same_name};
pub(crate) use event::KAFKA_KEY;
pub(crate) use field::Field;
pub use id::{IdKind, MessageId};
use layout::Parts;
pub(crate) use limits::{check_id_length, check_size, memory_allowed_for};
pub(crate) use records::{MessageV1, PropertyValueV1};
pub(crate) use stored::{BodyContent, StoredBody};
pub(crate) use text::Text;
use triomphe::Arc;
pub use uuid::Uuid;
pub use value::PropertyValue;

/// A body and its properties. Cloning one copies neither.
///
/// ```
/// use hearthbus::Message;
///
/// let order = Message::new("2 lamps").with_message_id("order-17").with_property("qty", 2);
/// assert_eq!(order.property("qty").and_then(|qty| qty.as_i64()), Some(2));
/// ```
///
/// Nothing is checked until the message is sent.
#[derive(Clone, Default, PartialEq)]
#[must_use]
pub struct Message(Arc<Parts>);

impl Message {
    /// A message with that body and nothing else.
    ///
    /// The broker may drop a body while it holds a lock, so the owner of one made by
    /// `Bytes::from_owner` must not call the broker from its `Drop`.
    pub fn new(body: impl Into<Bytes>) -> Message {
        Message(Arc::new(Parts::new(body.into())))
    }

    /// The body.
    pub fn body(&self) -> &Bytes {
        self.parts().body.bytes()
    }

    /// Replaces the body with plain bytes, and keeps all else. For another form, call
    /// [`with_body_kind`](Message::with_body_kind) afterwards.
    pub fn with_body(mut self, body: impl Into<Bytes>) -> Message {
        self.set_body(body.into());
        self.forget_body_form();
        self
    }

    /// Says what form the body has. [`BodyKind::Null`] removes it.
    pub fn with_body_kind(mut self, kind: BodyKind) -> Message {
        if kind == BodyKind::Null {
            self.set_body(Bytes::new());
        }
        self.set_body_kind(kind);
        self
    }

    /// The form of the body.
    pub fn body_kind(&self) -> BodyKind {
        self.extras().map_or(BodyKind::Data, |extras| extras.body_kind)
    }

    /// Sets the id that duplicate detection goes by: at most 128 characters. An empty id is none.
    pub fn with_message_id<'a>(mut self, id: impl Into<MessageId<'a>>) -> Message {
        self.set_message_id(id.into());
        self
    }

    /// The id's canonical text. It is empty if the message has no id; a received one always has.
    pub fn message_id(&self) -> &str {
        self.parts().id.as_str()
    }

    /// The type that the id was given as.
    #[inline]
    pub fn message_id_kind(&self) -> IdKind {
        self.extras().map_or(IdKind::String, |extras| extras.id_kind)
    }

    /// Sets the key that picks the fragment: at most 128 characters.
    pub fn with_partition_key(mut self, key: impl AsRef<str>) -> Message {
        self.set_partition_key(Some(key.as_ref()));
        self
    }

    /// The partition key, which for a message with a session id is that id.
    pub fn partition_key(&self) -> Option<&str> {
        match &self.parts().partition_key {
            Some(key) => Some(key.as_str()),
            None => self.session_id(),
        }
    }

    /// Puts the message in a session: at most 128 characters, compared without ASCII case.
    pub fn with_session_id(self, session_id: impl Into<String>) -> Message {
        self.with_field(Field::SessionId, session_id)
    }

    /// The session that the message belongs to.
    #[inline]
    pub fn session_id(&self) -> Option<&str> {
        self.field(Field::SessionId)
    }

    /// Sets the id of the message that this one answers.
    pub fn with_correlation_id<'a>(mut self, id: impl Into<MessageId<'a>>) -> Message {
        let id = id.into();
        self.set_correlation_id_kind(id.kind);
        self.set_field(Field::CorrelationId, &id.text);
        self
    }

    /// The correlation id's canonical text.
    pub fn correlation_id(&self) -> Option<&str> {
        self.field(Field::CorrelationId)
    }

    /// The type that the correlation id was given as.
    pub fn correlation_id_kind(&self) -> IdKind {
        self.extras().map_or(IdKind::String, |extras| extras.correlation_id_kind)
    }

    /// Sets [`subject`](Message::subject).
    pub fn with_subject(self, subject: impl Into<String>) -> Message {
        self.with_field(Field::Subject, subject)
    }

    /// The subject, which filters and older clients call the label.
    pub fn subject(&self) -> Option<&str> {
        self.field(Field::Subject)
    }

    /// Sets [`to`](Message::to).
    pub fn with_to(self, to: impl Into<String>) -> Message {
        self.with_field(Field::To, to)
    }

    /// The address that the message is meant for. The broker does not act on it.
    pub fn to(&self) -> Option<&str> {
        self.field(Field::To)
    }

    /// Sets [`reply_to`](Message::reply_to).
    pub fn with_reply_to(self, reply_to: impl Into<String>) -> Message {
        self.with_field(Field::ReplyTo, reply_to)
    }

    /// Where a reply should go.
    pub fn reply_to(&self) -> Option<&str> {
        self.field(Field::ReplyTo)
    }

    /// Sets [`reply_to_session_id`](Message::reply_to_session_id).
    pub fn with_reply_to_session_id(self, reply_to_session_id: impl Into<String>) -> Message {
        self.with_field(Field::ReplyToSessionId, reply_to_session_id)
    }

    /// The session that a reply should go to.
    pub fn reply_to_session_id(&self) -> Option<&str> {
        self.field(Field::ReplyToSessionId)
    }

    /// Sets [`content_type`](Message::content_type).
    pub fn with_content_type(self, content_type: impl Into<String>) -> Message {
        self.with_field(Field::ContentType, content_type)
    }

    /// The media type of the body.
    pub fn content_type(&self) -> Option<&str> {
        self.field(Field::ContentType)
    }

    /// Sets the key that picks the via entity's fragment in a cross-entity transaction.
    pub fn with_transaction_partition_key(self, key: impl Into<String>) -> Message {
        self.with_field(Field::TransactionPartitionKey, key)
    }

    /// The key that picks the via entity's fragment.
    pub fn transaction_partition_key(&self) -> Option<&str> {
        self.field(Field::TransactionPartitionKey)
    }

    /// Lets the message expire that long after it is enqueued. The entity's default caps it.
    pub fn with_time_to_live(mut self, time_to_live: Duration) -> Message {
        self.set_time_to_live(time_to_live);
        self
    }

    /// The time to live that the sender asked for.
    pub fn time_to_live(&self) -> Option<Duration> {
        self.rare()?.time_to_live
    }

    /// Holds the message back until that instant of the namespace's clock.
    pub fn with_scheduled_enqueue_time(mut self, time: SystemTime) -> Message {
        self.set_scheduled_enqueue_time(time);
        self
    }

    /// When the sender asked for the message to be enqueued.
    pub fn scheduled_enqueue_time(&self) -> Option<SystemTime> {
        self.rare()?.scheduled_enqueue_time
    }

    /// Sets an application property, replacing one of exactly that name.
    pub fn with_property(
        mut self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> Message {
        read_argument(name, |name| self.set_property(name, value.into()));
        self
    }

    /// Removes the application property of exactly that name, if there is one.
    pub fn without_property(mut self, name: &str) -> Message {
        // Asking first spares copying a message that lacks it.
        if self.property(name).is_some() {
            self.extras_mut().entries.remove_properties(|present| present == name);
            self.drop_empty_extras();
        }
        self
    }

    /// The application property of exactly that name.
    pub fn property(&self, name: &str) -> Option<&PropertyValue> {
        self.extras()?.entries.get(Named::Property, name)
    }

    /// The application properties, in the order they were first set.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &PropertyValue)> {
        self.extras().into_iter().flat_map(|extras| extras.entries.iter(Named::Property))
    }

    /// Sets an AMQP message annotation. Filters do not see annotations.
    pub fn with_annotation(
        mut self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> Message {
        read_argument(name, |name| self.set_annotation(name, value.into()));
        self
    }

    /// The annotation of exactly that name.
    pub fn annotation(&self, name: &str) -> Option<&PropertyValue> {
        self.extras()?.entries.get(Named::Annotation, name)
    }

    /// The annotations, in the order they were first set.
    pub fn annotations(&self) -> impl Iterator<Item = (&str, &PropertyValue)> {
        self.extras().into_iter().flat_map(|extras| extras.entries.iter(Named::Annotation))
    }

    fn with_field(mut self, field: Field, text: impl Into<String>) -> Message {
        read_argument(text, |text| self.set_field(field, text));
        self
    }
}
