//! From a directory in any state that a crash can leave, to an archive that has all of its log.

use std::collections::HashMap;
use std::sync::Arc;

use super::archive::Archive;
use super::archive::table::Table;
use super::header::Header;
use super::log::{self, LogFile};
use super::upgrade::upgrade;
use super::volume::{Volume, missing, names};
use super::{DiskOptions, Upgrader};
use crate::blob::Blob;
use crate::error::Result;

pub(super) struct Opened {
    pub(super) archive: Archive,
    pub(super) header: Header,
    /// The file of the log to write first, and the other.
    pub(super) next_log: LogFile,
    pub(super) spare_log: LogFile,
    /// The table is the draft of an upgrade, and the old one is still in its place.
    pub(super) is_upgrading: bool,
}

pub(super) fn open(
    volume: &Arc<Volume>,
    options: &DiskOptions,
    upgrader: &mut dyn Upgrader,
) -> Result<Opened> {
    let names = volume.names()?;
    if !names.iter().any(|name| name == names::TABLE) {
        create(volume, options, &names)?;
    }
    if names.iter().any(|name| name == names::RESERVE) {
        // redb writes when it opens a file, and the disk may be full.
        volume.open_reserve()?;
    }
    let mut table = Table::open(volume, names::TABLE)?;
    let mut header = Header::read(&table.records()?)?;
    header.check_name(&options.name)?;
    let is_upgrading = header.needs_upgrade();
    if is_upgrading {
        header.check_clock(&options.clock)?;
        upgrade(table, &header, volume, options.sizes, upgrader)?;
        table = Table::open(volume, names::DRAFT)?;
        header = Header::read(&table.records()?)?;
    }
    volume.open_reserve()?;
    volume.mark()?;
    let opened = replay(Archive::open(table, volume, options.sizes)?, &header, volume)?;
    opened.header.check_clock(&options.clock)?;
    Ok(Opened { is_upgrading, ..opened })
}

/// Makes the files of a directory that has never had data.
fn create(volume: &Arc<Volume>, options: &DiskOptions, present: &[String]) -> Result<()> {
    let has_packs = present.iter().any(|name| names::pack_number(name).is_some());
    if volume.is_marked() || has_packs {
        return Err(missing(names::TABLE));
    }
    let mut draft = Archive::empty(Table::create(volume, names::DRAFT)?, volume, options.sizes);
    draft.checkpoint(vec![Header::new(&options.name).change()])?;
    draft.close()?;
    publish_draft(volume)
}

/// Gives a whole draft an empty log, and makes it the directory's table.
pub(super) fn publish_draft(volume: &Volume) -> Result<()> {
    log::create(volume)?;
    rename_draft(volume)
}

/// Until this one renaming, a crash leaves the directory as it was.
pub(super) fn rename_draft(volume: &Volume) -> Result<()> {
    volume.sync_names()?;
    volume.rename(names::DRAFT, names::TABLE)?;
    volume.sync_names()
}

/// `header` is the table's, from before the frames that it lacks.
fn replay(mut archive: Archive, header: &Header, volume: &Volume) -> Result<Opened> {
    let mut new_blobs: HashMap<u64, Arc<Blob>> = HashMap::new();
    let recovered = log::recover(volume, header, |id| {
        let new_blob = || new_blobs.entry(id).or_insert_with(|| Blob::with_id(id)).clone();
        archive.blob(id).unwrap_or_else(new_blob)
    })?;
    // These handles would keep the bodies of completed messages alive.
    drop(new_blobs);
    // A kill may have come between a renaming and its sync.
    volume.sync_names()?;
    archive.remove_unlisted_packs()?;
    if !recovered.changes.is_empty() {
        archive.checkpoint(recovered.changes)?;
    }
    let header = archive.header()?;
    Ok(Opened {
        archive,
        header,
        next_log: recovered.next,
        spare_log: recovered.spare,
        is_upgrading: false,
    })
}
