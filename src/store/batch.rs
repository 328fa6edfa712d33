//! The changes that one operation makes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::change::{Change, Held, Item};
use crate::blob::Blob;

/// Changes that are made together or not at all.
pub(crate) struct WriteBatch<'a> {
    serials: &'a AtomicU64,
    pub(super) changes: Vec<Change>,
}

impl WriteBatch<'_> {
    pub(super) fn new(serials: &AtomicU64) -> WriteBatch<'_> {
        WriteBatch { serials, changes: Vec::new() }
    }

    pub(crate) fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// A number above any that was given out before, in any opening.
    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed)
    }

    /// A blob that must be given an item before any record links to it.
    pub(crate) fn new_blob(&self) -> Arc<Blob> {
        Blob::with_id(self.next_serial())
    }

    pub(crate) fn append(&mut self, blob: &Arc<Blob>, item: Item) {
        self.push(Change::Append(blob.clone(), item));
    }

    /// Call it once a blob has all of its items. The store then decides when it leaves memory.
    pub(crate) fn hold(&mut self, held: Held) {
        self.push(Change::Hold(held));
    }
}

impl Extend<Change> for WriteBatch<'_> {
    fn extend<I: IntoIterator<Item = Change>>(&mut self, changes: I) {
        self.changes.extend(changes);
    }
}
