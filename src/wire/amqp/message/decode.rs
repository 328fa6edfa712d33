//! From a message's sections to the library's message.

use std::time::Duration;

use super::annotation::{PARTITION_KEY, SCHEDULED_TIME, VIA_PARTITION_KEY, is_stamp};
use super::body::read_body;
use super::sections::Sections;
use super::{BATCH_FORMAT, LONGEST_TIME_IN_HEADER, STANDARD_FORMAT};
use crate::error::{Result, error, excerpt};
use crate::message::amqp::Carried;
use crate::message::{Field, Message, MessageId};
use crate::wire::amqp::codes::descriptor::DATA;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::values::{Value, map, raw};

/// An application property's name and value.
pub(crate) type Property = (String, Value);

/// What a delivery holds.
pub(crate) struct Unpacked<'a> {
    /// The outermost sections. They are the message's own unless the delivery is a batch.
    pub(crate) envelope: Sections<'a>,
    pub(crate) messages: Vec<Message>,
}

/// A batch as it is while it is still encoded.
pub(crate) struct BatchSize {
    pub(crate) count: usize,
    pub(crate) bytes: usize,
}

/// Decodes a delivery. `check_size` may first refuse a batch, which takes far more room once it is
/// decoded.
pub(crate) fn unpack(
    format: u32,
    payload: &[u8],
    check_size: impl FnOnce(BatchSize) -> Result<()>,
) -> Result<Unpacked<'_>, AmqpError> {
    let envelope = Sections::read(payload)?;
    let body = &envelope.body;
    let messages = match format {
        STANDARD_FORMAT => vec![read_message(&envelope)?],
        BATCH_FORMAT if body.descriptor == DATA || body.parts.is_empty() => {
            read_batch(&body.parts, check_size)?
        }
        format => {
            let description = format!("the message is not one of format {format:#x}");
            return Err(AmqpError::unsupported(description));
        }
    };
    Ok(Unpacked { envelope, messages })
}

/// Decodes values whose bytes are each an encoded message, unless `check_size` refuses them.
pub(crate) fn read_batch(
    parts: &[Encoded<'_>],
    check_size: impl FnOnce(BatchSize) -> Result<()>,
) -> Result<Vec<Message>, AmqpError> {
    let bytes = parts.iter().filter_map(|part| part.bytes()).map(<[u8]>::len).sum();
    check_size(BatchSize { count: parts.len(), bytes })?;
    let read_part = |part: &Encoded<'_>| {
        let bytes = part.bytes().ok_or_else(|| AmqpError::malformed("a message is missing"))?;
        read_message(&Sections::read(bytes)?)
    };
    parts.iter().map(read_part).collect()
}

/// Reads a map whose values must be simple, as those of application properties must.
pub(crate) fn read_properties(map: Encoded<'_>) -> Result<Vec<Property>, AmqpError> {
    let mut properties = Vec::new();
    for (key, value) in map.entries() {
        let name = key.optional_text()?.unwrap_or_default();
        if value.is_compound() {
            return Err(AmqpError::from(error!(
                InvalidOperation,
                "the property '{}' is a list, map or array, and AMQP allows only simple types \
                 there. Encode it as text, or move it to the body",
                excerpt(name)
            )));
        }
        properties.push((name.to_owned(), value.to_value()));
    }
    Ok(properties)
}

fn read_message(sections: &Sections<'_>) -> Result<Message, AmqpError> {
    let fields = PropertiesSection::read(sections.properties);
    let properties = read_properties(sections.application_properties)?;
    let mut texts = Texts::default();
    let mut message = read_all_but_lifetime(sections, &fields, properties, &mut texts);
    texts.check()?;
    if let Some(time_to_live) = time_to_live(sections.header, &fields) {
        message.set_time_to_live(time_to_live);
    }
    carry(&mut message, Carried::AbsoluteExpiryTime, fields.absolute_expiry_time);
    carry(&mut message, Carried::CreationTime, fields.creation_time);
    Ok(message)
}

/// Leaves out the time to live and the two instants that go with it, since a broker rewrites those.
pub(super) fn read_all_but_lifetime(
    sections: &Sections<'_>,
    fields: &PropertiesSection<'_>,
    properties: Vec<Property>,
    texts: &mut Texts,
) -> Message {
    let mut message = read_body(&sections.body);
    carry_header(&mut message, sections.header);
    message = with_fields(message, fields, texts);
    for (name, value) in properties {
        // A name that repeats came from Kafka's headers, and each of its values stays.
        message.push_property(&name, value);
    }
    message = with_annotations(message, sections.message_annotations, texts);
    carry_unstamped(&mut message, Carried::DeliveryAnnotations, sections.delivery_annotations);
    carry_unstamped(&mut message, Carried::Footer, sections.footer);
    message
}

/// Reads the values that must be text. One that is not counts as missing, and is remembered.
#[derive(Default)]
pub(super) struct Texts {
    first_fault: Option<AmqpError>,
}

impl Texts {
    pub(super) fn read<'a>(&mut self, value: Encoded<'a>) -> Option<&'a str> {
        value.optional_text().unwrap_or_else(|fault| {
            self.first_fault.get_or_insert(fault);
            None
        })
    }

    pub(super) fn check(self) -> Result<(), AmqpError> {
        self.first_fault.map_or(Ok(()), Err)
    }
}

