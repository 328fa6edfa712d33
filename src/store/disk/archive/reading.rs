//! Reading blobs from their packs.

use std::sync::Arc;

use parking_lot::RwLock;

use super::items::get_items;
use crate::blob::{Blob, Extent};
use crate::error::Result;
use crate::shield::report;
use crate::store::Item;
use crate::store::disk::volume::{Volume, VolumeFile, names};

pub(in crate::store::disk) struct PackReader {
    volume: Arc<Volume>,
    /// It is held for reading from a look at a blob's extents until they have been read. So whoever
    /// has moved extents, and then passes through it, may remove the pack that they were in.
    reads: Arc<RwLock<()>>,
    /// The pack that was read last, which is likely to be read next.
    open: Option<(u32, VolumeFile)>,
}

impl PackReader {
    pub(super) fn new(volume: Arc<Volume>) -> PackReader {
        PackReader { volume, reads: Arc::default(), open: None }
    }

    /// A reader for another thread.
    pub(in crate::store::disk) fn sibling(&self) -> PackReader {
        PackReader { volume: self.volume.clone(), reads: self.reads.clone(), open: None }
    }

    /// A blob's items, of which the damaged are `None`. It fails only if a pack cannot be opened.
    pub(in crate::store::disk) fn read(&mut self, blob: &Blob) -> Result<Vec<Option<Item>>> {
        let mut items = Vec::new();
        let mut damaged_extent = None;
        let reads = self.reads.clone();
        let reading = reads.read();
        for extent in blob.extents() {
            let positions = extent.first_item..extent.first_item + extent.items;
            // Bytes that the disk cannot read count as damaged, since an error would hold up every
            // message behind them. They stay where they are, in case the disk recovers.
            let bytes = self.file(extent.pack)?.read(extent.offset.into(), extent.len as usize);
            let found = get_items(blob.id(), positions, &bytes.unwrap_or_default().into());
            if found.iter().any(Option::is_none) {
                damaged_extent = Some(extent);
            }
            items.extend(found);
        }
        drop(reading);
        if let Some(Extent { pack, offset, len, .. }) = damaged_extent {
            let file = names::pack(pack);
            report!(error, target: "hearthbus", file, offset, len, "stored bytes are damaged");
        }
        Ok(items)
    }

    pub(super) fn read_extent(&mut self, extent: Extent) -> Result<Vec<u8>> {
        self.file(extent.pack)?.read(extent.offset.into(), extent.len as usize)
    }

    fn file(&mut self, pack: u32) -> Result<&VolumeFile> {
        self.open.take_if(|(number, _)| *number != pack);
        let (_, file) = match &mut self.open {
            Some(open) => open,
            none => none.insert((pack, self.volume.open(&names::pack(pack))?)),
        };
        Ok(file)
    }

    /// Closes its file, which would otherwise keep its room after it was removed.
    pub(in crate::store::disk) fn rest(&mut self) {
        self.open = None;
    }

    /// Waits for the reads that began before now.
    pub(super) fn wait_for_siblings(&self) {
        drop(self.reads.write());
    }
}
