//! The long-term state: records in the *table*, and blobs in *packs*. A *checkpoint* brings it up
//! to date with one generation of the log.
//!
//! Blobs are kept out of the table because opening checks all of the table's file, and because a
//! pack's room goes back to the file system as soon as the pack is removed.

mod blobs;
mod folding;
mod items;
mod packs;
mod reading;
mod reclaiming;
mod records;
mod snapshot;
pub(super) mod table;

use std::ops::Range;
use std::sync::Arc;

use blobs::Blobs;
use folding::{Folded, Growth, Record, RecordChange};
use items::put_item;
use packs::Packs;
pub(super) use reading::PackReader;
pub(super) use reclaiming::Garbage;
use records::{put_link, split_link};
pub(super) use snapshot::Snapshot;
use table::{Edit, Table, damaged};

use super::header::Header;
use super::sizes::Sizes;
use super::volume::Volume;
use crate::blob::Blob;
use crate::error::Result;
use crate::store::{Change, Family, Held, LinkVisitor, RecordKey};

/// A message gains about this much when the broker dead-letters it, or counts a delivery.
const GROWTH_OF_A_RECORD: u64 = 192;
/// The table copies the pages that it changes, even to delete. One in this many may be copied at
/// once.
const COPIED_PART_OF_TABLE: u64 = 8;

pub(super) struct Archive {
    table: Table,
    packs: Packs,
    blobs: Blobs,
    reader: PackReader,
    volume: Arc<Volume>,
    sizes: Sizes,
    /// About how many records the table has, and how many bytes their values have.
    record_count: u64,
    value_bytes: u64,
    /// Each snapshot holds a clone.
    snapshot_token: Arc<()>,
}

impl Archive {
    /// An archive on a table that has no records yet.
    pub(super) fn empty(table: Table, volume: &Arc<Volume>, sizes: Sizes) -> Archive {
        Archive {
            table,
            packs: Packs::new(volume.clone(), sizes.pack),
            blobs: Blobs::default(),
            reader: PackReader::new(volume.clone()),
            volume: volume.clone(),
            sizes,
            record_count: 0,
            value_bytes: 0,
            snapshot_token: Arc::default(),
        }
    }

    /// Finds the blobs and counts their links. It reads none of them.
    pub(super) fn open(table: Table, volume: &Arc<Volume>, sizes: Sizes) -> Result<Archive> {
        let records = table.records()?;
        let mut archive = Archive::empty(table, volume, sizes);
        records.scan(RecordKey::of(Family::Pack).and_anything(), |key, mut value| {
            archive.count(value);
            let restored = archive.packs.restore(&mut &key[1..], &mut value, &mut archive.blobs);
            restored.ok_or_else(|| damaged(key))
        })?;
        records.scan(RecordKey::of_shells(), |key, value| {
            archive.count(value);
            match split_link(value).ok_or_else(|| damaged(key))? {
                (_, Some(id)) => archive.blobs.link(id).ok_or_else(|| damaged(key)),
                (_, None) => Ok(()),
            }
        })?;
        archive.packs.check_files()?;
        Ok(archive)
    }

    /// Removes the packs, and the ends of packs, that a crash left behind.
    pub(super) fn remove_unlisted_packs(&self) -> Result<()> {
        self.packs.remove_unlisted()
    }

    pub(super) fn header(&self) -> Result<Header> {
        Header::read(&self.table.records()?)
    }

    pub(super) fn blob(&self, id: u64) -> Option<Arc<Blob>> {
        self.blobs.get(id).cloned()
    }

    pub(super) fn new_reader(&self) -> PackReader {
        self.reader.sibling()
    }

    /// The room that the table may yet take without any send.
    pub(super) fn most_growth(&self) -> u64 {
        self.record_count * GROWTH_OF_A_RECORD + self.value_bytes / COPIED_PART_OF_TABLE
    }

    fn count(&mut self, value: &[u8]) {
        self.record_count += 1;
        self.value_bytes += value.len() as u64;
    }

    pub(super) fn scan(&self, keys: Range<RecordKey>, visit: &mut LinkVisitor<'_>) -> Result<()> {
        self.table.records()?.scan(keys, |key, stored| {
            let (mut value, link) = split_link(stored).ok_or_else(|| damaged(key))?;
            let blob = link.and_then(|id| self.blobs.get(id));
            let mut key_without_family = &key[1..];
            visit(&mut key_without_family, &mut value, blob).unwrap_or_else(|| Err(damaged(key)))
        })
    }

    /// Stores all of the changes or none. It gives the blobs that can now leave memory.
    pub(super) fn checkpoint(&mut self, changes: Vec<Change>) -> Result<Vec<Held>> {
        let Folded { ranges, records, growths } = Folded::of(changes);
        let mut finished = Vec::new();
        for growth in growths.into_values() {
            self.pack(&growth)?;
            let Growth { blob, content, .. } = growth;
            finished.extend(content.map(|(content, bytes)| Held { blob, content, bytes }));
        }
        let listings = self.packs.sync()?;
        let mut edits = Vec::with_capacity(records.len() + listings.len());
        for RecordChange { key, record, .. } in records {
            let value = record.map(|record| self.link(&key, record)).transpose()?;
            edits.push((key, value));
        }
        // The packs' family is the last, so the edits are still in the order of their keys.
        edits.extend(listings);
        self.write(&ranges, edits)?;
        Ok(finished)
    }

    fn pack(&mut self, growth: &Growth) -> Result<()> {
        let Growth { blob, items, .. } = growth;
        if items.is_empty() {
            return Ok(());
        }
        let first_item = blob.packed_items();
        let extent = self.packs.add(blob.id(), first_item, items.len() as u16, |out| {
            for (position, item) in (first_item..).zip(items) {
                put_item(blob.id(), position, item, out);
            }
        })?;
        blob.place(extent);
        self.blobs.add(blob);
        Ok(())
    }

    /// Counts a record's link, and gives the value to store.
    fn link(&mut self, key: &RecordKey, record: Record) -> Result<Vec<u8>> {
        let Record { mut value, link } = record;
        let id = link.as_deref().map(Blob::id);
        if let Some(id) = id {
            self.blobs.link(id).ok_or_else(|| damaged(key.as_bytes()))?;
        }
        put_link(id, &mut value);
        Ok(value)
    }

    fn write(&mut self, ranges: &[Range<RecordKey>], edits: Vec<Edit>) -> Result<()> {
        for value in edits.iter().filter_map(|(_, value)| value.as_ref()) {
            self.count(value);
        }
        self.table.write(ranges, edits.into_iter(), |removed| {
            self.record_count = self.record_count.saturating_sub(1);
            self.value_bytes = self.value_bytes.saturating_sub(removed.len() as u64);
            if let Some((_, Some(id))) = split_link(removed) {
                self.blobs.unlink(id);
            }
        })
    }

    pub(super) fn close(self) -> Result<()> {
        self.table.close()
    }
}