/// The fields of the properties section, under the standard's names.
pub(super) struct PropertiesSection<'a> {
    message_id: Encoded<'a>,
    user_id: Encoded<'a>,
    to: Encoded<'a>,
    subject: Encoded<'a>,
    reply_to: Encoded<'a>,
    correlation_id: Encoded<'a>,
    content_type: Encoded<'a>,
    content_encoding: Encoded<'a>,
    absolute_expiry_time: Encoded<'a>,
    creation_time: Encoded<'a>,
    group_id: Encoded<'a>,
    group_sequence: Encoded<'a>,
    reply_to_group_id: Encoded<'a>,
}

impl<'a> PropertiesSection<'a> {
    pub(super) fn read(section: Encoded<'a>) -> PropertiesSection<'a> {
        let mut fields = section.items();
        let mut next_field = || fields.next().unwrap_or(Encoded::NULL);
        PropertiesSection {
            message_id: next_field(),
            user_id: next_field(),
            to: next_field(),
            subject: next_field(),
            reply_to: next_field(),
            correlation_id: next_field(),
            content_type: next_field(),
            content_encoding: next_field(),
            absolute_expiry_time: next_field(),
            creation_time: next_field(),
            group_id: next_field(),
            group_sequence: next_field(),
            reply_to_group_id: next_field(),
        }
    }

    fn time_from_creation_to_expiry(&self) -> Option<Duration> {
        self.absolute_expiry_time.time()?.duration_since(self.creation_time.time()?).ok()
    }
}

fn carry_header(message: &mut Message, header: Encoded<'_>) {
    let [durable, priority, _time_to_live, first_acquirer] = header.fields();
    carry(message, Carried::Durable, durable);
    carry(message, Carried::Priority, priority);
    carry(message, Carried::FirstAcquirer, first_acquirer);
}

/// The header holds 49 days at most. The SDKs give a longer time by two instants.
pub(super) fn time_to_live(
    header: Encoded<'_>,
    fields: &PropertiesSection<'_>,
) -> Option<Duration> {
    let [_durable, _priority, millis] = header.fields();
    let in_header = Duration::from_millis(millis.number::<u32>()?.into());
    if in_header < LONGEST_TIME_IN_HEADER {
        return Some(in_header);
    }
    Some(fields.time_from_creation_to_expiry().unwrap_or_default().max(in_header))
}

fn with_fields(mut message: Message, fields: &PropertiesSection<'_>, texts: &mut Texts) -> Message {
    if let Some(id) = read_id(fields.message_id, texts) {
        message.set_message_id(id);
    }
    if let Some(id) = read_id(fields.correlation_id, texts) {
        message = message.with_correlation_id(id);
    }
    set_text(&mut message, Field::To, texts.read(fields.to));
    set_text(&mut message, Field::Subject, texts.read(fields.subject));
    set_text(&mut message, Field::ReplyTo, texts.read(fields.reply_to));
    set_text(&mut message, Field::ContentType, texts.read(fields.content_type));
    set_text(&mut message, Field::SessionId, texts.read(fields.group_id));
    set_text(&mut message, Field::ReplyToSessionId, texts.read(fields.reply_to_group_id));
    if let Some(encoding) = texts.read(fields.content_encoding) {
        message.carry(Carried::ContentEncoding, encoding.into());
    }
    carry(&mut message, Carried::UserId, fields.user_id);
    carry(&mut message, Carried::GroupSequence, fields.group_sequence);
    message
}

fn with_annotations(mut message: Message, annotations: Encoded<'_>, texts: &mut Texts) -> Message {
    let (numbered, named): (Vec<_>, Vec<_>) =
        annotations.entries().partition(|(key, _)| key.number::<i128>().is_some());
    carry_entries(&mut message, Carried::NumberedAnnotations, &numbered);
    for (key, value) in named {
        match texts.read(key).unwrap_or_default() {
            PARTITION_KEY => message.set_partition_key(texts.read(value)),
            VIA_PARTITION_KEY => {
                set_text(&mut message, Field::TransactionPartitionKey, texts.read(value))
            }
            SCHEDULED_TIME => {
                if let Some(time) = value.time() {
                    message.set_scheduled_enqueue_time(time);
                }
            }
            name if is_stamp(name) => {}
            name => message = message.with_annotation(name, value.to_value()),
        }
    }
    message
}

fn read_id<'a>(id: Encoded<'a>, texts: &mut Texts) -> Option<MessageId<'a>> {
    if let Some(number) = id.number::<u64>() {
        return Some(number.into());
    }
    match id.to_value() {
        Value::Uuid(uuid) => Some(uuid.into()),
        Value::Binary(bytes) => Some(bytes.into()),
        _ => texts.read(id).map(MessageId::from),
    }
}

fn set_text(message: &mut Message, field: Field, text: Option<&str>) {
    if let Some(text) = text {
        message.set_field(field, text);
    }
}

/// Keeps a value that the broker does not read, so that receivers get it back.
fn carry(message: &mut Message, part: Carried, value: Encoded<'_>) {
    if !value.is_null() {
        message.carry(part, value.to_value());
    }
}

/// Carries a map without the stamps of an earlier delivery.
fn carry_unstamped(message: &mut Message, part: Carried, map: Encoded<'_>) {
    let entries: Vec<_> =
        map.entries().filter(|(key, _)| !key.text().is_some_and(is_stamp)).collect();
    carry_entries(message, part, &entries);
}

fn carry_entries(message: &mut Message, part: Carried, entries: &[(Encoded<'_>, Encoded<'_>)]) {
    if !entries.is_empty() {
        let entries = entries.iter().map(|(key, value)| (raw(key.whole()), raw(value.whole())));
        message.carry(part, map(entries));
    }
}
