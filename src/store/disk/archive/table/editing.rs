//! Making a checkpoint's edits inside one of redb's transactions.

use std::iter::Peekable;
use std::ops::{Bound, Range};

use super::checksum::{seal, unseal};
use crate::store::RecordKey;

type RecordTable<'a> = redb::Table<'a, &'static [u8], &'static [u8]>;

/// A key, with its new value or `None` to delete it.
pub(crate) type Edit = (RecordKey, Option<Vec<u8>>);

pub(super) struct Editor<'a, F> {
    pub(super) table: RecordTable<'a>,
    /// Is shown each value that is deleted or replaced.
    pub(super) on_removed: F,
}

impl<F: FnMut(&[u8])> Editor<'_, F> {
    pub(super) fn delete_range(&mut self, range: &Range<RecordKey>) -> Result<(), redb::Error> {
        let keeps = |key: &[u8], stored: &[u8]| {
            report(&mut self.on_removed, key, stored);
            false
        };
        Ok(self.table.retain_in(range.start.as_bytes()..range.end.as_bytes(), keeps)?)
    }

    /// The edits must be in the order of their keys.
    pub(super) fn edit(&mut self, edits: impl Iterator<Item = Edit>) -> Result<(), redb::Error> {
        let mut edits = edits.peekable();
        while let Some((key, value)) = edits.next() {
            let old = match value {
                Some(value) => self.table.insert(key.as_bytes(), &*seal(key.as_bytes(), value))?,
                None => self.table.remove(key.as_bytes())?,
            };
            if let Some(old) = &old {
                report(&mut self.on_removed, key.as_bytes(), old.value());
            }
            drop(old);
            if edits.peek().is_some_and(|(next, _)| key.is_near(next)) {
                self.edit_run(&key, &mut edits)?;
            }
        }
        Ok(())
    }

    /// Makes the edits that follow `after`, up to the first record on disk that is not deleted. A
    /// cursor builds each page once, where separate edits would rebuild it for every record.
    fn edit_run(
        &mut self,
        after: &RecordKey,
        edits: &mut Peekable<impl Iterator<Item = Edit>>,
    ) -> Result<(), redb::Error> {
        let mut cursor = self.table.lower_bound_mut(Bound::Excluded(after.as_bytes()))?;
        loop {
            let on_disk = cursor.peek_next()?.map(|(key, _)| RecordKey::from_bytes(key.value()));
            let is_in_gap = |(key, _): &Edit| on_disk.as_ref().is_none_or(|end| key < end);
            while let Some((key, value)) = edits.next_if(is_in_gap) {
                // A deletion in the gap is of a record that never reached the table.
                if let Some(value) = value {
                    cursor.insert_before(key.as_bytes(), &*seal(key.as_bytes(), value))?;
                }
            }
            let deletes_it = |(key, value): &Edit| value.is_none() && Some(key) == on_disk.as_ref();
            if edits.next_if(deletes_it).is_none() {
                return Ok(cursor.close()?);
            }
            if let Some((key, stored)) = cursor.remove_next()? {
                report(&mut self.on_removed, key.value(), stored.value());
            }
        }
    }
}

/// A record that is damaged is not shown. It is on its way out, so it need not stop the store.
fn report(on_removed: &mut impl FnMut(&[u8]), key: &[u8], stored: &[u8]) {
    if let Some(value) = unseal(key, stored) {
        on_removed(value);
    }
}
