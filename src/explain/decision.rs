//! One thing that the broker decided.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::time::SystemTime;

use super::{Clue, DecisionKind};
use crate::error::borrow_excerpt;
use crate::message::{Message, Text};
use crate::shield::report;
use crate::time::{Time, rfc3339};

/// A message takes several steps, so the usual path, id or key is kept in place, with no allocation.
/// A UUID fits with a short prefix, and with its tag and length a name takes 48 bytes.
type Name = Text<46>;

/// The words of a decision. Most are fixed, and are not copied.
pub(crate) type Detail = Cow<'static, str>;

/// An entry of the decision log, or of a [`History`](crate::History). It never holds a message's body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    kind: DecisionKind,
    pub(super) time: Time,
    entity: Name,
    message_id: Option<Name>,
    key: Option<Name>,
    partition: Option<usize>,
    sequence_number: Option<i64>,
    detail: Detail,
    pub(super) clue: Clue,
    /// A routine step shows only in its message's history. It is not traced either.
    pub(super) is_routine: bool,
}

impl Decision {
    pub(crate) fn new(
        kind: DecisionKind,
        time: Time,
        entity: &str,
        detail: impl Into<Detail>,
    ) -> Decision {
        Decision {
            kind,
            time,
            entity: entity.into(),
            message_id: None,
            key: None,
            partition: None,
            sequence_number: None,
            detail: detail.into(),
            clue: Clue::None,
            is_routine: false,
        }
    }

    /// Names the message of a queue or topic that the decision concerns. A refused message's id and
    /// key may be very long, so only their starts are kept.
    pub(crate) fn about(self, message: &Message) -> Decision {
        let message_id = id_of(message).map(shortened);
        let key = message.partition_key().map(shortened);
        Decision { message_id, key, ..self }
    }

    /// Names the event that the decision concerns. An event's id and key may be very long, so only
    /// their starts are kept.
    pub(crate) fn about_event(self, event: &Message) -> Decision {
        let message_id = id_of(event).map(shortened);
        let key = event.any_event_key().map(|key| shortened(&String::from_utf8_lossy(key)));
        Decision { message_id, key, ..self }
    }

    /// Says where the message is stored.
    pub(crate) fn at(self, partition: Option<usize>, sequence_number: Option<u64>) -> Decision {
        let sequence_number = sequence_number.map(|number| number as i64);
        Decision { partition, sequence_number, ..self }
    }

    pub(crate) fn with_clue(self, clue: Clue) -> Decision {
        Decision { clue, ..self }
    }

    pub(crate) fn with_message_id(self, message_id: Option<&str>) -> Decision {
        Decision { message_id: message_id.map(Name::from), ..self }
    }

    /// Keeps the decision out of everything but its message's history.
    pub(crate) fn routine(self) -> Decision {
        Decision { is_routine: true, ..self }
    }

    /// Another decision about the same message.
    pub(super) fn turned_into(&self, kind: DecisionKind, detail: String) -> Decision {
        Decision {
            kind,
            detail: detail.into(),
            clue: Clue::None,
            is_routine: false,
            ..self.clone()
        }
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
        self.entity.as_str()
    }

    /// The id of the message concerned.
    pub fn message_id(&self) -> Option<&str> {
        self.message_id.as_ref().map(Name::as_str)
    }

    /// The session id or partition key of the message concerned.
    pub fn key(&self) -> Option<&str> {
        self.key.as_ref().map(Name::as_str)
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

    /// Passes the decision to the `tracing` subscriber.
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
    /// Writes one line. Users' text is escaped, so that it cannot start another.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", rfc3339(self.time()), self.entity(), self.kind)?;
        if let Some(id) = &self.message_id {
            write!(f, " id={id:?}")?;
        }
        if let Some(key) = &self.key {
            write!(f, " key={key:?}")?;
        }
        if let Some(index) = self.partition {
            write!(f, " partition={index}")?;
        }
        f.write_str(": ")?;
        for character in self.detail.chars() {
            if character.is_control() {
                write!(f, "{}", character.escape_debug())?;
            } else {
                f.write_char(character)?;
            }
        }
        Ok(())
    }
}

/// A message without an id has an empty one.
fn id_of(message: &Message) -> Option<&str> {
    let id = message.message_id();
    if id.is_empty() { None } else { Some(id) }
}

fn shortened(text: &str) -> Name {
    Name::from(&*borrow_excerpt(text))
}
