//! Keys, and the changes that are made to them.

use bytes::Bytes;

use crate::codec::{Codec, put_bytes};
use crate::message::Message;

/// Enough for most keys, so that adding their parts does not allocate again.
const USUAL_KEY_BYTES: usize = 32;
/// Enough for the stamps and fields of most messages.
const USUAL_HEAD_BYTES: usize = 128;
/// About what a change takes in memory apart from its value.
const CHANGE_OVERHEAD_BYTES: usize = 128;
/// The keys of one batch differ only in the low bytes of a number, which are among their last few.
const NEAR_KEY_SUFFIX_BYTES: usize = 4;

/// The first byte of a key, which says whose record it is. The numbers are stored, so none may
/// ever change.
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

/// A family and then any number of parts. Keys sort by their parts, so that all that belongs to one
/// thing shares a prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RecordKey(Vec<u8>);

impl RecordKey {
    pub(crate) fn of(family: Family) -> RecordKey {
        let mut bytes = Vec::with_capacity(USUAL_KEY_BYTES);
        bytes.push(family as u8);
        RecordKey(bytes)
    }

    pub(crate) fn and(mut self, part: impl Codec) -> RecordKey {
        part.put(&mut self.0);
        self
    }

    pub(crate) fn and_text(mut self, text: &str) -> RecordKey {
        put_bytes(text.as_bytes(), &mut self.0);
        self
    }

    /// The first key after all that start with this one.
    pub(crate) fn end(mut self) -> RecordKey {
        // This adds one to the key as a number. A last byte that would overflow is dropped, and the
        // carry goes to the byte before it.
        while self.0.last() == Some(&u8::MAX) {
            self.0.pop();
        }
        *self.0.last_mut().expect("a key starts with its family, which is below 255") += 1;
        self
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether the two keys differ only at their very end, as the keys of one batch do.
    pub(super) fn is_near(&self, other: &RecordKey) -> bool {
        let prefix = &self.0[..self.0.len().saturating_sub(NEAR_KEY_SUFFIX_BYTES)];
        self.0.len() == other.0.len() && other.0.starts_with(prefix)
    }
}

#[derive(Debug)]
pub(crate) enum Change {
    /// Stores `head` and `tail` joined. They are apart so that a message's body is not copied while
    /// a shell holds its lock.
    Put {
        key: RecordKey,
        head: Vec<u8>,
        tail: Bytes,
    },
    Delete(RecordKey),
    /// Deletes from the first key up to the second, which stays.
    DeleteRange(RecordKey, RecordKey),
}

impl Change {
    pub(crate) fn put(key: RecordKey, value: &impl Codec) -> Change {
        let mut head = Vec::new();
        value.put(&mut head);
        Change::Put { key, head, tail: Bytes::new() }
    }

    /// Stores `stamps` and then the message.
    pub(crate) fn put_message(key: RecordKey, stamps: &impl Codec, message: &Message) -> Change {
        let mut head = Vec::with_capacity(USUAL_HEAD_BYTES);
        stamps.put(&mut head);
        message.put_head(&mut head);
        Change::Put { key, head, tail: message.body().clone() }
    }

    pub(crate) fn delete_prefix(prefix: RecordKey) -> Change {
        Change::DeleteRange(prefix.clone(), prefix.end())
    }

    pub(super) fn delete_all_but_header() -> Change {
        let after_header = RecordKey::of(Family::Namespace).end();
        let after_every_family = RecordKey(vec![u8::MAX]);
        Change::DeleteRange(after_header, after_every_family)
    }

    /// The key that is changed, or the first key of a range.
    pub(super) fn key(&self) -> &RecordKey {
        match self {
            Change::Put { key, .. } | Change::Delete(key) | Change::DeleteRange(key, _) => key,
        }
    }

    /// About how many bytes the change holds in memory.
    pub(super) fn size(&self) -> usize {
        match self {
            Change::Put { head, tail, .. } => CHANGE_OVERHEAD_BYTES + head.len() + tail.len(),
            Change::Delete(_) | Change::DeleteRange(..) => CHANGE_OVERHEAD_BYTES,
        }
    }

    fn is_range(&self) -> bool {
        matches!(self, Change::DeleteRange(..))
    }
}

/// Sorts the changes by key and keeps only the last for each key, without altering their effect.
///
/// No change moves past the deletion of a range, since the range may cover its key.
pub(super) fn in_key_order(mut changes: Vec<Change>) -> Vec<Change> {
    for between_ranges in changes.split_mut(Change::is_range) {
        // The sort is stable, so the changes to one key stay in their order.
        between_ranges.sort_by(|left, right| left.key().as_bytes().cmp(right.key().as_bytes()));
    }
    changes.dedup_by(|later, earlier| {
        let replaces = !later.is_range() && !earlier.is_range() && later.key() == earlier.key();
        if replaces {
            // `dedup_by` keeps the earlier place, and it is the later change that counts.
            std::mem::swap(later, earlier);
        }
        replaces
    });
    changes
}
