//! From a message's sections to the library's message.

use std::time::Duration;

use bytes::Bytes;

use super::encoded::Encoded;
use super::machine::Arrival;
use super::refusal::Refusal;
use super::values::{Value, map, raw};
use crate::error::{error, excerpt};
use crate::message::amqp::Carried;
use crate::message::{BodyKind, Field, Message, MessageId};

pub(super) const HEADER: u64 = 0x70;
pub(super) const DELIVERY_ANNOTATIONS: u64 = 0x71;
pub(super) const ANNOTATIONS: u64 = 0x72;
pub(super) const PROPERTIES: u64 = 0x73;
pub(super) const APPLICATION_PROPERTIES: u64 = 0x74;
pub(super) const DATA: u64 = 0x75;
pub(super) const SEQUENCE: u64 = 0x76;
pub(super) const VALUE: u64 = 0x77;
pub(super) const FOOTER: u64 = 0x78;
const NAMES: [&str; 9] = [
    "amqp:header:list",
    "amqp:delivery-annotations:map",
    "amqp:message-annotations:map",
    "amqp:properties:list",
    "amqp:application-properties:map",
    "amqp:data:binary",
    "amqp:amqp-sequence:list",
    "amqp:amqp-value:*",
    "amqp:footer:map",
];

pub(super) const MAX_PARTS: usize = 1_000_000;
const MAX_ENTRIES: usize = 100_000;

/// Each data section of such a message is a message.
const BATCH_FORMAT: u32 = 0x8001_3700;

pub(super) const PARTITION_KEY: &str = "x-opt-partition-key";
pub(super) const VIA_PARTITION_KEY: &str = "x-opt-via-partition-key";
pub(super) const SCHEDULED_TIME: &str = "x-opt-scheduled-enqueue-time";

