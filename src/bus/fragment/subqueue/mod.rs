//! The messages at one address.
//!
//! A subqueue only keeps its indexes true. When a message changes state is for the queue to say.

pub(super) mod entry;
pub(super) mod indexes;
mod locks;
pub(super) mod sessions;

use std::sync::Arc;

use entry::{Entry, State};
use indexes::Indexes;

use super::context::Context;
use crate::collections::seq_map::SeqMap;
use crate::time::Time;

/// The two halves are apart, so that one lookup of an entry serves for all of its changes.
pub(crate) struct SubQueue {
    pub(crate) entries: SeqMap<Entry>,
    pub(crate) indexes: Indexes,
}

impl SubQueue {
    /// Stores a loose entry and makes it available.
    pub(crate) fn put(&mut self, number: u64, make: impl FnOnce() -> Entry, context: &mut Context) {
        let entry = self.entries.insert_with(number, make);
        self.indexes.charge(number, 0, entry, context);
        self.indexes.enrol(number, entry, context);
        self.indexes.make_available(number, entry, context);
    }

    pub(crate) fn take(&mut self, number: u64, context: &mut Context) -> Option<Entry> {
        self.indexes.forget(number, self.entries.get_mut(number)?, context);
        self.entries.remove(number)
    }

    pub(crate) fn put_scheduled(
        &mut self,
        number: u64,
        mut entry: Entry,
        at: Time,
        context: &mut Context,
    ) {
        self.indexes.charge(number, 0, &entry, context);
        self.indexes.hold_until(number, &mut entry, at, context);
        self.entries.insert(number, entry);
    }

    /// Sends the available messages to a new target, or keeps them for receivers.
    pub(crate) fn redirect(&mut self, target: Option<Arc<str>>, context: &mut Context) {
        if self.indexes.forward_to == target {
            return;
        }
        let available = |entry: &Entry| matches!(entry.state, State::Ready | State::Outgoing);
        let entries = self.entries.iter_from(0).filter(|(_, entry)| available(entry));
        let numbers: Vec<u64> = entries.map(|(number, _)| number).collect();
        self.each(&numbers, context, Indexes::unindex);
        self.indexes.forward_to = target;
        self.each(&numbers, context, |indexes, number, entry, context| {
            entry.is_stranded = false;
            indexes.make_available(number, entry, context);
        });
    }

    fn each(
        &mut self,
        numbers: &[u64],
        context: &mut Context,
        change: fn(&mut Indexes, u64, &mut Entry, &mut Context),
    ) {
        for &number in numbers {
            if let Some(entry) = self.entries.get_mut(number) {
                change(&mut self.indexes, number, entry, context);
            }
        }
    }
}
