//! Keeping a namespace's decisions.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::Level;
use tracing::level_filters::LevelFilter;

use super::history::Extent;
use super::resends::ResendDetector;
use super::timeline::Timeline;
use super::traps::{TrapDetector, schedule_long_past};
use super::{Decision, DecisionKind, History};
use crate::error::excerpt;
use crate::shield::shielded;

/// Keeps the latest decisions, and passes each to `tracing`.
pub(crate) struct DecisionLog {
    namespace: String,
    /// How many decisions are kept, how many warnings, and how many entries of histories.
    capacity: usize,
    is_muted: bool,
    has_manual_clock: bool,
    kept: Mutex<KeptDecisions>,
}

#[derive(Default)]
struct KeptDecisions {
    /// All but the routine steps.
    decisions: VecDeque<Arc<Decision>>,
    /// Warnings are kept here a second time, so that other decisions do not push them out.
    warnings: VecDeque<Arc<Decision>>,
    /// The decisions and the calls that failed, for readers that follow the log by a cursor.
    feed: VecDeque<Arc<Decision>>,
    /// How many entries the feed has ever had. It is the cursor of the latest.
    fed_count: u64,
    timeline: Timeline,
    traps: TrapDetector,
    resends: ResendDetector,
}

impl DecisionLog {
    /// A capacity of zero keeps nothing.
    pub(crate) fn new(namespace: &str, capacity: usize, has_manual_clock: bool) -> DecisionLog {
        DecisionLog {
            namespace: namespace.to_owned(),
            capacity,
            is_muted: false,
            has_manual_clock,
            kept: Mutex::default(),
        }
    }

    /// The log of a rehearsal, whose decisions nobody should hear of.
    #[cfg(feature = "topology")]
    pub(crate) fn muted() -> DecisionLog {
        let has_manual_clock = false;
        DecisionLog { is_muted: true, ..DecisionLog::new("", 0, has_manual_clock) }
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

    /// Keeps a decision, and then any warnings that it gives rise to. It adds to `to_trace` those
    /// that `tracing` should hear of.
    ///
    /// This runs no users' code. The caller holds the lock under which the decision was made, so
    /// that the log has the same order as the decisions had.
    pub(crate) fn record(&self, decision: Decision, to_trace: &mut Vec<Arc<Decision>>) {
        if self.is_muted {
            return;
        }
        let decision = Arc::new(decision);
        if !decision.is_routine {
            to_trace.push(decision.clone());
        }
        if !self.keeps_decisions() {
            return;
        }
        let mut kept = self.kept.lock();
        kept.add(&decision, self.capacity);
        let mut warnings = kept.traps.watch(&decision);
        warnings.extend(kept.resends.watch(&decision));
        if self.has_manual_clock {
            warnings.extend(schedule_long_past(&decision));
        }
        for warning in warnings.into_iter().map(Arc::new) {
            kept.add(&warning, self.capacity);
            to_trace.push(warning);
        }
    }

    /// Keeps a routine step that can give rise to no warning, and so needs no call.
    pub(crate) fn record_routine(&self, step: Decision) {
        let mut to_trace = Vec::new();
        self.record(step.routine(), &mut to_trace);
        debug_assert!(to_trace.is_empty(), "a routine step gave rise to {to_trace:?}");
    }

    /// This runs the `tracing` subscriber, so the caller must hold no lock.
    pub(crate) fn trace(&self, decision: &Decision) {
        decision.trace(&self.namespace);
    }

    /// Takes note that the message was just received by a client of an endpoint, under a lock.
    #[cfg(feature = "amqp")]
    pub(crate) fn note_remote_lock(&self, path: &str, message_id: &str) {
        self.kept.lock().resends.note_remote_lock(path, message_id);
    }

    /// The id of the message that had this sequence number at this address, if the log knows it.
    pub(crate) fn id_of(&self, path: &str, sequence_number: u64) -> Option<String> {
        self.kept.lock().timeline.id_of(path, sequence_number as i64).map(str::to_owned)
    }

    pub(crate) fn decisions(&self) -> Vec<Decision> {
        copy_out(&self.kept.lock().decisions)
    }

    /// Up to `max` entries of the feed with their cursors: those after `cursor`, or else the latest.
    #[cfg(feature = "amqp")]
    pub(crate) fn feed(&self, cursor: Option<u64>, max: usize) -> Vec<(u64, Arc<Decision>)> {
        let kept = self.kept.lock();
        let first_cursor = kept.fed_count + 1 - kept.feed.len() as u64;
        let cursor = cursor.unwrap_or(kept.fed_count.saturating_sub(max as u64));
        let entries = (first_cursor..).zip(&kept.feed).skip_while(|(own, _)| *own <= cursor);
        entries.take(max).map(|(own, decision)| (own, decision.clone())).collect()
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn fed_count(&self) -> u64 {
        self.kept.lock().fed_count
    }

    pub(crate) fn warnings(&self) -> Vec<Decision> {
        copy_out(&self.kept.lock().warnings)
    }

    pub(crate) fn history(&self, message_id: &str) -> History {
        // Entries have only the start of a very long id.
        let history = self.kept.lock().timeline.history(excerpt(message_id));
        if self.keeps_decisions() {
            history
        } else {
            History { extent: Extent::Nothing, ..history }
        }
    }

    pub(crate) fn clear(&self) {
        let mut kept = self.kept.lock();
        *kept = KeptDecisions { fed_count: kept.fed_count, ..KeptDecisions::default() };
    }
}

impl KeptDecisions {
    fn add(&mut self, decision: &Arc<Decision>, capacity: usize) {
        self.timeline.add(decision, capacity);
        if !decision.is_routine {
            push_bounded(&mut self.decisions, decision, capacity);
        }
        let is_failure = matches!(decision.kind(), DecisionKind::Refused | DecisionKind::ReplyLost);
        if !decision.is_routine || is_failure {
            push_bounded(&mut self.feed, decision, capacity);
            self.fed_count += 1;
        }
        if decision.kind().is_warning() {
            push_bounded(&mut self.warnings, decision, capacity);
        }
    }
}

fn push_bounded(latest: &mut VecDeque<Arc<Decision>>, decision: &Arc<Decision>, capacity: usize) {
    if latest.len() == capacity {
        latest.pop_front();
    }
    latest.push_back(decision.clone());
}

fn copy_out(decisions: &VecDeque<Arc<Decision>>) -> Vec<Decision> {
    decisions.iter().map(|decision| Decision::clone(decision)).collect()
}

fn subscriber_wants_decisions() -> bool {
    shielded(|| tracing::enabled!(target: "hearthbus", Level::DEBUG)).unwrap_or(false)
}