/// A message taken apart. A section that it lacks is null.
pub(super) struct Sections<'a> {
    by_code: [Encoded<'a>; 9],
    /// `DATA`, `SEQUENCE` or `VALUE`, and every section of that kind.
    body: (u64, Vec<Encoded<'a>>),
}

impl<'a> Sections<'a> {
    /// In any order, since Python puts its delivery annotations last.
    pub(super) fn read(mut bytes: &'a [u8]) -> Result<Sections<'a>, Refusal> {
        let mut sections = Sections { by_code: [Encoded::NULL; 9], body: (VALUE, Vec::new()) };
        while !bytes.is_empty() {
            let section = Encoded::take(&mut bytes)?.described();
            let section =
                section.and_then(|(name, value)| Some((name.code_among(HEADER, &NAMES)?, value)));
            let (kind, body) = &mut sections.body;
            match section.filter(|(code, value)| has_its_type(*code, *value)) {
                Some((code @ DATA..=VALUE, _))
                    if !body.is_empty() && (code != *kind || code == VALUE) =>
                {
                    return Err(Refusal::malformed("a message has more than one kind of body"));
                }
                Some((_, value)) if value.is_null() => {}
                Some((code, value))
                    if body.len() == MAX_PARTS
                        || (code != VALUE
                            && value.is_map()
                            && value.items().len() > 2 * MAX_ENTRIES) =>
                {
                    return Err(Refusal::malformed(format!(
                        "a message may have {MAX_PARTS} sections, and {MAX_ENTRIES} entries in each"
                    )));
                }
                Some((code @ DATA..=VALUE, value)) => {
                    *kind = code;
                    body.push(value);
                }
                Some((code, value)) => sections.by_code[(code - HEADER) as usize] = value,
                None => return Err(Refusal::malformed("a message has a part that is no section")),
            }
        }
        Ok(sections)
    }

    pub(super) fn get(&self, code: u64) -> Encoded<'a> {
        self.by_code[(code - HEADER) as usize]
    }

    pub(super) fn value(&self) -> Encoded<'a> {
        self.body.1.first().copied().unwrap_or(Encoded::NULL)
    }

    pub(super) fn to_message(&self) -> Result<Message, Refusal> {
        let mut message = self.body();
        self.read_header(&mut message);
        message = self.read_properties(message)?;
        for (name, value) in properties_of(self.get(APPLICATION_PROPERTIES))? {
            // One that repeats came from Kafka's headers, and stays.
            message.properties_mut().push(name, value);
        }
        let (numbered, named): (Vec<_>, Vec<_>) =
            self.get(ANNOTATIONS).entries().partition(|(key, _)| key.number::<i128>().is_some());
        carry_entries(&mut message, Carried::NumberedAnnotations, &numbered);
        for (name, value) in named {
            match text(name)?.unwrap_or_default() {
                PARTITION_KEY => message.set_partition_key(text(value)?),
                VIA_PARTITION_KEY => set_text(&mut message, Field::TransactionPartitionKey, value)?,
                SCHEDULED_TIME => {
                    value.time().into_iter().for_each(|own| message.set_scheduled_enqueue_time(own))
                }
                name if super::stamping::is_stamp(name) => {}
                name => message = message.with_annotation(name, value.to_property()),
            }
        }
        for (code, part) in
            [(DELIVERY_ANNOTATIONS, Carried::DeliveryAnnotations), (FOOTER, Carried::Footer)]
        {
            let is_own =
                |(name, _): &(Encoded<'_>, _)| !name.text().is_some_and(super::stamping::is_stamp);
            let entries: Vec<_> = self.get(code).entries().filter(is_own).collect();
            carry_entries(&mut message, part, &entries);
        }
        Ok(message)
    }

    fn body(&self) -> Message {
        let (code, parts) = &self.body;
        let content = |part: &Encoded<'a>| {
            if *code == DATA { part.bytes().unwrap_or_default() } else { part.whole }
        };
        let mut message = Message::new(parts.iter().map(content).collect::<Vec<_>>().concat());
        match *code {
            _ if parts.is_empty() => return message.with_body_kind(BodyKind::Null),
            SEQUENCE => return message.with_body_kind(BodyKind::Sequence),
            VALUE => return message.with_body_kind(BodyKind::Value),
            _ if parts.len() > 1 => {
                let lengths =
                    parts.iter().flat_map(|part| (content(part).len() as u32).to_be_bytes());
                message.carry(Carried::DataSections, lengths.collect::<Bytes>().into());
            }
            _ => {}
        }
        message
    }

    fn read_header(&self, message: &mut Message) {
        let [durable, priority, time_to_live, first_acquirer] = self.get(HEADER).fields();
        carry(message, Carried::Durable, durable);
        carry(message, Carried::Priority, priority);
        carry(message, Carried::FirstAcquirer, first_acquirer);
        let [.., expiry, creation] = self.get(PROPERTIES).fields::<10>();
        // The header holds 49 days at most. The SDKs give a longer time by these two.
        let span = || expiry.time()?.duration_since(creation.time()?).ok();
        let time_to_live = match time_to_live.number::<u32>() {
            Some(u32::MAX) => span().or(Some(Duration::from_millis(u32::MAX.into()))),
            millis => millis.map(|millis| Duration::from_millis(millis.into())),
        };
        time_to_live.into_iter().for_each(|span| message.set_time_to_live(span));
    }

    fn read_properties(&self, mut message: Message) -> Result<Message, Refusal> {
        let [id, user, to, subject, reply_to, correlation, content_type, encoding, rest @ ..] =
            self.get(PROPERTIES).fields::<13>();
        let [expiry, creation, session, group_sequence, reply_session] = rest;
        if let Some(id) = id_of(id)? {
            message.set_message_id(id);
        }
        if let Some(id) = id_of(correlation)? {
            message = message.with_correlation_id(id);
        }
        set_text(&mut message, Field::To, to)?;
        set_text(&mut message, Field::Subject, subject)?;
        set_text(&mut message, Field::ReplyTo, reply_to)?;
        set_text(&mut message, Field::ContentType, content_type)?;
        set_text(&mut message, Field::SessionId, session)?;
        set_text(&mut message, Field::ReplyToSessionId, reply_session)?;
        text(encoding)?.inspect(|own| message.carry(Carried::ContentEncoding, (*own).into()));
        carry(&mut message, Carried::UserId, user);
        carry(&mut message, Carried::AbsoluteExpiryTime, expiry);
        carry(&mut message, Carried::CreationTime, creation);
        carry(&mut message, Carried::GroupSequence, group_sequence);
        Ok(message)
    }
}

