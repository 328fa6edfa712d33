//! The message that senders build and receivers read.

pub(crate) mod amqp;
mod batch;
mod decimal;
mod event;
mod id;
mod limits;
mod properties;
mod stored;
mod text;
mod uuid;
mod value;

use std::fmt;
use std::time::{Duration, SystemTime};

pub use batch::MessageBatch;
pub(crate) use batch::{BoundFor, check_size};
use bytes::Bytes;
pub use decimal::Decimal;
pub(crate) use event::KAFKA_KEY;
pub use id::{IdKind, MessageId};
pub(crate) use limits::check_id_length;
pub(crate) use properties::{Properties, folded_name, same_name};
use text::Text;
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

/// Behind a pointer, because a message is moved far more often than it is built. This `Arc` has no
/// weak count, so changing a message that is not shared takes no atomic write.
#[derive(Clone, Default, PartialEq)]
struct Parts {
    body: Bytes,
    /// Empty when there is none.
    id: Text<46>,
    partition_key: Option<Text<22>>,
    extras: Option<Box<Extras>>,
}

/// The fields that most messages lack, behind one pointer so that a plain message stays small.
#[derive(Clone, Debug, Default, PartialEq)]
struct Extras {
    fields: Vec<(Field, String)>,
    properties: Properties,
    annotations: Properties,
    id_kind: IdKind,
    correlation_id_kind: IdKind,
    body_kind: BodyKind,
    time_to_live: Option<Duration>,
    scheduled_enqueue_time: Option<SystemTime>,
    carried: Vec<(amqp::Carried, PropertyValue)>,
}

/// The optional system properties that hold text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    SessionId,
    CorrelationId,
    Subject,
    To,
    ReplyTo,
    ReplyToSessionId,
    ContentType,
    TransactionPartitionKey,
}

/// The form of a message's body. The broker never reads a body, whatever its form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BodyKind {
    /// Plain bytes.
    #[default]
    Data,
    /// No body at all, which is not the same as an empty one.
    Null,
    /// One AMQP value, in AMQP's encoding.
    Value,
    /// AMQP sequences: one encoded list after another.
    Sequence,
}

impl Message {
    /// A message with that body and nothing else.
    ///
    /// The broker may drop a body while it holds a lock, so the owner of one made by
    /// `Bytes::from_owner` must not call the broker from its `Drop`.
    #[inline]
    pub fn new(body: impl Into<Bytes>) -> Message {
        Message(Arc::new(Parts {
            body: body.into(),
            id: Text::default(),
            partition_key: None,
            extras: None,
        }))
    }

    /// The body.
    #[inline]
    pub fn body(&self) -> &Bytes {
        &self.0.body
    }

    /// Says what form the body has. [`BodyKind::Null`] removes it.
    pub fn with_body_kind(mut self, kind: BodyKind) -> Message {
        if kind == BodyKind::Null {
            self.parts_mut().body = Bytes::new();
        }
        self.extras_mut().body_kind = kind;
        self
    }

    /// The form of the body.
    pub fn body_kind(&self) -> BodyKind {
        self.0.extras.as_ref().map_or(BodyKind::Data, |extras| extras.body_kind)
    }

