//! The `sys.` properties.

use std::time::Duration;

use super::operand::{Operand, Width};
use crate::message::{Field, Message, Uuid};
use crate::time::{Time, signed_nanos};

/// What the broker knows about a message when rules run on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) sequence_number: u64,
    pub(crate) enqueued: Time,
    /// The topic's default, which caps the message's own.
    pub(crate) time_to_live: Duration,
    /// Whether the broker made up the message id.
    pub(crate) has_generated_id: bool,
}

impl Arrival {
    /// For a message that was never sent.
    pub(super) const NONE: Arrival = Arrival {
        sequence_number: 0,
        enqueued: Time(0),
        time_to_live: Duration::MAX,
        has_generated_id: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SystemProperty {
    Text(Field),
    MessageId,
    PartitionKey,
    SequenceNumber,
    DeliveryCount,
    EnqueuedTime,
    ScheduledEnqueueTime,
    ExpiresAt,
    TimeToLive,
    Size,
    LockToken,
    LockedUntil,
    DeadLetterSource,
    State,
    ForcePersistence,
}

use SystemProperty as S;

const NAMES: [(&str, SystemProperty); 23] = [
    ("MessageId", S::MessageId),
    ("CorrelationId", S::Text(Field::CorrelationId)),
    ("To", S::Text(Field::To)),
    ("ReplyTo", S::Text(Field::ReplyTo)),
    ("Label", S::Text(Field::Subject)),
    ("SessionId", S::Text(Field::SessionId)),
    ("ReplyToSessionId", S::Text(Field::ReplyToSessionId)),
    ("ContentType", S::Text(Field::ContentType)),
    ("PartitionKey", S::PartitionKey),
    ("ViaPartitionKey", S::Text(Field::TransactionPartitionKey)),
    ("SequenceNumber", S::SequenceNumber),
    ("EnqueuedSequenceNumber", S::SequenceNumber),
    ("DeliveryCount", S::DeliveryCount),
    ("EnqueuedTimeUtc", S::EnqueuedTime),
    ("ScheduledEnqueueTimeUtc", S::ScheduledEnqueueTime),
    ("ExpiresAtUtc", S::ExpiresAt),
    ("TimeToLive", S::TimeToLive),
    ("Size", S::Size),
    ("LockToken", S::LockToken),
    ("LockedUntilUtc", S::LockedUntil),
    ("DeadLetterSource", S::DeadLetterSource),
    ("State", S::State),
    ("ForcePersistence", S::ForcePersistence),
];

/// 0001-01-01, which .NET has in place of a null time.
const NO_TIME: i128 = -62_135_596_800 * 1_000_000_000;

/// The last instant of 9999, which .NET has in place of never.
const END_OF_TIME: i128 = 253_402_300_800 * 1_000_000_000 - 100;

impl SystemProperty {
    pub(super) fn named(name: &str) -> Result<SystemProperty, String> {
        let found = NAMES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, property)| *property).ok_or_else(|| {
            let hint = if name.eq_ignore_ascii_case("Subject") { "; use sys.Label" } else { "" };
            format!("there is no system property '{name}'{hint}")
        })
    }

    pub(super) fn is_writable(self) -> bool {
        match self {
            S::Text(field) => field != Field::TransactionPartitionKey,
            other => {
                matches!(
                    other,
                    S::MessageId | S::PartitionKey | S::TimeToLive | S::ScheduledEnqueueTime
                )
            }
        }
    }

    /// Whether its length is limited as an id's is.
    pub(super) fn is_id_or_key(self) -> bool {
        matches!(
            self,
            S::MessageId | S::PartitionKey | S::Text(Field::SessionId | Field::ReplyToSessionId)
        )
    }

    pub(super) fn read<'a>(self, message: &'a Message, arrival: &Arrival) -> Operand<'a> {
        let time_to_live =
            message.time_to_live().unwrap_or(Duration::MAX).min(arrival.time_to_live);
        let (enqueued, time_to_live) = (arrival.enqueued.0.into(), time_to_live.as_nanos() as i128);
        match self {
            S::Text(field) => message.field(field).into(),
            S::MessageId => Some(message.message_id()).filter(|id| !id.is_empty()).into(),
            S::PartitionKey => message.partition_key().into(),
            S::SequenceNumber => Operand::Integer(arrival.sequence_number.into(), Width::Long),
            S::DeliveryCount => Operand::Integer(1, Width::Int),
            S::EnqueuedTime => Operand::Instant(enqueued),
            S::ScheduledEnqueueTime => {
                Operand::Instant(message.scheduled_enqueue_time().map_or(NO_TIME, signed_nanos))
            }
            S::ExpiresAt => Operand::Instant((enqueued + time_to_live).min(END_OF_TIME)),
            S::TimeToLive => Operand::Span(time_to_live),
            S::Size => Operand::Integer(message.size() as i128, Width::Long),
            S::LockToken => Operand::Uuid(Uuid::default()),
            S::LockedUntil => Operand::Instant(NO_TIME),
            S::DeadLetterSource => Operand::Null,
            S::State => Some("Active").into(),
            S::ForcePersistence => Operand::Bool(false),
        }
    }
}
