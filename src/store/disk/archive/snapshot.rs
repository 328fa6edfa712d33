//! The archive as it was at one checkpoint, for a backup to copy while later ones go on.

use std::sync::Arc;

use super::Archive;
use super::table::Records;
use crate::error::Result;

pub(in crate::store::disk) struct Snapshot {
    pub(in crate::store::disk) records: Records,
    /// Each pack's number, and how long it then was.
    pub(in crate::store::disk) packs: Vec<(u32, u64)>,
    /// No pack is removed while this lives. It comes last, so that it outlives the records.
    _token: Arc<()>,
}

impl Archive {
    pub(in crate::store::disk) fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot {
            records: self.table.records()?,
            packs: self.packs.by_number.iter().map(|(&number, pack)| (number, pack.len)).collect(),
            _token: self.snapshot_token.clone(),
        })
    }

    pub(super) fn has_snapshots(&self) -> bool {
        Arc::strong_count(&self.snapshot_token) > 1
    }
}
