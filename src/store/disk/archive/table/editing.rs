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
            let is_put = value.is_some();
            let old = match value {
                Some(value) => self.table.insert(key.as_bytes(), &*seal(key.as_bytes(), value))?,
                None => self.table.remove(key.as_bytes())?,
            };
            let was_there = old.is_some();
            if let Some(old) = &old {
                report(&mut self.on_removed, key.as_bytes(), old.value());
            }
            drop(old);
            let may_be_in_gap = is_put || !was_there;
            if may_be_in_gap && edits.peek().is_some_and(|(next, _)| key.is_near(next)) {
                self.fill_gap(&key, &mut edits)?;
            }
        }
        Ok(())
    }

    /// Takes the edits that fall between `after` and the next key on disk, and makes them. A cursor
    /// builds each page once, where separate inserts would rebuild it for every record. A deletion
    /// there is of a record that never reached the table.
    fn fill_gap(
        &mut self,
        after: &RecordKey,
        edits: &mut Peekable<impl Iterator<Item = Edit>>,
    ) -> Result<(), redb::Error> {
        let mut cursor = self.table.lower_bound_mut(Bound::Excluded(after.as_bytes()))?;
        let next_on_disk = cursor.peek_next()?.map(|(key, _)| RecordKey::from_bytes(key.value()));
        let is_in_gap = |(key, _): &Edit| next_on_disk.as_ref().is_none_or(|end| key < end);
        while let Some((key, value)) = edits.next_if(is_in_gap) {
            if let Some(value) = value {
                cursor.insert_before(key.as_bytes(), &*seal(key.as_bytes(), value))?;
            }
        }
        Ok(cursor.close()?)
    }
}

/// A record that is damaged is not shown. It is on its way out, so it need not stop the store.
fn report(on_removed: &mut impl FnMut(&[u8]), key: &[u8], stored: &[u8]) {
    if let Some(value) = unseal(key, stored) {
        on_removed(value);
    }
}
