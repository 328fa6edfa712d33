//! From what a remote broker delivers to the library's received message or event.

use std::time::{Duration, SystemTime};

use super::LONGEST_TIME_IN_HEADER;
use super::annotation::{
    DEAD_LETTER_SOURCE, DEFERRED_STATE, ENQUEUED_SEQUENCE_NUMBER, ENQUEUED_TIME, LOCKED_UNTIL,
    MESSAGE_STATE, OFFSET, SCHEDULED_STATE, SEQUENCE_NUMBER,
};
use super::decode::{PropertiesSection, Texts, read_all_but_lifetime, time_to_live};
use super::sections::Sections;
use crate::bus::remote::{RemoteDelivery, RemoteStamps};
use crate::bus::{MessageState, ReceivedMessage};
use crate::hub::ReceivedEvent;
use crate::hub::remote::RemoteStamp;
use crate::message::Message;
use crate::shield::report;
use crate::time::Time;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;

/// What stands for an offset that is not a number, as on a hub that is replicated across regions.
const NO_OFFSET: i64 = -1;

/// Another kind of broker has no stamps. Its messages count as enqueued `now`, with the number 0.
pub(crate) fn read_message(
    payload: &[u8],
    delivery: RemoteDelivery,
    now: SystemTime,
) -> Result<ReceivedMessage, AmqpError> {
    let sections = Sections::read(payload)?;
    let stamp = |name| sections.message_annotations.get(name);
    let enqueued_time = stamp(ENQUEUED_TIME).time().unwrap_or(now);
    let (mut message, time_to_live) = read_content(&sections);
    let expires_at = time_to_live.and_then(|span| expiry_after(enqueued_time, span));
    if let (Some(time_to_live), Some(_)) = (time_to_live, expires_at) {
        message.set_time_to_live(time_to_live);
    }
    // The broker repeats a session id as the key. It must not stay if the id is changed.
    if message.partition_key() == message.session_id() {
        message.set_partition_key(None);
    }
    let [_durable, _priority, _time_to_live, _first_acquirer, count] = sections.header.fields();
    let sequence_number = stamp(SEQUENCE_NUMBER).number().unwrap_or(0);
    let stamps = RemoteStamps {
        sequence_number,
        enqueued_sequence_number: stamp(ENQUEUED_SEQUENCE_NUMBER)
            .number()
            .unwrap_or(sequence_number),
        enqueued_time,
        expires_at,
        locked_until: stamp(LOCKED_UNTIL).time(),
        dead_letter_source: stamp(DEAD_LETTER_SOURCE).text().map(str::to_owned),
        earlier_deliveries: count.number().unwrap_or(0),
        state: match stamp(MESSAGE_STATE).number() {
            Some(DEFERRED_STATE) => MessageState::Deferred,
            Some(SCHEDULED_STATE) => MessageState::Scheduled,
            _ => MessageState::Active,
        },
    };
    Ok(stamps.put_on(message, delivery))
}

pub(crate) fn read_event(payload: &[u8], partition: usize) -> Result<ReceivedEvent, AmqpError> {
    let sections = Sections::read(payload)?;
    let stamp = |name| sections.message_annotations.get(name);
    let lacks = |name| AmqpError::malformed(format!("an event has no valid '{name}'"));
    let sequence_number = stamp(SEQUENCE_NUMBER).number().filter(|number| *number >= 0);
    let stamp = RemoteStamp {
        sequence_number: sequence_number.ok_or_else(|| lacks(SEQUENCE_NUMBER))?,
        offset: read_offset(stamp(OFFSET)),
        enqueued_time: stamp(ENQUEUED_TIME).time().ok_or_else(|| lacks(ENQUEUED_TIME))?,
    };
    let (mut event, time_to_live) = read_content(&sections);
    if let Some(time_to_live) = time_to_live {
        event.set_time_to_live(time_to_live);
    }
    Ok(stamp.put_on(event, partition))
}

pub(crate) fn read_offset(offset: Encoded<'_>) -> i64 {
    offset.text().and_then(|text| text.parse().ok()).unwrap_or(NO_OFFSET)
}

/// The broker has taken the message, so refusing it now would only block its receiver or lose it. A
/// property of a kind that no sender may set is kept as it is encoded.
fn read_content(sections: &Sections<'_>) -> (Message, Option<Duration>) {
    let mut texts = Texts::default();
    let mut properties = Vec::new();
    for (name, value) in sections.application_properties.entries() {
        properties.push((texts.read(name).unwrap_or_default().to_owned(), value.to_value()));
    }
    let fields = PropertiesSection::read(sections.properties);
    let message = read_all_but_lifetime(sections, &fields, properties, &mut texts);
    if let Err(fault) = texts.check() {
        report!(warn, target: "hearthbus", cause = fault.description, "a message's field is left out");
    }
    (message, time_to_live(sections.header, &fields))
}

/// A broker says "never" by the most that the header holds, or by a time near the year 9999.
fn expiry_after(enqueued: SystemTime, time_to_live: Duration) -> Option<SystemTime> {
    let expires = Time::from(enqueued).plus(time_to_live);
    let is_never = time_to_live == LONGEST_TIME_IN_HEADER || expires >= Time::LAST;
    if is_never { None } else { Some(expires.into()) }
}
