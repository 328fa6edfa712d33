//! The numbers of a subqueue's messages that wait to move to other entities.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::collections::range_set::RangeSet;

#[derive(Default)]
pub(crate) struct Outbox {
    /// No set is empty.
    pub(super) by_target: BTreeMap<Arc<str>, RangeSet>,
    len: usize,
}

impl Outbox {
    /// How many messages wait, for all targets together.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The entities that messages wait for.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Arc<str>> {
        self.by_target.keys()
    }

    /// The number of the next message to move to `target`.
    pub(crate) fn first_for(&self, target: &str) -> Option<u64> {
        self.by_target.get(target)?.first()
    }

    pub(super) fn add(&mut self, target: &Arc<str>, number: u64) {
        self.by_target.entry(target.clone()).or_default().insert(number);
        self.len += 1;
    }

    pub(super) fn remove(&mut self, target: &str, number: u64) {
        let numbers = self.by_target.get_mut(target);
        let numbers = numbers.expect("a message's target does not change while it is outgoing");
        numbers.remove(number);
        if numbers.is_empty() {
            self.by_target.remove(target);
        }
        self.len -= 1;
    }
}
