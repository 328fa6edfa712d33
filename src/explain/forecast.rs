//! What a send would do.

use std::fmt;
use std::time::SystemTime;

use crate::brief;
use crate::routing::{Key, KeySource};
use crate::time::rfc3339;

/// The message that another is a copy of. It had the same id, and the same key if the entity is
/// partitioned and its detection is not entity-wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Original {
    /// When the original was accepted, or `None` if it is in the same batch.
    pub(crate) accepted: Option<SystemTime>,
    /// The original's position in the batch. It means nothing if `accepted` is set.
    pub(crate) position: usize,
}

impl Original {
    /// When it was accepted, unless it is in the same batch.
    pub fn accepted_at(&self) -> Option<SystemTime> {
        self.accepted
    }

    /// Its position, if it is in the same batch.
    pub fn position_in_batch(&self) -> Option<usize> {
        self.accepted.is_none().then_some(self.position)
    }
}

/// What would become of one message if it were sent now. It prints as a sentence.
#[derive(Clone, PartialEq, Eq)]
pub struct Forecast {
    key: Option<(KeySource, String)>,
    partition: Option<usize>,
    pub(crate) original: Option<Original>,
    /// This is `None` unless the message reaches a topic's rules.
    pub(crate) subscriptions: Option<Vec<String>>,
    pub(crate) dead_letters: Vec<String>,
}

impl Forecast {
    /// A forecast that says so far only where the message would go, and by which key.
    pub(crate) fn placed(key: Option<Key<'_>>, partition: Option<usize>) -> Forecast {
        let key = key.map(|key| (key.source(), key.as_str().to_owned()));
        Forecast { key, partition, original: None, subscriptions: None, dead_letters: Vec::new() }
    }

    /// The field that would place it, and its text. `None` if nothing would.
    pub fn key(&self) -> Option<(KeySource, &str)> {
        self.key.as_ref().map(|(source, text)| (*source, text.as_str()))
    }

    /// The fragment of a partitioned queue or topic, or the partition of a hub.
    pub fn partition(&self) -> Option<usize> {
        self.partition
    }

    /// What it would be dropped as a copy of.
    pub fn duplicate_of(&self) -> Option<Original> {
        self.original
    }

    /// The subscriptions that would take it, sorted, once for each copy.
    pub fn subscriptions(&self) -> &[String] {
        self.subscriptions.as_deref().unwrap_or_default()
    }

    /// The subscriptions that would dead-letter their copy at once.
    pub fn dead_lettered_in(&self) -> &[String] {
        &self.dead_letters
    }

    fn write_placement(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An entity that is not partitioned has no placement to tell of.
        let Some(index) = self.partition else { return Ok(()) };
        match self.key() {
            Some((source, key)) => write!(f, "to partition {index} by its {source:?} {key:?}: "),
            None => write!(f, "to partition {index}, having no key: "),
        }
    }

    fn write_fate(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(original) = self.original {
            f.write_str("dropped as a copy of ")?;
            return match original.accepted {
                Some(time) => write!(f, "the message accepted at {}", rfc3339(time)),
                None => write!(f, "message {} of the batch", original.position),
            };
        }
        match &self.subscriptions {
            Some(names) if names.is_empty() => f.write_str("taken by no subscription"),
            Some(names) => write!(f, "copied to {}", names.join(", ")),
            None => f.write_str("stored"),
        }
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_placement(f)?;
        self.write_fate(f)?;
        if !self.dead_letters.is_empty() {
            write!(f, "; dead-lettered in {}", self.dead_letters.join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subscriptions = self.subscriptions.as_ref().map(|names| brief::list(names.iter()));
        f.debug_struct("Forecast")
            .field("key", &brief::one_line(&self.key))
            .field("partition", &brief::one_line(self.partition))
            .field("original", &brief::one_line(&self.original))
            .field("subscriptions", &brief::one_line(subscriptions))
            .field("dead_letters", &brief::list(self.dead_letters.iter()))
            .finish()
    }
}