impl Arrival {
    /// Its outermost sections, and the message or messages that it holds. `check` is first told the
    /// count and size of a batch, which takes far more room once it is unpacked.
    pub(super) fn unpack(
        &self,
        check: impl FnOnce(usize, usize) -> crate::Result<()>,
    ) -> Result<(Sections<'_>, Vec<Message>), Refusal> {
        let envelope = Sections::read(&self.payload)?;
        let messages = match (self.format, &envelope.body) {
            (0, _) => vec![envelope.to_message()?],
            (BATCH_FORMAT, (kind, parts)) if *kind == DATA || parts.is_empty() => {
                read_batch(parts, check)?
            }
            (format, _) => {
                return Err(Refusal::unsupported(format!(
                    "the message is not one of format {format:#x}"
                )));
            }
        };
        Ok((envelope, messages))
    }
}

/// Messages that are each the bytes of a value.
pub(super) fn read_batch(
    parts: &[Encoded<'_>],
    check: impl FnOnce(usize, usize) -> crate::Result<()>,
) -> Result<Vec<Message>, Refusal> {
    check(parts.len(), parts.iter().filter_map(|part| part.bytes()).map(<[u8]>::len).sum())?;
    let read = |part: &Encoded<'_>| {
        Sections::read(part.bytes().ok_or_else(|| Refusal::malformed("a message is missing"))?)?
            .to_message()
    };
    parts.iter().map(read).collect()
}

fn has_its_type(code: u64, value: Encoded<'_>) -> bool {
    match code {
        HEADER..=FOOTER if value.is_null() => true,
        HEADER | PROPERTIES | SEQUENCE => value.is_list(),
        DELIVERY_ANNOTATIONS | ANNOTATIONS | APPLICATION_PROPERTIES | FOOTER => value.is_map(),
        DATA => value.bytes().is_some(),
        other => other == VALUE,
    }
}

pub(super) fn properties_of(map: Encoded<'_>) -> Result<Vec<(String, Value)>, Refusal> {
    let property = |(name, value): (Encoded<'_>, Encoded<'_>)| {
        let name = text(name)?.unwrap_or_default();
        if value.is_compound() {
            return Err(Refusal::from(error!(
                InvalidOperation,
                "the property '{}' is a list, map or array, and AMQP allows only simple types \
                 there. Encode it as text, or move it to the body",
                excerpt(name)
            )));
        }
        Ok((name.to_owned(), value.to_property()))
    };
    map.entries().map(property).collect()
}

/// `None` for null.
pub(super) fn text(value: Encoded<'_>) -> Result<Option<&str>, Refusal> {
    let wrong = || Refusal::malformed("a name, id, key or address is not text");
    value.or_none().map(|own| own.text().ok_or_else(wrong)).transpose()
}

fn set_text(message: &mut Message, field: Field, value: Encoded<'_>) -> Result<(), Refusal> {
    text(value)?.inspect(|own| message.set_field(field, Some((*own).to_owned())));
    Ok(())
}

fn carry(message: &mut Message, part: Carried, value: Encoded<'_>) {
    value.or_none().inspect(|own| message.carry(part, own.to_property()));
}

fn carry_entries(message: &mut Message, part: Carried, entries: &[(Encoded<'_>, Encoded<'_>)]) {
    if !entries.is_empty() {
        message.carry(
            part,
            map(entries.iter().map(|(key, value)| (raw(key.whole), raw(value.whole)))),
        );
    }
}

fn id_of(value: Encoded<'_>) -> Result<Option<MessageId<'_>>, Refusal> {
    Ok(match (value.to_property(), value.number::<u64>()) {
        (Value::Uuid(uuid), _) => Some(uuid.into()),
        (Value::Binary(bytes), _) => Some(bytes.into()),
        (_, Some(number)) => Some(number.into()),
        _ => text(value)?.map(MessageId::from),
    })
}
