//! What all the subqueues of a fragment share, and what they report to the shell.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::journal::Journal;
use crate::bus::model::address::SubQueueId;
use crate::call::WaitKey;
use crate::explain::{Decision, DecisionKind};
use crate::message::Message;
use crate::random::Random;
use crate::time::Time;

/// A change that someone outside the fragment may be waiting for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// `count` messages or sessions became available, or a session's holder has news.
    Ready { subqueue: SubQueueId, key: WaitKey, count: usize },
    /// A subqueue now has messages to move to `target`.
    Outgoing { subqueue: SubQueueId, target: Arc<str> },
}

pub(crate) struct Context {
    /// The instant of the operation, or of the deadline that is being played.
    pub(crate) now: Time,
    /// This fragment's index and the number of fragments, if the entity is partitioned.
    pub(crate) place: Option<(usize, usize)>,
    /// The charge of every stored message and session state.
    pub(crate) bytes: u64,
    pub(crate) random: Random,
    /// For each subqueue with deadlines, an instant no later than its first.
    pub(crate) deadlines: BTreeSet<(Time, SubQueueId)>,
    /// No later than the first instant of the deadlines, or the duplicate index's next trim.
    pub(crate) due: Time,
    pub(crate) session_locks: u64,
    pub(crate) is_recording: bool,
    /// The commonest signal, as a count: what became available to any receiver of the queue.
    pub(crate) arrivals: usize,
    pub(crate) signals: Vec<Signal>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) journal: Journal,
}

impl Context {
    pub(crate) fn new(place: Option<(usize, usize)>, seed: u64, is_durable: bool) -> Context {
        Context {
            now: Time(0),
            place,
            bytes: 0,
            random: Random::new(seed),
            deadlines: BTreeSet::new(),
            due: Time::NEVER,
            session_locks: 0,
            is_recording: false,
            arrivals: 0,
            signals: Vec::new(),
            decisions: Vec::new(),
            journal: Journal::new(is_durable),
        }
    }

    pub(crate) fn index(&self) -> Option<usize> {
        self.place.map(|(index, _)| index)
    }

    /// A number for a new session lock, which no other fragment of the entity gives out.
    pub(crate) fn next_session_lock(&mut self) -> u64 {
        self.session_locks += 1;
        (self.index().unwrap_or(0) as u64) << 48 | self.session_locks
    }

    pub(crate) fn signal_ready(&mut self, subqueue: SubQueueId, key: WaitKey, count: usize) {
        if subqueue == SubQueueId::QUEUE && key == WaitKey::Anyone {
            self.arrivals += count;
        } else {
            self.signal_elsewhere(subqueue, key, count);
        }
    }

    #[inline(never)]
    fn signal_elsewhere(&mut self, subqueue: SubQueueId, key: WaitKey, count: usize) {
        if let Some(Signal::Ready { subqueue: last, key: same, count: sum }) =
            self.signals.last_mut()
            && (*last, *same) == (subqueue, key)
        {
            *sum = sum.saturating_add(count);
        } else {
            self.signals.push(Signal::Ready { subqueue, key, count });
        }
    }

    /// Records a decision about a message, if anyone is listening.
    pub(crate) fn note(
        &mut self,
        kind: DecisionKind,
        (path, number): (&str, Option<u64>),
        message: &Message,
        detail: impl FnOnce() -> String,
    ) {
        if self.is_recording {
            let decision = Decision::new(kind, self.now, path, detail());
            self.decisions.push(decision.about(message).at(self.index(), number));
        }
    }
}
