//! The handle to bytes that a durable namespace keeps apart from its records: one message's body,
//! or the events of one segment.
//!
//! Nobody deletes a blob. It stays on disk while a stored record links to it or anyone holds its
//! handle, so a message can move between entities without its body being read or written again.

use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A blob's bytes as its owner uses them. They are in memory for as long as one of these lives:
/// in a change that is on its way to the disk, in the store's cache, or with a caller.
pub(crate) type Content = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct Blob {
    /// The store sets it when the blob is first written.
    id: AtomicU64,
    /// No other lock is taken while this one is held.
    state: Mutex<BlobState>,
}

// A message holds a blob, and users may rely on a message being unwind safe. No panic can leave a
// blob's state half changed.
impl RefUnwindSafe for Blob {}
impl UnwindSafe for Blob {}

#[derive(Default)]
struct BlobState {
    content: Option<Weak<dyn Any + Send + Sync>>,
    /// In the order of their items.
    extents: Box<[Extent]>,
}

/// Where some of a blob's items lie, side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// The number of the file.
    pub(crate) pack: u32,
    pub(crate) offset: u32,
    pub(crate) len: u32,
    /// How many of the blob's items come before these.
    pub(crate) first_item: u16,
    pub(crate) items: u16,
}

impl Blob {
    pub(crate) fn with_id(id: u64) -> Arc<Blob> {
        Arc::new(Blob { id: AtomicU64::new(id), ..Blob::default() })
    }

    pub(crate) fn id(&self) -> u64 {
        self.id.load(Ordering::Relaxed)
    }

    pub(crate) fn set_id(&self, id: u64) {
        self.id.store(id, Ordering::Relaxed);
    }

    /// `None` while the blob is *cold*: only on disk.
    pub(crate) fn content(&self) -> Option<Content> {
        self.state.lock().content.as_ref()?.upgrade()
    }

    pub(crate) fn is_cold(&self) -> bool {
        self.state.lock().is_cold()
    }

    /// Lets others find the content for as long as anyone holds it.
    pub(crate) fn set_content(&self, content: &Content) {
        self.state.lock().content = Some(Arc::downgrade(content));
    }

    /// Frees the last of a content that nobody holds. A weak pointer keeps its allocation.
    pub(crate) fn forget_lost_content(&self) {
        let mut state = self.state.lock();
        if state.is_cold() {
            state.content = None;
        }
    }

    pub(crate) fn extents(&self) -> Box<[Extent]> {
        self.state.lock().extents.clone()
    }

    /// How many of its items are in packs.
    pub(crate) fn packed_items(&self) -> u16 {
        self.state.lock().extents.last().map_or(0, |last| last.first_item + last.items)
    }

    /// Adds an extent, in place of any that had the same items.
    pub(crate) fn place(&self, extent: Extent) {
        let extents = &mut self.state.lock().extents;
        match extents.binary_search_by_key(&extent.first_item, |known| known.first_item) {
            Ok(index) => extents[index] = extent,
            Err(index) => {
                *extents = [&extents[..index], &[extent], &extents[index..]].concat().into();
            }
        }
    }
}

impl BlobState {
    fn is_cold(&self) -> bool {
        self.content.as_ref().is_none_or(|content| content.strong_count() == 0)
    }
}
