//! Which blobs the packs hold, and how many of the table's records link to each.
//!
//! None of this is stored. Opening counts the links anew, and a blob without any is dead.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use crate::blob::Blob;

#[derive(Default)]
pub(super) struct Blobs {
    /// Blobs come and go in about the order of their ids, so a tree misses the processor's cache
    /// far less than a hash table would.
    by_id: BTreeMap<u64, Linked>,
    /// Every blob without a link is here, and so are some that have gained one since.
    suspects: Vec<u64>,
}

struct Linked {
    blob: Arc<Blob>,
    links: u32,
}

impl Blobs {
    pub(super) fn get(&self, id: u64) -> Option<&Arc<Blob>> {
        self.by_id.get(&id).map(|linked| &linked.blob)
    }

    /// Does nothing for a blob that is known.
    pub(super) fn add(&mut self, blob: &Arc<Blob>) {
        self.by_id.entry(blob.id()).or_insert_with(|| {
            self.suspects.push(blob.id());
            Linked { blob: blob.clone(), links: 0 }
        });
    }

    /// `None` if there is no such blob.
    pub(super) fn link(&mut self, id: u64) -> Option<()> {
        self.by_id.get_mut(&id)?.links += 1;
        Some(())
    }

    pub(super) fn unlink(&mut self, id: u64) {
        let linked = self.by_id.get_mut(&id).expect("a blob is kept while it has a link");
        linked.links -= 1;
        if linked.links == 0 {
            self.suspects.push(id);
        }
    }

    /// Whether some blob may yet die without any change to the records.
    pub(super) fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Removes the blobs that have no link and no other handle. One that somebody still holds may be
    /// linked again.
    pub(super) fn take_dead(&mut self) -> Vec<Arc<Blob>> {
        let mut dead = Vec::new();
        for id in std::mem::take(&mut self.suspects) {
            let Entry::Occupied(entry) = self.by_id.entry(id) else { continue };
            let Linked { blob, links: 0 } = entry.get() else { continue };
            if Arc::strong_count(blob) == 1 {
                dead.push(entry.remove().blob);
            } else {
                self.suspects.push(id);
            }
        }
        dead
    }
}
