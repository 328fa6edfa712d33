//! The directory and its redb file. Nothing else knows of either.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::iter::Peekable;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use redb::{Database, ReadableDatabase, Table, TableDefinition};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Error, Result, ensure, error};
use crate::store::record::{Change, Key, in_key_order};

const RECORDS: TableDefinition<'_, &[u8], &[u8]> = TableDefinition::new("hearthbus");
const DATA: &str = "hearthbus.redb";
/// The data file until it is whole.
const DRAFT: &str = "hearthbus.redb.new";
/// Locked while the namespace is open. It is empty until the data file exists.
const LOCK: &str = "hearthbus.lock";
const CACHE_BYTES: usize = 32 << 20;

pub(crate) struct DataFile {
    database: Database,
    _lock: Option<File>,
}

/// Runs redb, which may panic on a file that was changed under it.
fn guarded<T>(what: &str, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|cause| failure(what, cause)),
        Err(_) => Err(failure(what, "the data is damaged")),
    }
}

fn failure(what: &str, cause: impl Display) -> Error {
    error!(Storage, "cannot {what}: {cause}")
}

/// redb checks its pages only at opening, and gives a damaged one a new checksum when it rewrites it.
fn checksum(key: &[u8], value: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(value, xxh3_64(key)).to_be_bytes()
}

fn sealed(key: &Key, mut value: Vec<u8>, tail: &[u8]) -> Vec<u8> {
    value.reserve_exact(tail.len() + 8);
    value.extend_from_slice(tail);
    value.extend_from_slice(&checksum(&key.0, &value));
    value
}

fn verified<'a>(key: &[u8], stored: &'a [u8]) -> Option<&'a [u8]> {
    let (value, sum) = stored.split_last_chunk()?;
    (checksum(key, value) == *sum).then_some(value)
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
    builder
}

impl DataFile {
    /// A directory that is missing or empty gets a file that holds `first`.
    pub(super) fn open(directory: &Path, first: Change) -> Result<DataFile> {
        let io = |cause: std::io::Error| failure("use it", cause);
        let is_new = !directory.exists();
        fs::create_dir_all(directory).map_err(io)?;
        let data = directory.join(DATA);
        for entry in fs::read_dir(directory).map_err(io)?.filter(|_| !data.exists()) {
            let name = entry.map_err(io)?.file_name();
            ensure!(
                [DATA, DRAFT, LOCK, "lost+found"].iter().any(|own| name == *own),
                Storage,
                "it holds {name:?} and no {DATA}, so it is not a hearthbus directory; choose an \
                 empty one"
            );
        }
        let mut lock = lock(&directory.join(LOCK))?;
        let is_marked = lock.metadata().map_err(io)?.len() > 0;
        if !data.exists() {
            ensure!(
                !is_marked,
                Storage,
                "its {DATA} is missing; restore it, or delete the directory to start afresh"
            );
            let draft = directory.join(DRAFT);
            let _file = File::create(&draft).map_err(io)?;
            // It holds messages, and may hold keys.
            #[cfg(unix)]
            _file
                .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .map_err(io)?;
            drop(_file);
            let database = guarded("create its file", || Ok(builder().create(&draft)?))?;
            let disk = DataFile { database, _lock: None };
            disk.write(vec![first]).and_then(|()| disk.close())?;
            fs::rename(draft, &data).and_then(|()| sync_directory(directory)).map_err(io)?;
            if is_new {
                sync_directory(&directory.join("..")).map_err(io)?;
            }
        }
        let database =
            guarded("open its file, which may be damaged", || Ok(builder().open(&data)?))?;
        if !is_marked {
            lock.write_all(b"hearthbus\n").and_then(|()| lock.sync_all()).map_err(io)?;
        }
        Ok(DataFile { database, _lock: Some(lock) })
    }

    #[cfg(test)]
    pub(crate) fn on_backend(
        backend: impl redb::StorageBackend,
        first: Option<Change>,
    ) -> Result<DataFile> {
        let database = guarded("open its file", || Ok(builder().create_with_backend(backend)?))?;
        let disk = DataFile { database, _lock: None };
        first.map_or(Ok(()), |first| disk.write(vec![first])).map(|()| disk)
    }

    /// Makes all of the changes or none, and returns once they are synced.
    pub(super) fn write(&self, changes: Vec<Change>) -> Result<()> {
        guarded("write to disk", || {
            let transaction = self.database.begin_write()?;
            let mut table = transaction.open_table(RECORDS)?;
            let mut changes = in_key_order(changes).into_iter().peekable();
            while let Some(change) = changes.next() {
                match change {
                    Change::Put(key, head, tail) => {
                        table.insert(&key.0[..], &sealed(&key, head, &tail)[..])?;
                        if changes.peek().is_some_and(|next| key.is_near(next.key())) {
                            fill_gap(&mut table, &key, &mut changes)?;
                        }
                    }
                    Change::Delete(key) => drop(table.remove(&key.0[..])?),
                    Change::DeleteRange(from, to) => {
                        table.retain_in(&from.0[..]..&to.0[..], |_, _| false)?
                    }
                }
            }
            drop(table);
            Ok(transaction.commit()?)
        })
    }

    /// Shows `visit` the records from one key up to another, in order, until it returns false.
    pub(super) fn scan(
        &self,
        from: &Key,
        to: &Key,
        mut visit: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<()> {
        guarded("read from disk", || {
            let table = self.database.begin_read()?.open_table(RECORDS)?;
            for record in table.range_owned(&from.0[..]..&to.0[..])? {
                let (key, value) = record?;
                let Some(value) = verified(key.value(), value.value()) else {
                    return Err(redb::Error::Corrupted(format!(
                        "the record {:02x?} is damaged",
                        key.value()
                    )));
                };
                if !visit(key.value(), value) {
                    break;
                }
            }
            Ok(())
        })
    }

    pub(super) fn close(self) -> Result<()> {
        guarded("close its file", || Ok(self.database.close()?))
    }
}

/// Inserts the records that come between `after` and the next on disk. A cursor builds each page
/// once, where separate inserts would rebuild it for every record.
fn fill_gap(
    table: &mut Table<'_, &[u8], &[u8]>,
    after: &Key,
    changes: &mut Peekable<impl Iterator<Item = Change>>,
) -> Result<(), redb::Error> {
    let mut cursor = table.lower_bound_mut(Bound::Excluded(&after.0[..]))?;
    let end = cursor.peek_next()?.map(|(key, _)| key.value().to_vec());
    let is_in_gap = |key: &Key| end.as_ref().is_none_or(|end| key.0 < *end);
    let fits = |change: &Change| matches!(change, Change::Put(key, ..) if is_in_gap(key));
    while let Some(Change::Put(key, head, tail)) = changes.next_if(fits) {
        cursor.insert_before(&key.0[..], &sealed(&key, head, &tail)[..])?;
    }
    Ok(cursor.close()?)
}

/// A namespace that was just dropped may need a moment to let go.
fn lock(path: &Path) -> Result<File> {
    let file = File::options().append(true).read(true).create(true).open(path);
    let file = file.map_err(|cause| failure("use it", cause))?;
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(cause)) => return Err(failure("lock it", cause)),
        }
    }
    Err(error!(Storage, "another process or namespace has it open; close that one first"))
}

/// Windows cannot open a directory, and keeps its entries safe by itself.
fn sync_directory(path: &Path) -> std::io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
