//! From format 1 to format 2. The new table is written beside the old one, and takes its place only
//! when it is whole and the namespace has accepted it. So an upgrade that is cut short just starts
//! again, and an opening that is refused changes nothing.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::archive::Archive;
use super::archive::table::{Table, damaged};
use super::header::Header;
use super::log;
use super::sizes::Sizes;
use super::volume::{Volume, names};
use crate::error::{Result, error};
use crate::shield::report;
use crate::store::{Change, RecordKey, WriteBatch};

/// Knows what the shells' records look like in both formats.
pub(crate) trait Upgrader {
    /// Writes what stands for one record of format 1. Records come in the order of their keys, and
    /// `None` means that this one makes no sense.
    fn upgrade(&mut self, key: &[u8], value: &[u8], batch: &mut WriteBatch<'_>) -> Option<()>;
}

/// Leaves a whole draft, with an empty log.
pub(super) fn upgrade(
    old: Table,
    header: &Header,
    volume: &Arc<Volume>,
    sizes: Sizes,
    upgrader: &mut dyn Upgrader,
) -> Result<()> {
    // A very small message gains about as much in format 2 as it took in format 1.
    let megabytes = (2 * old.file_len()?).div_ceil(1 << 20) + 1;
    report!(info, target: "hearthbus", megabytes, "upgrading the directory to format 2");
    remove_leftovers(volume)?;
    let written = write_draft(&old, header, volume, sizes, upgrader);
    let upgraded = written.and(old.close()).and_then(|()| log::create(volume));
    let Err(cause) = upgraded else { return Ok(()) };
    let _ = remove_leftovers(volume);
    if volume.reserve.is_short() {
        return Err(error!(
            Storage,
            "its disk lacks the room to upgrade it from format 1, which takes up to {megabytes} \
             MiB beside what is there. Its data is unchanged; free some room, and open it again"
        ));
    }
    Err(error!(Storage, "cannot upgrade it from format 1: {}", cause.text()))
}

/// Removes a draft, with its log and its packs. The directory must have no table of format 2.
pub(super) fn remove_leftovers(volume: &Volume) -> Result<()> {
    for name in volume.names()? {
        let is_log = names::LOGS.contains(&name.as_str());
        if name == names::DRAFT || is_log || names::pack_number(&name).is_some() {
            volume.remove(&name)?;
        }
    }
    Ok(())
}

fn write_draft(
    old: &Table,
    header: &Header,
    volume: &Arc<Volume>,
    sizes: Sizes,
    upgrader: &mut dyn Upgrader,
) -> Result<()> {
    let mut draft = Archive::empty(Table::create(volume, names::DRAFT)?, volume, sizes);
    // A directory with records has been opened, so no later opening has these serial numbers.
    let serials = AtomicU64::new(0);
    let mut changes = vec![header.for_new_log().change()];
    let mut bytes = 0;
    old.records()?.scan(RecordKey::of_shells(), |key, value| {
        let mut batch = WriteBatch::new(&serials);
        upgrader.upgrade(key, value, &mut batch).ok_or_else(|| damaged(key))?;
        bytes += batch.changes.iter().map(Change::size).sum::<usize>() as u64;
        changes.append(&mut batch.changes);
        if bytes >= sizes.pack {
            draft.checkpoint(std::mem::take(&mut changes))?;
            bytes = 0;
        }
        Ok(())
    })?;
    draft.checkpoint(changes)?;
    draft.close()
}
