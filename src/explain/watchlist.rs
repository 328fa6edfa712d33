//! What the detectors of traps remember, within a bound.

use std::collections::{HashMap, VecDeque};

/// How many fingerprints one list watches at once. The oldest make way.
const MAX_WATCHED: usize = 100_000;

/// A note for each of the latest fingerprints.
pub(super) struct Watchlist<Note> {
    notes: HashMap<u64, Note>,
    /// The fingerprints in `notes`, in the order in which they were first seen.
    arrivals: VecDeque<u64>,
}

impl<Note> Default for Watchlist<Note> {
    fn default() -> Self {
        Watchlist { notes: HashMap::new(), arrivals: VecDeque::new() }
    }
}

impl<Note> Watchlist<Note> {
    /// Returns the fingerprint's earlier note.
    pub(super) fn replace(&mut self, fingerprint: u64, note: Note) -> Option<Note> {
        let earlier = self.notes.insert(fingerprint, note);
        if earlier.is_none() {
            self.arrivals.push_back(fingerprint);
        }
        if self.arrivals.len() > MAX_WATCHED {
            let oldest = self.arrivals.pop_front().expect("the queue is over its limit");
            self.notes.remove(&oldest);
        }
        earlier
    }

    pub(super) fn get_mut(&mut self, fingerprint: u64) -> Option<&mut Note> {
        self.notes.get_mut(&fingerprint)
    }
}
