//! Keeping a namespace's decisions.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tracing::Level;
use tracing::level_filters::LevelFilter;

use super::Decision;
use super::traps::TrapDetector;
use crate::shield::shielded;

/// Keeps the latest decisions, and passes each to `tracing`.
pub(crate) struct DecisionLog {
    namespace: String,
    /// How many decisions are kept, and how many warnings.
    capacity: usize,
    is_muted: bool,
    history: Mutex<DecisionHistory>,
}

#[derive(Default)]
struct DecisionHistory {
    decisions: VecDeque<Decision>,
    /// Warnings are kept here a second time, so that routine decisions do not push them out.
    warnings: VecDeque<Decision>,
    traps: TrapDetector,
}

impl DecisionLog {
    /// A capacity of zero keeps nothing.
    pub(crate) fn new(namespace: &str, capacity: usize) -> DecisionLog {
        DecisionLog {
            namespace: namespace.to_owned(),
            capacity,
            is_muted: false,
            history: Mutex::default(),
        }
    }

    /// The log of a rehearsal, whose decisions nobody should hear of.
    #[cfg(feature = "topology")]
    pub(crate) fn muted() -> DecisionLog {
        DecisionLog { is_muted: true, ..DecisionLog::new("", 0) }
    }

    /// Whether the log keeps decisions. It looks for traps only if it does.
    pub(crate) fn keeps_decisions(&self) -> bool {
        self.capacity > 0
    }

    /// Whether decisions are worth writing down. This asks the `tracing` subscriber, which is users'
    /// code, so the caller must hold no lock.
    #[inline]
    pub(crate) fn is_wanted(&self) -> bool {
        // Every call asks this, so the global level is tried first: it costs a single load.
        self.keeps_decisions()
            || (LevelFilter::current() >= Level::DEBUG && subscriber_wants_decisions())
    }

    /// Records a decision, and then any warnings that it gives rise to. This runs the `tracing`
    /// subscriber, so the caller must hold no lock.
    pub(crate) fn record(&self, decision: Decision) {
        if self.is_muted {
            return;
        }
        decision.trace(&self.namespace);
        if !self.keeps_decisions() {
            return;
        }
        let mut history = self.history.lock();
        let warnings = history.traps.watch(&decision);
        history.keep(decision, self.capacity);
        drop(history);
        for warning in warnings {
            self.record(warning);
        }
    }

    pub(crate) fn decisions(&self) -> Vec<Decision> {
        self.history.lock().decisions.iter().cloned().collect()
    }

    pub(crate) fn warnings(&self) -> Vec<Decision> {
        self.history.lock().warnings.iter().cloned().collect()
    }

    pub(crate) fn clear(&self) {
        *self.history.lock() = DecisionHistory::default();
    }
}

impl DecisionHistory {
    fn keep(&mut self, decision: Decision, capacity: usize) {
        if decision.kind().is_warning() {
            push_bounded(&mut self.warnings, decision.clone(), capacity);
        }
        push_bounded(&mut self.decisions, decision, capacity);
    }
}

fn push_bounded(latest: &mut VecDeque<Decision>, decision: Decision, capacity: usize) {
    if latest.len() == capacity {
        latest.pop_front();
    }
    latest.push_back(decision);
}

fn subscriber_wants_decisions() -> bool {
    shielded(|| tracing::enabled!(target: "hearthbus", Level::DEBUG)).unwrap_or(false)
}
