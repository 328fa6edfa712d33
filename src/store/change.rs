//! Keys, and the changes that are made to them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::blob::{Blob, Content};
use crate::codec::{Codec, put_bytes};

/// Enough for most keys, so that adding their parts does not allocate again.
const USUAL_KEY_BYTES: usize = 32;
/// Enough for most values.
const USUAL_VALUE_BYTES: usize = 128;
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
    /// What the files of blobs hold. It is the store's own, and comes after all that shells write.
    Pack = 254,
}

/// A family and then any number of parts. Keys sort by their parts, so that all that belongs to one
/// thing shares a prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    /// Every key but those of the header and the packs.
    pub(super) fn of_shells() -> Range<RecordKey> {
        RecordKey::of(Family::Namespace).end()..RecordKey::of(Family::Pack)
    }

    /// Every key that starts with this one.
    pub(super) fn and_anything(self) -> Range<RecordKey> {
        self.clone()..self.end()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> RecordKey {
        RecordKey(bytes.to_vec())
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

pub(crate) enum Change {
    /// Stores a record. The blob that it links to is kept for as long as the record is.
    Put {
        key: RecordKey,
        value: Vec<u8>,
        link: Option<Arc<Blob>>,
    },
    Delete(RecordKey),
    /// Deletes from the first key up to the second, which stays.
    DeleteRange(RecordKey, RecordKey),
    /// Adds an item to the end of a blob.
    Append(Arc<Blob>, Item),
    /// Keeps a finished blob in memory until it can be read back, and then leaves it to the cache.
    Hold(Held),
}

/// The part of a blob that has a checksum of its own: a body, or one event. Its two parts are apart
/// so that a body is not copied while a shell holds its lock.
pub(crate) struct Item {
    pub(crate) head: Bytes,
    pub(crate) body: Bytes,
}

/// A blob, with the content that keeps it warm.
pub(crate) struct Held {
    pub(crate) blob: Arc<Blob>,
    pub(crate) content: Content,
    /// About how much memory the content takes.
    pub(crate) bytes: usize,
}

impl Change {
    pub(crate) fn put(key: RecordKey, value: &impl Codec) -> Change {
        Change::put_linked(key, None, |out| value.put(out))
    }

    /// For a value that is encoded already.
    pub(crate) fn put_bytes(key: RecordKey, value: &[u8]) -> Change {
        Change::Put { key, value: value.to_vec(), link: None }
    }

    /// `fill` appends the value's bytes.
    pub(crate) fn put_linked(
        key: RecordKey,
        link: Option<&Arc<Blob>>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Change {
        let mut value = Vec::with_capacity(USUAL_VALUE_BYTES);
        fill(&mut value);
        Change::Put { key, value, link: link.cloned() }
    }

    pub(crate) fn delete_prefix(prefix: RecordKey) -> Change {
        Change::DeleteRange(prefix.clone(), prefix.end())
    }

    /// Deletes every record but the store's own.
    pub(super) fn delete_all() -> Change {
        let keys = RecordKey::of_shells();
        Change::DeleteRange(keys.start, keys.end)
    }

    /// About how many bytes the change holds in memory, and will take on disk.
    pub(super) fn size(&self) -> usize {
        match self {
            Change::Put { value, .. } => CHANGE_OVERHEAD_BYTES + value.len(),
            Change::Append(_, item) => CHANGE_OVERHEAD_BYTES + item.head.len() + item.body.len(),
            Change::Delete(_) | Change::DeleteRange(..) | Change::Hold(_) => CHANGE_OVERHEAD_BYTES,
        }
    }
}
