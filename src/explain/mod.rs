//! The decision log, which says what Azure does in silence.

mod decision;
mod forecast;
mod traps;

use std::collections::VecDeque;

pub use decision::{Decision, DecisionKind};
pub use forecast::{Forecast, Original};
use parking_lot::Mutex;
use tracing::Level;
use tracing::level_filters::LevelFilter;
pub(crate) use traps::Clue;
use traps::Traps;

use crate::shield::shielded;

/// Keeps the latest decisions, and passes each to `tracing`.
pub(crate) struct Log {
    namespace: String,
    capacity: usize,
    is_muted: bool,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    decisions: VecDeque<Decision>,
    /// Again on their own, so that routine decisions do not push them out.
    warnings: VecDeque<Decision>,
    traps: Traps,
}

impl Log {
    /// A capacity of zero keeps nothing.
    pub(crate) fn new(namespace: &str, capacity: usize) -> Log {
        Log { namespace: namespace.to_owned(), capacity, is_muted: false, kept: Mutex::default() }
    }

    /// For a rehearsal, whose decisions nobody should hear of.
    #[cfg(feature = "topology")]
    pub(crate) fn muted() -> Log {
        Log { is_muted: true, ..Log::new("", 0) }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.capacity > 0
    }

    /// Whether decisions are worth writing down. This asks the subscriber, so hold no lock.
    #[inline]
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_on() || (LevelFilter::current() >= Level::DEBUG && subscriber_wants_decisions())
    }

    /// Runs the subscriber, so hold no lock.
    pub(crate) fn record(&self, decision: Decision) {
        if self.is_muted {
            return;
        }
        decision.trace(&self.namespace);
        if !self.is_on() {
            return;
        }
        let keep = |list: &mut VecDeque<Decision>, decision: Decision| {
            if list.len() == self.capacity {
                list.pop_front();
            }
            list.push_back(decision);
        };
        let mut kept = self.kept.lock();
        let warnings = kept.traps.watch(&decision);
        if decision.kind().is_warning() {
            keep(&mut kept.warnings, decision.clone());
        }
        keep(&mut kept.decisions, decision);
        drop(kept);
        warnings.into_iter().for_each(|warning| self.record(warning));
    }

    pub(crate) fn decisions(&self) -> Vec<Decision> {
        self.kept.lock().decisions.iter().cloned().collect()
    }

    pub(crate) fn warnings(&self) -> Vec<Decision> {
        self.kept.lock().warnings.iter().cloned().collect()
    }

    pub(crate) fn clear(&self) {
        *self.kept.lock() = Kept::default();
    }
}

#[cold]
fn subscriber_wants_decisions() -> bool {
    shielded(|| tracing::enabled!(target: "hearthbus", Level::DEBUG)).unwrap_or(false)
}
