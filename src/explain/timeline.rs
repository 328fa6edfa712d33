//! The latest entries about all messages, routine or not, from which histories are drawn.
//!
//! Every kind of entry shares the one queue. So a history may lack its start, but has no holes.

use std::collections::VecDeque;
use std::sync::Arc;

use super::history::Extent;
use super::{Decision, DecisionKind, History};

#[derive(Default)]
pub(super) struct Timeline {
    entries: VecDeque<Arc<Decision>>,
    has_forgotten: bool,
}

impl Timeline {
    pub(super) fn add(&mut self, entry: &Arc<Decision>, capacity: usize) {
        // No history could show it.
        if entry.message_id().is_none() {
            return;
        }
        self.entries.insert(self.place_of(entry), entry.clone());
        if self.entries.len() > capacity {
            self.entries.pop_front();
            self.has_forgotten = true;
        }
    }

    /// A source learns that a message was forwarded only once the target has stored it. The entry
    /// goes before that arrival, so that a history follows the message's way.
    fn place_of(&self, entry: &Decision) -> usize {
        let end = self.entries.len();
        if entry.kind() != DecisionKind::Forwarded {
            return end;
        }
        let is_arrival = |earlier: &Arc<Decision>| {
            matches!(earlier.kind(), DecisionKind::Routed | DecisionKind::DroppedDuplicate)
                && earlier.message_id() == entry.message_id()
        };
        self.entries.iter().rposition(is_arrival).unwrap_or(end)
    }

    /// The id of the message that had this sequence number at this address.
    pub(super) fn id_of(&self, path: &str, sequence_number: i64) -> Option<&str> {
        let is_about_it = |entry: &&Arc<Decision>| {
            entry.sequence_number() == Some(sequence_number) && entry.entity() == path
        };
        self.entries.iter().rfind(is_about_it)?.message_id()
    }

    pub(super) fn history(&self, message_id: String) -> History {
        let about_it = self.entries.iter().filter(|entry| entry.message_id() == Some(&message_id));
        let entries = about_it.map(|entry| Decision::clone(entry)).collect();
        let extent = if self.has_forgotten { Extent::Latest } else { Extent::Everything };
        History { message_id, entries, extent }
    }
}
