//! Copying a live store to a new directory, on the caller's thread.

use std::sync::Arc;

use super::Shared;
use super::archive::table::{Edit, Table};
use super::archive::{Archive, Snapshot};
use super::header::Header;
use super::opening::publish_draft;
use super::upgrade::remove_leftovers;
use super::volume::{Drive, Volume, names};
use crate::error::Result;
use crate::store::{Family, RecordKey};
use crate::wait::Wait;

/// How much is copied at a time. Each part is synced, since the log's syncs would wait behind a
/// larger one on the same disk.
const PART_BYTES: usize = 4 << 20;

impl Shared {
    /// The copy has every write that was submitted before the call, and is as of one commit.
    pub(super) fn back_up_to(&self, drive: Box<dyn Drive>) -> Result<()> {
        self.checkpoint_all().wait()?;
        let snapshot = self.with_archive(|archive| Ok(archive.snapshot()))??;
        let copy = Volume::new(drive);
        // With the mark first, a copy that was cut short can never be opened as an empty namespace.
        copy.mark()?;
        if let Err(cause) = self.write_draft(&snapshot, &copy) {
            // The copy may have filled a disk that others need.
            let _ = remove_leftovers(&copy);
            return Err(cause);
        }
        publish_draft(&copy)
    }

    fn write_draft(&self, snapshot: &Snapshot, copy: &Arc<Volume>) -> Result<()> {
        for &(number, len) in &snapshot.packs {
            self.copy_pack(&names::pack(number), len, copy)?;
        }
        self.copy_table(snapshot, copy)
    }

    fn copy_pack(&self, name: &str, len: u64, copy: &Volume) -> Result<()> {
        let from = self.volume.open(name)?;
        let to = copy.create(name)?;
        for offset in (0..len).step_by(PART_BYTES) {
            let part = from.read(offset, (len - offset).min(PART_BYTES as u64) as usize)?;
            to.write(offset, &part)?;
            to.sync()?;
        }
        Ok(())
    }

    fn copy_table(&self, snapshot: &Snapshot, copy: &Arc<Volume>) -> Result<()> {
        let table = Table::create(copy, names::DRAFT)?;
        let write = |edits: &mut Vec<Edit>| table.write(&[], edits.drain(..), |_| ());
        let mut edits = Vec::new();
        let mut bytes = 0;
        let all_but_header = RecordKey::of_shells().start..RecordKey::of(Family::Pack).end();
        snapshot.records.scan(all_but_header, |key, value| {
            edits.push((RecordKey::from_bytes(key), Some(value.to_vec())));
            bytes += key.len() + value.len();
            if bytes >= PART_BYTES {
                bytes = 0;
                write(&mut edits)?;
            }
            Ok(())
        })?;
        write(&mut edits)?;
        let mut draft = Archive::empty(table, copy, self.sizes);
        draft.checkpoint(vec![Header::read(&snapshot.records)?.for_new_log().change()])?;
        draft.close()
    }
}
