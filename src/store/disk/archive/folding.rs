//! What a generation of changes comes to. A message that was sent and completed within one leaves
//! nothing to store.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::blob::{Blob, Content};
use crate::store::{Change, Item, RecordKey};

#[derive(Default)]
pub(super) struct Folded {
    /// They are deleted before any record is edited.
    pub(super) ranges: Vec<Range<RecordKey>>,
    /// The last change to each key. `None` deletes it.
    pub(super) records: BTreeMap<RecordKey, Option<Record>>,
    /// By the blobs' ids, which is about the order in which they will be read.
    pub(super) growths: BTreeMap<u64, Growth>,
}

pub(super) struct Record {
    pub(super) value: Vec<u8>,
    pub(super) link: Option<Arc<Blob>>,
}

/// What was added to one blob.
pub(super) struct Growth {
    pub(super) blob: Arc<Blob>,
    pub(super) items: Vec<Item>,
    /// The content and its size, if the blob is finished.
    pub(super) content: Option<(Content, usize)>,
}

impl Folded {
    pub(super) fn of(changes: Vec<Change>) -> Folded {
        let mut folded = Folded::default();
        changes.into_iter().for_each(|change| folded.add(change));
        // If this is the last handle, no record links to the blob and none ever can.
        folded.growths.retain(|_, growth| Arc::strong_count(&growth.blob) > 1);
        folded
    }

    fn add(&mut self, change: Change) {
        match change {
            Change::Put { key, value, link } => {
                self.records.insert(key, Some(Record { value, link }));
            }
            Change::Delete(key) => {
                self.records.insert(key, None);
            }
            Change::DeleteRange(from, to) => {
                let covered = self.records.range(&from..&to).map(|(key, _)| key.clone());
                for key in covered.collect::<Vec<_>>() {
                    self.records.remove(&key);
                }
                self.ranges.push(from..to);
            }
            Change::Append(blob, item) => self.growth_of(blob).items.push(item),
            Change::Hold(held) => {
                self.growth_of(held.blob).content = Some((held.content, held.bytes));
            }
        }
    }

    fn growth_of(&mut self, blob: Arc<Blob>) -> &mut Growth {
        self.growths.entry(blob.id()).or_insert_with(|| {
            // Most blobs are bodies, which have one item.
            Growth { blob, items: Vec::with_capacity(1), content: None }
        })
    }
}
