//! The files that hold blobs. A pack is only ever added to, and in the end removed whole.
//!
//! Bytes in a pack count only once the table has a listing of them. So a crash leaves at worst some
//! bytes, or a pack, that nothing lists.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blobs::Blobs;
use super::records::{ListedV2, listing_key, put_link};
use super::table::Edit;
use crate::blob::{Blob, Extent};
use crate::codec::Codec;
use crate::error::{Result, ensure};
use crate::store::disk::volume::{Volume, VolumeFile, names};

/// A listing of this many extents fits one of the table's pages.
const LISTING_EXTENTS: usize = 240;
/// Extents are gathered, and written once they make up this much.
const BUFFER_BYTES: usize = 256 << 10;

pub(super) struct Packs {
    volume: Arc<Volume>,
    /// A pack takes no more extents once it is this long.
    full_len: u64,
    pub(super) by_number: BTreeMap<u32, Pack>,
    /// No number is used twice in one opening, so a reader's open file is never the wrong one.
    last_number: u32,
    /// The newest pack, while it takes more.
    open: Option<OpenPack>,
    /// The listings of what was added since the last sync, by their packs and offsets.
    listings: BTreeMap<(u32, u32), Vec<ListedV2>>,
}

#[derive(Default)]
pub(super) struct Pack {
    pub(super) len: u64,
    /// The bytes that belong to blobs which are not known to be dead.
    pub(super) live: u64,
    /// The id of each extent's blob.
    pub(super) blobs: Vec<u64>,
    /// An attempt to empty it has failed, so it stays until it is all garbage or is opened again.
    pub(super) is_unreadable: bool,
}

struct OpenPack {
    file: VolumeFile,
    /// The bytes that follow those which have been written.
    buffer: Vec<u8>,
    written: u64,
    is_name_synced: bool,
}

impl Packs {
    pub(super) fn new(volume: Arc<Volume>, full_len: u64) -> Packs {
        Packs {
            volume,
            full_len,
            by_number: BTreeMap::new(),
            last_number: 0,
            open: None,
            listings: BTreeMap::new(),
        }
    }

    /// Takes in a listing from the table. `key` is without its family. `None` means that the
    /// listing makes no sense.
    pub(super) fn restore(
        &mut self,
        key: &mut &[u8],
        value: &mut &[u8],
        blobs: &mut Blobs,
    ) -> Option<()> {
        let (number, mut offset) = <(u32, u32)>::get(key)?;
        self.last_number = self.last_number.max(number);
        let pack = self.by_number.entry(number).or_default();
        for listed in Vec::<ListedV2>::get(value)? {
            let blob = blobs.get(listed.blob).cloned();
            let blob = blob.unwrap_or_else(|| Blob::with_id(listed.blob));
            blob.place(listed.at(number, offset));
            blobs.add(&blob);
            pack.add(&listed);
            offset = offset.checked_add(listed.len)?;
        }
        Some(())
    }

    /// Checks that each listed pack is there, without reading it.
    pub(super) fn check_files(&self) -> Result<()> {
        for (&number, pack) in &self.by_number {
            let name = names::pack(number);
            let len = self.volume.open(&name)?.len()?;
            ensure!(
                len >= pack.len,
                Storage,
                "its {name} is damaged: it has {len} of {} bytes. Restore it, or pad it with zeros \
                 to give up the bodies and events that were there",
                pack.len
            );
        }
        Ok(())
    }

    /// Removes the packs, and the ends of packs, that nothing lists.
    pub(super) fn remove_unlisted(&self) -> Result<()> {
        for name in self.volume.names()? {
            let Some(number) = names::pack_number(&name) else { continue };
            let Some(pack) = self.by_number.get(&number) else {
                self.volume.remove(&name)?;
                continue;
            };
            let file = self.volume.open(&name)?;
            if file.len()? > pack.len {
                file.set_len(pack.len)?;
            }
        }
        Ok(())
    }

    /// Adds an extent of `items` items, whose bytes `fill` appends. It can be read after `sync`.
    pub(super) fn add(
        &mut self,
        blob: u64,
        first_item: u16,
        items: u16,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Result<Extent> {
        let open = self.open_with_room()?;
        let offset = open.len();
        fill(&mut open.buffer);
        let len = (open.len() - offset) as u32;
        if open.buffer.len() >= BUFFER_BYTES {
            open.flush()?;
        }
        let extent =
            Extent { pack: self.last_number, offset: offset as u32, len, first_item, items };
        self.list(blob, extent);
        Ok(extent)
    }

    fn open_with_room(&mut self) -> Result<&mut OpenPack> {
        if let Some(mut full) = self.open.take_if(|open| open.len() >= self.full_len) {
            full.sync(&self.volume)?;
        }
        Ok(match &mut self.open {
            Some(open) => open,
            none => {
                self.last_number += 1;
                let file = self.volume.create(&names::pack(self.last_number))?;
                none.insert(OpenPack {
                    file,
                    buffer: Vec::new(),
                    written: 0,
                    is_name_synced: false,
                })
            }
        })
    }

    fn list(&mut self, blob: u64, extent: Extent) {
        let listed = ListedV2::new(blob, extent);
        self.by_number.entry(extent.pack).or_default().add(&listed);
        match self.listings.last_entry() {
            Some(mut last) if last.key().0 == extent.pack && last.get().len() < LISTING_EXTENTS => {
                last.get_mut().push(listed);
            }
            _ => {
                self.listings.insert((extent.pack, extent.offset), vec![listed]);
            }
        }
    }

    /// Syncs what was added, and gives the records that list it, in the order of their keys.
    pub(super) fn sync(&mut self) -> Result<Vec<Edit>> {
        if let Some(open) = &mut self.open
            && !self.listings.is_empty()
        {
            open.sync(&self.volume)?;
        }
        let edit_of = |((pack, offset), listing): ((u32, u32), Vec<ListedV2>)| {
            let mut value = Vec::new();
            listing.put(&mut value);
            put_link(None, &mut value);
            (listing_key(pack, offset), Some(value))
        };
        Ok(std::mem::take(&mut self.listings).into_iter().map(edit_of).collect())
    }

    /// Counts a dead blob's bytes as garbage.
    pub(super) fn release(&mut self, blob: &Blob) {
        for extent in blob.extents() {
            let pack = self.by_number.get_mut(&extent.pack).expect("a pack with a blob is kept");
            pack.live -= u64::from(extent.len);
        }
    }

    /// Takes a pack out of use. Call it only after a sync.
    pub(super) fn retire(&mut self, number: u32) {
        if number == self.last_number {
            self.open = None;
        }
        self.by_number.remove(&number);
    }
}

impl Pack {
    fn add(&mut self, listed: &ListedV2) {
        self.len += u64::from(listed.len);
        self.live += u64::from(listed.len);
        self.blobs.push(listed.blob);
    }

    pub(super) fn garbage(&self) -> u64 {
        self.len - self.live
    }
}

impl OpenPack {
    fn len(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write(self.written, &self.buffer)?;
        self.written = self.len();
        self.buffer.clear();
        self.buffer.shrink_to(2 * BUFFER_BYTES);
        Ok(())
    }

    fn sync(&mut self, volume: &Volume) -> Result<()> {
        self.flush()?;
        self.file.sync()?;
        if !self.is_name_synced {
            volume.sync_names()?;
            self.is_name_synced = true;
        }
        Ok(())
    }
}