    /// Sets the id that duplicate detection goes by: at most 128 characters. An empty id is none.
    #[inline]
    pub fn with_message_id<'a>(mut self, id: impl Into<MessageId<'a>>) -> Message {
        self.set_message_id(id.into());
        self
    }

    /// The id's canonical text. It is empty if the message has no id; a received one always has.
    #[inline]
    pub fn message_id(&self) -> &str {
        self.0.id.as_str()
    }

    /// The type that the id was given as.
    #[inline]
    pub fn message_id_kind(&self) -> IdKind {
        self.0.extras.as_ref().map_or(IdKind::String, |extras| extras.id_kind)
    }

    /// Sets the key that picks the fragment: at most 128 characters.
    #[inline]
    pub fn with_partition_key(mut self, key: impl AsRef<str>) -> Message {
        self.set_partition_key(Some(key.as_ref()));
        self
    }

    /// The partition key, which for a message with a session id is that id.
    pub fn partition_key(&self) -> Option<&str> {
        self.0.partition_key.as_ref().map(Text::as_str).or_else(|| self.session_id())
    }

    /// Puts the message in a session: at most 128 characters, compared without ASCII case.
    pub fn with_session_id(self, session_id: impl Into<String>) -> Message {
        self.with_field(Field::SessionId, session_id.into())
    }

    /// The session that the message belongs to.
    #[inline]
    pub fn session_id(&self) -> Option<&str> {
        self.field(Field::SessionId)
    }

    /// Sets the id of the message that this one answers.
    pub fn with_correlation_id<'a>(mut self, id: impl Into<MessageId<'a>>) -> Message {
        let id = id.into();
        self.extras_mut().correlation_id_kind = id.kind;
        self.with_field(Field::CorrelationId, id.text.into_owned())
    }

    /// The correlation id's canonical text.
    pub fn correlation_id(&self) -> Option<&str> {
        self.field(Field::CorrelationId)
    }

    /// The type that the correlation id was given as.
    pub fn correlation_id_kind(&self) -> IdKind {
        self.0.extras.as_ref().map_or(IdKind::String, |extras| extras.correlation_id_kind)
    }

    /// Sets [`subject`](Message::subject).
    pub fn with_subject(self, subject: impl Into<String>) -> Message {
        self.with_field(Field::Subject, subject.into())
    }

    /// The subject, which filters and older clients call the label.
    pub fn subject(&self) -> Option<&str> {
        self.field(Field::Subject)
    }

    /// Sets [`to`](Message::to).
    pub fn with_to(self, to: impl Into<String>) -> Message {
        self.with_field(Field::To, to.into())
    }

    /// The address that the message is meant for. The broker does not act on it.
    pub fn to(&self) -> Option<&str> {
        self.field(Field::To)
    }

    /// Sets [`reply_to`](Message::reply_to).
    pub fn with_reply_to(self, reply_to: impl Into<String>) -> Message {
        self.with_field(Field::ReplyTo, reply_to.into())
    }

    /// Where a reply should go.
    pub fn reply_to(&self) -> Option<&str> {
        self.field(Field::ReplyTo)
    }

    /// Sets [`reply_to_session_id`](Message::reply_to_session_id).
    pub fn with_reply_to_session_id(self, reply_to_session_id: impl Into<String>) -> Message {
        self.with_field(Field::ReplyToSessionId, reply_to_session_id.into())
    }

    /// The session that a reply should go to.
    pub fn reply_to_session_id(&self) -> Option<&str> {
        self.field(Field::ReplyToSessionId)
    }

    /// Sets [`content_type`](Message::content_type).
    pub fn with_content_type(self, content_type: impl Into<String>) -> Message {
        self.with_field(Field::ContentType, content_type.into())
    }

    /// The media type of the body.
    pub fn content_type(&self) -> Option<&str> {
        self.field(Field::ContentType)
    }

    /// Sets the key that picks the via entity's fragment in a cross-entity transaction.
    pub fn with_transaction_partition_key(self, key: impl Into<String>) -> Message {
        self.with_field(Field::TransactionPartitionKey, key.into())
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
    #[inline]
    pub fn time_to_live(&self) -> Option<Duration> {
        self.0.extras.as_ref()?.time_to_live
    }

    /// Holds the message back until that instant of the namespace's clock.
    pub fn with_scheduled_enqueue_time(mut self, time: SystemTime) -> Message {
        self.set_scheduled_enqueue_time(time);
        self
    }

    /// When the sender asked for the message to be enqueued.
    #[inline]
    pub fn scheduled_enqueue_time(&self) -> Option<SystemTime> {
        self.0.extras.as_ref()?.scheduled_enqueue_time
    }

    /// Sets an application property, replacing one of exactly that name.
    pub fn with_property(
        mut self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> Message {
        self.properties_mut().set(name.into(), value.into());
        self
    }

    /// The application property of exactly that name.
    pub fn property(&self, name: &str) -> Option<&PropertyValue> {
        self.0.extras.as_ref()?.properties.get(name)
    }

    /// The application properties, in the order they were first set.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &PropertyValue)> {
        self.0.extras.iter().flat_map(|extras| extras.properties.iter())
    }

    /// Sets an AMQP message annotation. Filters do not see annotations.
    pub fn with_annotation(
        mut self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> Message {
        self.extras_mut().annotations.set(name.into(), value.into());
        self
    }

    /// The annotation of exactly that name.
    pub fn annotation(&self, name: &str) -> Option<&PropertyValue> {
        self.0.extras.as_ref()?.annotations.get(name)
    }

    /// The annotations, in the order they were first set.
    pub fn annotations(&self) -> impl Iterator<Item = (&str, &PropertyValue)> {
        self.0.extras.iter().flat_map(|extras| extras.annotations.iter())
    }
}

/// What the broker itself reads and changes.
impl Message {
    /// Like dropping it, but for the last holder it takes no atomic write.
    #[inline]
    pub(crate) fn release(self) {
        drop(Arc::try_unwrap(self.0));
    }

    fn extras_mut(&mut self) -> &mut Extras {
        self.parts_mut().extras.get_or_insert_default()
    }

    fn parts_mut(&mut self) -> &mut Parts {
        Arc::make_mut(&mut self.0)
    }

    #[inline]
    pub(crate) fn id_bytes(&self) -> &[u8] {
        self.0.id.as_bytes()
    }

    /// The partition key as the sender set it, whatever the session id.
    #[inline]
    pub(crate) fn partition_key_bytes(&self) -> Option<&[u8]> {
        self.0.partition_key.as_ref().map(Text::as_bytes)
    }

    pub(crate) fn set_message_id(&mut self, id: MessageId<'_>) {
        self.parts_mut().id.set(&id.text);
        if id.kind != self.message_id_kind() {
            self.extras_mut().id_kind = id.kind;
        }
    }

    #[inline]
    /// Gives it another message's id, with that id's type.
    pub(crate) fn set_message_id_from(&mut self, other: &Message) {
        let kind = other.message_id_kind();
        if self.id_bytes() != other.id_bytes() || self.message_id_kind() != kind {
            self.set_message_id(MessageId { text: other.message_id().into(), kind });
        }
    }

    pub(crate) fn set_partition_key(&mut self, key: Option<&str>) {
        let own = &mut self.parts_mut().partition_key;
        match key {
            Some(key) => own.get_or_insert_default().set(key),
            None => *own = None,
        }
    }

    pub(crate) fn set_time_to_live(&mut self, time_to_live: Duration) {
        self.extras_mut().time_to_live = Some(time_to_live);
    }

    pub(crate) fn set_scheduled_enqueue_time(&mut self, time: SystemTime) {
        self.extras_mut().scheduled_enqueue_time = Some(time);
    }

    #[inline]
    pub(crate) fn field(&self, field: Field) -> Option<&str> {
        let fields = &self.0.extras.as_ref()?.fields;
        fields.iter().find(|(own, _)| *own == field).map(|(_, text)| text.as_str())
    }

    fn with_field(mut self, field: Field, text: String) -> Message {
        self.set_field(field, Some(text));
        self
    }

    pub(crate) fn set_field(&mut self, field: Field, text: Option<String>) {
        let fields = &mut self.extras_mut().fields;
        fields.retain(|(own, _)| *own != field);
        if let Some(text) = text {
            // Sorted, so that equality does not depend on the order of the builder calls.
            fields.reserve_exact(1);
            fields.insert(fields.partition_point(|(own, _)| *own < field), (field, text));
        }
    }

    pub(crate) fn find_property(&self, name: &str) -> Option<(&str, &PropertyValue)> {
        self.0.extras.as_ref()?.properties.find(name)
    }

    pub(crate) fn properties_mut(&mut self) -> &mut Properties {
        &mut self.extras_mut().properties
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { body, id, partition_key, extras } = &*self.0;
        let mut shown = f.debug_struct("Message");
        shown.field("message_id", id).field("partition_key", partition_key).field("body", body);
        if let Some(extras) = extras {
            shown.field("extras", extras);
        }
        shown.finish()
    }
}
