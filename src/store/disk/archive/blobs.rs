//! Which blobs the packs hold, and how many of the table's records link to each.
//!
//! None of this is stored. Opening counts the links anew, and a blob without any is dead.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::blob::Blob;

#[derive(Default)]
pub(super) struct Blobs {
    by_id: HashMap<u64, Linked>,
    /// The blobs without a link. One that somebody still holds may be linked again.
    unlinked: HashSet<u64>,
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
            self.unlinked.insert(blob.id());
            Linked { blob: blob.clone(), links: 0 }
        });
    }

    /// `None` if there is no such blob.
    pub(super) fn link(&mut self, id: u64) -> Option<()> {
        self.by_id.get_mut(&id)?.links += 1;
        self.unlinked.remove(&id);
        Some(())
    }

    pub(super) fn unlink(&mut self, id: u64) {
        let linked = self.by_id.get_mut(&id).expect("a blob is kept while it has a link");
        linked.links -= 1;
        if linked.links == 0 {
            self.unlinked.insert(id);
        }
    }

    /// Whether some blob may yet die without any change to the records.
    pub(super) fn has_unlinked(&self) -> bool {
        !self.unlinked.is_empty()
    }

    /// Removes the blobs that have no link and no other handle.
    pub(super) fn take_dead(&mut self) -> Vec<Arc<Blob>> {
        let is_dead = |id: &u64| Arc::strong_count(&self.by_id[id].blob) == 1;
        let ids: Vec<u64> = self.unlinked.extract_if(is_dead).collect();
        let dead = ids.iter().filter_map(|id| self.by_id.remove(id)).map(|linked| linked.blob);
        let dead = dead.collect();
        self.unlinked.shrink_to_fit();
        if self.by_id.capacity() > 8 * self.by_id.len() {
            self.by_id.shrink_to(2 * self.by_id.len());
        }
        dead
    }
}
