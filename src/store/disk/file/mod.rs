//! The redb file that holds a namespace's records. Nothing outside this module knows of redb, or of
//! the directory's layout.

mod checksum;
mod directory;

use std::fmt::Display;
use std::iter::Peekable;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use checksum::{seal, unseal};
use directory::LockedDirectory;
use redb::{Database, ReadableDatabase, Table, TableDefinition};

use crate::error::{Error, Result, error};
use crate::store::change::{Change, RecordKey, in_key_order};

const RECORDS: TableDefinition<'_, &[u8], &[u8]> = TableDefinition::new("hearthbus");
const CACHE_BYTES: usize = 32 << 20;

type RecordTable<'a> = Table<'a, &'static [u8], &'static [u8]>;

pub(crate) struct DataFile {
    database: Database,
    /// This field comes last, so that the lock is released only after the database is dropped. A
    /// draft and a test's file in memory have no lock of their own.
    _directory: Option<LockedDirectory>,
}

impl DataFile {
    /// Opens the file in a directory. One that is missing or empty gets a file that holds `first`.
    pub(super) fn open(directory: &Path, first: Change) -> Result<DataFile> {
        let mut directory = LockedDirectory::open(directory)?;
        let path = directory.data_path();
        if !path.exists() {
            directory.create_data_file(|draft| DataFile::create(draft, first))?;
        }
        let database =
            run_redb("open its file, which may be damaged", || Ok(builder().open(&path)?))?;
        directory.mark()?;
        Ok(DataFile { database, _directory: Some(directory) })
    }

    fn create(path: &Path, first: Change) -> Result<()> {
        let database = run_redb("create its file", || Ok(builder().create(path)?))?;
        let file = DataFile { database, _directory: None };
        file.write(vec![first])?;
        file.close()
    }

    /// Opens a file on a test's own backend, and writes `first` to it.
    #[cfg(test)]
    pub(crate) fn on_backend(
        backend: impl redb::StorageBackend,
        first: Option<Change>,
    ) -> Result<DataFile> {
        let database = run_redb("open its file", || Ok(builder().create_with_backend(backend)?))?;
        let file = DataFile { database, _directory: None };
        if let Some(first) = first {
            file.write(vec![first])?;
        }
        Ok(file)
    }

    /// Makes all of the changes or none, and returns once they are synced.
    pub(super) fn write(&self, changes: Vec<Change>) -> Result<()> {
        run_redb("write to disk", || {
            let transaction = self.database.begin_write()?;
            apply_changes(&mut transaction.open_table(RECORDS)?, changes)?;
            Ok(transaction.commit()?)
        })
    }

    /// Shows `visit` the key and value of each record from `from` up to but not including `to`, in
    /// order, until it returns false.
    pub(super) fn scan(
        &self,
        from: &RecordKey,
        to: &RecordKey,
        mut visit: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<()> {
        run_redb("read from disk", || {
            let table = self.database.begin_read()?.open_table(RECORDS)?;
            for record in table.range_owned(from.as_bytes()..to.as_bytes())? {
                let (key, stored) = record?;
                let key = key.value();
                let Some(value) = unseal(key, stored.value()) else {
                    let text = format!("the record {key:02x?} is damaged");
                    return Err(redb::Error::Corrupted(text));
                };
                if !visit(key, value) {
                    break;
                }
            }
            Ok(())
        })
    }

    pub(super) fn close(self) -> Result<()> {
        run_redb("close its file", || Ok(self.database.close()?))
    }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
    builder
}

/// Runs redb, which may panic on a file that was changed under it. An error says "cannot `action`".
fn run_redb<T>(action: &str, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|cause| failure(action, cause)),
        Err(_panic) => Err(failure(action, "the data is damaged")),
    }
}

fn failure(action: &str, cause: impl Display) -> Error {
    error!(Storage, "cannot {action}: {cause}")
}

fn apply_changes(table: &mut RecordTable<'_>, changes: Vec<Change>) -> Result<(), redb::Error> {
    let mut changes = in_key_order(changes).into_iter().peekable();
    while let Some(change) = changes.next() {
        match change {
            Change::Put { key, head, tail } => {
                let stored = seal(key.as_bytes(), head, &tail);
                table.insert(key.as_bytes(), stored.as_slice())?;
                if changes.peek().is_some_and(|next| key.is_near(next.key())) {
                    fill_gap(table, &key, &mut changes)?;
                }
            }
            Change::Delete(key) => {
                table.remove(key.as_bytes())?;
            }
            Change::DeleteRange(from, to) => {
                table.retain_in(from.as_bytes()..to.as_bytes(), |_, _| false)?;
            }
        }
    }
    Ok(())
}

/// Takes from `changes` the puts that fall between `after` and the next key on disk, and inserts
/// them. A cursor builds each page once, where separate inserts would rebuild it for every record.
fn fill_gap(
    table: &mut RecordTable<'_>,
    after: &RecordKey,
    changes: &mut Peekable<impl Iterator<Item = Change>>,
) -> Result<(), redb::Error> {
    let mut cursor = table.lower_bound_mut(Bound::Excluded(after.as_bytes()))?;
    let next_on_disk = cursor.peek_next()?.map(|(key, _)| key.value().to_vec());
    let is_put_in_gap = |change: &Change| match change {
        Change::Put { key, .. } => next_on_disk.as_deref().is_none_or(|end| key.as_bytes() < end),
        Change::Delete(_) | Change::DeleteRange(..) => false,
    };
    while let Some(Change::Put { key, head, tail }) = changes.next_if(is_put_in_gap) {
        let stored = seal(key.as_bytes(), head, &tail);
        cursor.insert_before(key.as_bytes(), stored.as_slice())?;
    }
    Ok(cursor.close()?)
}
