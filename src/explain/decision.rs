//! One thing that the broker decided.

use std::fmt;
use std::time::SystemTime;

use super::traps::Clue;
use crate::error::excerpt;
use crate::message::Message;
use crate::shield::report;
use crate::time::{Time, rfc3339};

/// What was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DecisionKind {
    /// A message was accepted into a fragment or partition.
    Routed,
    /// A message was dropped as a copy of an earlier one.
    DroppedDuplicate,
    /// No subscription took a message.
    MatchedNoRule,
    /// A message's time to live ended.
    Expired,
    /// A message went to a dead-letter queue.
    DeadLettered,
    /// A lock ended before its message was settled.
    LockLost,
    /// A message moved to another entity.
    Forwarded,
    /// An event hub grew.
    PartitionsAdded,
    /// A warning: one message id was accepted twice within the window, under different keys.
    IdUnderTwoKeys,
    /// A warning: equal bodies were accepted within the window, under ids that are missing or look
    /// like UUIDs.
    BodyUnderTwoIds,
    /// A warning: a key went to another partition after its hub grew.
    KeyMoved,
    /// A warning: a partition has events, and none of a group's running processors knows of it.
    PartitionUnwatched,
    /// A warning: a setting or rule was accepted that Azure may refuse, or that may not do what its
    /// author means.
    DoubtfulSetting,
}

impl DecisionKind {
    /// Whether it marks a trap that the caller has probably fallen into.
    pub fn is_warning(self) -> bool {
        matches!(
            self,
            Self::IdUnderTwoKeys
                | Self::BodyUnderTwoIds
                | Self::KeyMoved
                | Self::PartitionUnwatched
                | Self::DoubtfulSetting
        )
    }
}

/// An entry of the decision log. It never holds a message's body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    kind: DecisionKind,
    pub(super) time: Time,
    entity: String,
    message_id: Option<String>,
    key: Option<String>,
    partition: Option<usize>,
    sequence_number: Option<i64>,
    detail: String,
    pub(super) clue: Clue,
}

impl Decision {
    pub(crate) fn new(kind: DecisionKind, time: Time, entity: &str, detail: String) -> Decision {
        let entity = entity.to_owned();
        Decision {
            kind,
            time,
            entity,
            message_id: None,
            key: None,
            partition: None,
            sequence_number: None,
            detail,
            clue: Clue::None,
        }
    }

    pub(crate) fn about(self, message: &Message) -> Decision {
        let message_id = Some(message.message_id()).filter(|id| !id.is_empty()).map(str::to_owned);
        Decision { message_id, key: message.partition_key().map(str::to_owned), ..self }
    }

    pub(crate) fn about_event(self, event: &Message) -> Decision {
        let key = event.any_event_key().map(|key| excerpt(&String::from_utf8_lossy(key)));
        let message_id = Some(event.message_id()).filter(|id| !id.is_empty()).map(excerpt);
        Decision { key, message_id, ..self }
    }

    pub(crate) fn at(self, partition: Option<usize>, number: Option<u64>) -> Decision {
        Decision { partition, sequence_number: number.map(|number| number as i64), ..self }
    }

    pub(crate) fn with_clue(self, clue: Clue) -> Decision {
        Decision { clue, ..self }
    }

    /// Another decision about the same message.
    pub(super) fn turned_into(&self, kind: DecisionKind, detail: String) -> Decision {
        Decision { kind, detail, clue: Clue::None, ..self.clone() }
    }

    /// What was decided.
    pub fn kind(&self) -> DecisionKind {
        self.kind
    }

    /// When, by the namespace's clock.
    pub fn time(&self) -> SystemTime {
        self.time.into()
    }

    /// The path of the entity.
    pub fn entity(&self) -> &str {
        &self.entity
    }

    /// The id of the message concerned.
    pub fn message_id(&self) -> Option<&str> {
        self.message_id.as_deref()
    }

    /// The session id or partition key of the message concerned.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The fragment of a partitioned queue or topic, or the partition of a hub.
    pub fn partition(&self) -> Option<usize> {
        self.partition
    }

    /// The sequence number of the message concerned.
    pub fn sequence_number(&self) -> Option<i64> {
        self.sequence_number
    }

    /// Why, in words.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub(super) fn trace(&self, namespace: &str) {
        // A level must be a constant where the event is written.
        macro_rules! event {
            ($level:ident) => {
                report!(
                    $level,
                    target: "hearthbus",
                    namespace,
                    decision = ?self.kind,
                    entity = self.entity(),
                    message_id = self.message_id(),
                    key = self.key(),
                    partition = self.partition,
                    sequence_number = self.sequence_number,
                    detail = self.detail(),
                )
            };
        }
        if self.kind.is_warning() { event!(warn) } else { event!(debug) }
    }
}

impl fmt::Display for Decision {
    /// One line. Users' text is escaped, so that it cannot start another.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", rfc3339(self.time()), self.entity, self.kind)?;
        self.message_id.iter().try_for_each(|id| write!(f, " id={id:?}"))?;
        self.key.iter().try_for_each(|key| write!(f, " key={key:?}"))?;
        self.partition.iter().try_for_each(|index| write!(f, " partition={index}"))?;
        f.write_str(": ")?;
        self.detail.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_debug()) } else { write!(f, "{c}") }
        })
    }
}
