//! Keys, and the changes that are made to them.

use bytes::Bytes;

use crate::codec::{Codec, put_bytes};
use crate::message::Message;

/// The first byte of a key, which says whose record it is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Family {
    Namespace = 0,
    Entity = 1,
    Rule = 2,
    Queue = 3,
    Ids = 4,
    Hub = 5,
    Partition = 6,
    ConsumerGroup = 7,
    Checkpoint = 8,
    Producer = 9,
    KafkaCommit = 10,
}

/// Keys sort by their parts, so that all that belongs to one thing shares a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Key(pub(super) Vec<u8>);

impl Key {
    pub(crate) fn of(family: Family) -> Key {
        let mut bytes = Vec::with_capacity(32);
        bytes.push(family as u8);
        Key(bytes)
    }

    pub(crate) fn and(mut self, part: impl Codec) -> Key {
        part.put(&mut self.0);
        self
    }

    pub(crate) fn and_text(mut self, text: &str) -> Key {
        put_bytes(text.as_bytes(), &mut self.0);
        self
    }

    /// Whether the two differ only in the low bytes of a number near their end, as a batch's do.
    pub(super) fn is_near(&self, other: &Key) -> bool {
        self.0.len() == other.0.len()
            && other.0.starts_with(&self.0[..self.0.len().saturating_sub(4)])
    }

    /// The first key after all that start with this one.
    pub(crate) fn end(mut self) -> Key {
        while self.0.pop_if(|last| *last == u8::MAX).is_some() {}
        self.0.last_mut().into_iter().for_each(|last| *last += 1);
        self
    }
}

#[derive(Debug)]
pub(crate) enum Change {
    /// The value is the two parts joined.
    Put(Key, Vec<u8>, Bytes),
    Delete(Key),
    /// From the first key up to the second, which stays.
    DeleteRange(Key, Key),
}

impl Change {
    pub(crate) fn put(key: Key, value: &impl Codec) -> Change {
        let mut bytes = Vec::new();
        value.put(&mut bytes);
        Change::Put(key, bytes, Bytes::new())
    }

    /// The value is `stamps` and then the message.
    pub(crate) fn put_message(key: Key, stamps: &impl Codec, message: &Message) -> Change {
        let mut head = Vec::with_capacity(128);
        stamps.put(&mut head);
        message.put_head(&mut head);
        Change::Put(key, head, message.body().clone())
    }

    pub(crate) fn delete_prefix(prefix: Key) -> Change {
        Change::DeleteRange(prefix.clone(), prefix.end())
    }

    pub(super) fn delete_all_but_header() -> Change {
        Change::DeleteRange(Key::of(Family::Namespace).end(), Key(vec![u8::MAX]))
    }

    pub(super) fn key(&self) -> &Key {
        let (Change::Put(key, ..) | Change::Delete(key) | Change::DeleteRange(key, _)) = self;
        key
    }

    /// About what it holds in memory.
    pub(super) fn size(&self) -> usize {
        128 + if let Change::Put(_, head, tail) = self { head.len() + tail.len() } else { 0 }
    }
}

/// The same effect, with the changes between two ranges sorted and only the last for each key.
pub(super) fn in_key_order(mut changes: Vec<Change>) -> Vec<Change> {
    let is_range = |change: &Change| matches!(change, Change::DeleteRange(..));
    for run in changes.split_mut(is_range) {
        run.sort_by(|one, other| one.key().0.cmp(&other.key().0));
    }
    changes.dedup_by(|later, earlier| {
        let replaces = !is_range(later) && !is_range(earlier) && later.key() == earlier.key();
        if replaces {
            std::mem::swap(later, earlier);
        }
        replaces
    });
    changes
}
