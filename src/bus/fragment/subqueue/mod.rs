//! The messages at one address.
//!
//! A lane only keeps its indexes true. When a message changes state is for the mailbox to say.

pub(super) mod entry;
pub(super) mod indexes;
mod locks;
pub(super) mod sessions;

use std::sync::Arc;

use entry::{Entry, State};
use indexes::Indexes;

use super::context::Books;
use crate::collections::seq_map::Ledger;
use crate::time::Time;

/// The two halves are apart, so that one lookup of an entry serves for all of its changes.
pub(crate) struct Lane {
    pub(crate) entries: Ledger<Entry>,
    pub(crate) indexes: Indexes,
}

impl Lane {
    /// Stores a loose entry and makes it available.
    #[inline(always)]
    pub(crate) fn put(&mut self, number: u64, make: impl FnOnce() -> Entry, books: &mut Books) {
        let entry = self.entries.insert_with(number, make);
        self.indexes.charge(number, 0, entry, books);
        self.indexes.enrol(number, entry, books);
        self.indexes.offer(number, entry, books);
    }

    pub(crate) fn take(&mut self, number: u64, books: &mut Books) -> Option<Entry> {
        self.indexes.forget(number, self.entries.get_mut(number)?, books);
        self.entries.remove(number)
    }

    pub(crate) fn put_scheduled(
        &mut self,
        number: u64,
        mut entry: Entry,
        at: Time,
        books: &mut Books,
    ) {
        self.indexes.charge(number, 0, &entry, books);
        self.indexes.hold_until(number, &mut entry, at, books);
        self.entries.insert(number, entry);
    }

    /// Sends the available messages to a new target, or keeps them for receivers.
    pub(crate) fn redirect(&mut self, target: Option<Arc<str>>, books: &mut Books) {
        if self.indexes.forward_to == target {
            return;
        }
        let available = |entry: &Entry| matches!(entry.state, State::Ready | State::Outgoing);
        let entries = self.entries.iter_from(0).filter(|(_, entry)| available(entry));
        let numbers: Vec<u64> = entries.map(|(number, _)| number).collect();
        self.each(&numbers, books, Indexes::loosen);
        self.indexes.forward_to = target;
        self.each(&numbers, books, |indexes, number, entry, books| {
            entry.is_stranded = false;
            indexes.offer(number, entry, books);
        });
    }

    fn each(
        &mut self,
        numbers: &[u64],
        books: &mut Books,
        change: fn(&mut Indexes, u64, &mut Entry, &mut Books),
    ) {
        for &number in numbers {
            if let Some(entry) = self.entries.get_mut(number) {
                change(&mut self.indexes, number, entry, books);
            }
        }
    }
}
