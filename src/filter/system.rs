//! The `sys.` properties.

use std::time::Duration;

use super::operand::{IntegerType, Operand};
use crate::message::{Field, Message, Uuid};
use crate::time::{Time, signed_nanos};

/// What the broker knows about a message when rules run on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RuleContext {
    pub(crate) sequence_number: u64,
    pub(crate) enqueued: Time,
    /// The topic's default time to live, which caps the message's.
    pub(crate) time_to_live: Duration,
    /// Whether the broker made up the message id.
    pub(crate) has_generated_id: bool,
}

impl RuleContext {
    /// The arrival of a message that was never sent.
    pub(super) const NONE: RuleContext = RuleContext {
        sequence_number: 0,
        enqueued: Time(0),
        time_to_live: Duration::MAX,
        has_generated_id: false,
    };
}

/// A property that SQL names with `sys.`.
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

/// The names that may follow `sys.`, in any case.
const NAMES: [(&str, SystemProperty); 23] = [
    ("MessageId", SystemProperty::MessageId),
    ("CorrelationId", SystemProperty::Text(Field::CorrelationId)),
    ("To", SystemProperty::Text(Field::To)),
    ("ReplyTo", SystemProperty::Text(Field::ReplyTo)),
    ("Label", SystemProperty::Text(Field::Subject)),
    ("SessionId", SystemProperty::Text(Field::SessionId)),
    ("ReplyToSessionId", SystemProperty::Text(Field::ReplyToSessionId)),
    ("ContentType", SystemProperty::Text(Field::ContentType)),
    ("PartitionKey", SystemProperty::PartitionKey),
    ("ViaPartitionKey", SystemProperty::Text(Field::TransactionPartitionKey)),
    ("SequenceNumber", SystemProperty::SequenceNumber),
    ("EnqueuedSequenceNumber", SystemProperty::SequenceNumber),
    ("DeliveryCount", SystemProperty::DeliveryCount),
    ("EnqueuedTimeUtc", SystemProperty::EnqueuedTime),
    ("ScheduledEnqueueTimeUtc", SystemProperty::ScheduledEnqueueTime),
    ("ExpiresAtUtc", SystemProperty::ExpiresAt),
    ("TimeToLive", SystemProperty::TimeToLive),
    ("Size", SystemProperty::Size),
    ("LockToken", SystemProperty::LockToken),
    ("LockedUntilUtc", SystemProperty::LockedUntil),
    ("DeadLetterSource", SystemProperty::DeadLetterSource),
    ("State", SystemProperty::State),
    ("ForcePersistence", SystemProperty::ForcePersistence),
];

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// .NET counts time in ticks.
const NANOS_PER_TICK: i128 = 100;
/// 0001-01-01, which .NET has in place of a null time.
const NO_TIME: i128 = -62_135_596_800 * NANOS_PER_SECOND;
/// The last tick of 9999, which .NET has in place of never.
const END_OF_TIME: i128 = 253_402_300_800 * NANOS_PER_SECOND - NANOS_PER_TICK;

impl SystemProperty {
    /// The property of that name, or the problem for a syntax error to report.
    pub(super) fn named(name: &str) -> Result<SystemProperty, String> {
        for (known_name, property) in NAMES {
            if known_name.eq_ignore_ascii_case(name) {
                return Ok(property);
            }
        }
        let hint = if name.eq_ignore_ascii_case("Subject") { "; use sys.Label" } else { "" };
        Err(format!("there is no system property '{name}'{hint}"))
    }

    /// Whether an action may `SET` the property.
    pub(super) fn is_writable(self) -> bool {
        match self {
            Self::Text(field) => field != Field::TransactionPartitionKey,
            Self::MessageId
            | Self::PartitionKey
            | Self::TimeToLive
            | Self::ScheduledEnqueueTime => true,
            _ => false,
        }
    }

    /// Whether the property's length is limited as an id's is.
    pub(super) fn is_id_or_key(self) -> bool {
        matches!(
            self,
            Self::MessageId
                | Self::PartitionKey
                | Self::Text(Field::SessionId | Field::ReplyToSessionId)
        )
    }

    /// Rules run before a message is first delivered, so what a delivery would set is constant.
    pub(super) fn read<'a>(self, message: &'a Message, arrival: &RuleContext) -> Operand<'a> {
        let enqueued = i128::from(arrival.enqueued.0);
        match self {
            Self::Text(field) => message.field(field).into(),
            Self::MessageId => match message.message_id() {
                "" => Operand::Null,
                id => Operand::Text(id.into()),
            },
            Self::PartitionKey => message.partition_key().into(),
            Self::SequenceNumber => {
                Operand::Integer(arrival.sequence_number.into(), IntegerType::Long)
            }
            Self::DeliveryCount => Operand::Integer(1, IntegerType::Int),
            Self::EnqueuedTime => Operand::Instant(enqueued),
            Self::ScheduledEnqueueTime => {
                Operand::Instant(message.scheduled_enqueue_time().map_or(NO_TIME, signed_nanos))
            }
            Self::ExpiresAt => {
                let expires = enqueued + nanos_to_live(message, arrival);
                Operand::Instant(expires.min(END_OF_TIME))
            }
            Self::TimeToLive => Operand::Span(nanos_to_live(message, arrival)),
            Self::Size => Operand::Integer(message.size() as i128, IntegerType::Long),
            Self::LockToken => Operand::Uuid(Uuid::default()),
            Self::LockedUntil => Operand::Instant(NO_TIME),
            Self::DeadLetterSource => Operand::Null,
            Self::State => Operand::Text("Active".into()),
            Self::ForcePersistence => Operand::Bool(false),
        }
    }
}

/// The time to live that the message asks for, capped by the topic's default.
fn nanos_to_live(message: &Message, arrival: &RuleContext) -> i128 {
    let asked = message.time_to_live().unwrap_or(Duration::MAX);
    asked.min(arrival.time_to_live).as_nanos() as i128
}
