//! The redb file that holds a namespace's records. Nothing outside this module knows of redb.

mod backend;
mod checksum;
mod editing;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use checksum::unseal;
pub(crate) use editing::Edit;
use editing::Editor;
use redb::{CompactionMode, Database, ReadTransaction, ReadableDatabase, TableDefinition};

use crate::error::{Error, Result, ensure, error};
use crate::store::RecordKey;
use crate::store::disk::failure;
use crate::store::disk::volume::{Volume, VolumeFile};

const RECORDS: TableDefinition<'_, &[u8], &[u8]> = TableDefinition::new("hearthbus");
/// After the opening only checkpoints use the table, and they work along its keys.
const CACHE_BYTES: usize = 8 << 20;

pub(in crate::store::disk) struct Table {
    database: Database,
    /// A second handle to the database's file, by which it is measured.
    file: VolumeFile,
}

/// The records as they were at one moment.
pub(in crate::store::disk) struct Records(ReadTransaction);

impl Table {
    pub(in crate::store::disk) fn create(volume: &Volume, name: &str) -> Result<Table> {
        volume.create(name)?;
        Table::on(volume, name, "create its file")
    }

    /// It checks every page.
    pub(in crate::store::disk) fn open(volume: &Volume, name: &str) -> Result<Table> {
        // redb would take an empty file for a new one.
        ensure!(volume.open(name)?.len()? > 0, Storage, "its {name} is damaged: it is empty");
        Table::on(volume, name, "open its file, which may be damaged")
    }

    fn on(volume: &Volume, name: &str, action: &str) -> Result<Table> {
        let backend = volume.open(name)?;
        let mut builder = Database::builder();
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
        let database = run_redb(action, || Ok(builder.create_with_backend(backend)?))?;
        Ok(Table { database, file: volume.open(name)? })
    }

    pub(in crate::store::disk) fn file_len(&self) -> Result<u64> {
        self.file.len()
    }

    pub(in crate::store::disk) fn records(&self) -> Result<Records> {
        run_redb("read from disk", || Ok(Records(self.database.begin_read()?)))
    }

    /// Deletes the ranges and then makes the edits, which are in the order of their keys. It does all
    /// of that or none, and syncs. `on_removed` is shown each value that it deletes or replaces.
    pub(in crate::store::disk) fn write(
        &self,
        ranges: &[Range<RecordKey>],
        edits: impl Iterator<Item = Edit>,
        on_removed: impl FnMut(&[u8]),
    ) -> Result<()> {
        run_redb("write to disk", || {
            let transaction = self.database.begin_write()?;
            let mut editor = Editor { table: transaction.open_table(RECORDS)?, on_removed };
            ranges.iter().try_for_each(|range| editor.delete_range(range))?;
            editor.edit(edits)?;
            drop(editor);
            Ok(transaction.commit()?)
        })
    }

    /// Gives the free pages back to the file system. No [`Records`] may be alive.
    pub(super) fn compact(&mut self) -> Result<()> {
        run_redb("shrink its file", || Ok(self.database.compact(CompactionMode::Maximum)?))?;
        Ok(())
    }

    pub(in crate::store::disk) fn close(self) -> Result<()> {
        run_redb("close its file", || Ok(self.database.close()?))
    }
}

impl Records {
    /// Shows `visit` the key and value of each record in the range, in order, until it fails.
    pub(in crate::store::disk) fn scan(
        &self,
        range: Range<RecordKey>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        run_redb("read from disk", || {
            let table = self.0.open_table(RECORDS)?;
            for record in table.range_owned(range.start.as_bytes()..range.end.as_bytes())? {
                let (key, stored) = record?;
                let key = key.value();
                let value = unseal(key, stored.value()).ok_or_else(|| damaged(key));
                if let Err(error) = value.and_then(|value| visit(key, value)) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }
}

pub(in crate::store::disk) fn damaged(key: &[u8]) -> Error {
    error!(Storage, "the record {key:02x?} is damaged")
}

/// Runs redb, which may panic on a file that was changed under it. An error says "cannot `action`".
fn run_redb<T>(action: &str, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|cause| failure(action, cause)),
        Err(_panic) => Err(failure(action, "the data is damaged")),
    }
}
