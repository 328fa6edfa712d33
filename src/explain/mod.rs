//! The decision log, which says what Azure does in silence.

mod decision;

use std::collections::VecDeque;

use parking_lot::Mutex;

pub use decision::{Decision, DecisionKind};

/// Keeps the latest decisions, and passes each to `tracing`.
pub(crate) struct Log {
    namespace: String,
    capacity: usize,
    decisions: Mutex<VecDeque<Decision>>,
}

impl Log {
    /// A capacity of zero keeps nothing.
    pub(crate) fn new(namespace: &str, capacity: usize) -> Log {
        Log { namespace: namespace.to_owned(), capacity, decisions: Mutex::default() }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.capacity > 0
    }

    /// Whether decisions are worth writing down. This asks the subscriber, so hold no lock.
    #[inline]
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_on() || tracing::enabled!(target: "hearthbus", tracing::Level::DEBUG)
    }

    /// Runs the subscriber, so hold no lock.
    pub(crate) fn record(&self, decision: Decision) {
        decision.trace(&self.namespace);
        if self.is_on() {
            let mut decisions = self.decisions.lock();
            if decisions.len() == self.capacity {
                decisions.pop_front();
            }
            decisions.push_back(decision);
        }
    }

    pub(crate) fn decisions(&self) -> Vec<Decision> {
        self.decisions.lock().iter().cloned().collect()
    }

    pub(crate) fn clear(&self) {
        self.decisions.lock().clear();
    }
}
