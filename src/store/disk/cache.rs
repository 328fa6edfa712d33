//! The blobs that stay in memory although they could be read back: those that were last written or
//! read, up to a number of bytes.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::blob::{Blob, Content};
use crate::store::Held;

/// About what an entry takes beyond its content's own bytes.
const ENTRY_OVERHEAD_BYTES: u64 = 128;

pub(super) struct Cache {
    capacity: u64,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    oldest_first: VecDeque<Entry>,
    bytes: u64,
}

struct Entry {
    /// The cache must not keep a blob alive, or its room on disk would not come back.
    blob: Weak<Blob>,
    content: Content,
    bytes: u64,
}

impl Cache {
    pub(super) fn new(capacity: u64) -> Cache {
        Cache { capacity, entries: Mutex::default() }
    }

    pub(super) fn keep(&self, blobs: impl IntoIterator<Item = Held>) {
        let mut entries = self.entries.lock();
        for Held { blob, content, bytes } in blobs {
            let bytes = bytes as u64 + ENTRY_OVERHEAD_BYTES;
            entries.bytes += bytes;
            entries.oldest_first.push_back(Entry { blob: Arc::downgrade(&blob), content, bytes });
        }
        let mut evicted = Vec::new();
        // The newest stays whatever its size, since whoever had it read is about to come for it.
        while entries.bytes > self.capacity && entries.oldest_first.len() > 1 {
            let oldest = entries.oldest_first.pop_front().expect("there are two entries or more");
            entries.bytes -= oldest.bytes;
            evicted.push(oldest);
        }
        drop(entries);
        for Entry { blob, content, .. } in evicted {
            drop(content);
            if let Some(blob) = blob.upgrade() {
                blob.forget_lost_content();
            }
        }
    }

    /// Frees the contents of blobs that nobody can ask for any more.
    pub(super) fn drop_dead(&self) {
        let mut entries = self.entries.lock();
        let all = std::mem::take(&mut entries.oldest_first);
        let (alive, _dropped_after_unlocking): (VecDeque<Entry>, VecDeque<Entry>) =
            all.into_iter().partition(|entry| entry.blob.strong_count() > 0);
        entries.bytes = alive.iter().map(|entry| entry.bytes).sum();
        entries.oldest_first = alive;
        drop(entries);
    }

    pub(super) fn clear(&self) {
        let _dropped_after_unlocking = std::mem::take(&mut *self.entries.lock());
    }
}
