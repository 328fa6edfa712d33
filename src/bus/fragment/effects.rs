//! What a fragment's operations leave for the shell to do: wake receivers, start forwards, record
//! decisions and save changes.

use std::sync::Arc;

use super::Fragment;
use super::journal::Journal;
use crate::bus::model::address::SubQueueId;
use crate::explain::Decision;
use crate::wait_key::WaitKey;

/// A change that someone outside the fragment may be waiting for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// `count` messages or sessions became available, or a session's holder has news.
    Ready { subqueue: SubQueueId, key: WaitKey, count: usize },
    /// A subqueue now has messages to move to `target`.
    Outgoing { subqueue: SubQueueId, target: Arc<str> },
}

pub(super) struct Effects {
    /// The commonest signal, as a count: what became available to any receiver of the queue itself.
    arrivals: usize,
    signals: Vec<Signal>,
    decisions: Vec<Decision>,
    pub(super) journal: Journal,
}

impl Effects {
    pub(super) fn new(journal: Journal) -> Effects {
        Effects { arrivals: 0, signals: Vec::new(), decisions: Vec::new(), journal }
    }

    /// Asks to wake `count` of the receivers that wait on the subqueue under `key`.
    pub(super) fn signal_ready(&mut self, subqueue: SubQueueId, key: WaitKey, count: usize) {
        if subqueue == SubQueueId::QUEUE && key == WaitKey::Anyone {
            self.arrivals += count;
        } else {
            self.push_ready(subqueue, key, count);
        }
    }

    /// A batch's signals for the same waiters are added up into one.
    fn push_ready(&mut self, subqueue: SubQueueId, key: WaitKey, count: usize) {
        match self.signals.last_mut() {
            Some(Signal::Ready { subqueue: last_subqueue, key: last_key, count: total })
                if *last_subqueue == subqueue && *last_key == key =>
            {
                *total = total.saturating_add(count);
            }
            _ => self.signals.push(Signal::Ready { subqueue, key, count }),
        }
    }

    /// Asks to forward the subqueue's messages for `target`. A batch asks only once.
    pub(super) fn signal_outgoing(&mut self, subqueue: SubQueueId, target: Arc<str>) {
        let signal = Signal::Outgoing { subqueue, target };
        if self.signals.last() != Some(&signal) {
            self.signals.push(signal);
        }
    }

    pub(super) fn record(&mut self, decision: Decision) {
        self.decisions.push(decision);
    }
}

impl Fragment {
    /// How many messages or sessions became available to any receiver of the queue itself.
    pub(crate) fn take_arrivals(&mut self) -> usize {
        std::mem::take(&mut self.context.effects.arrivals)
    }

    /// Whether there is a signal to relay, a decision to record or a record to save. A durable
    /// fragment always says so, because its counters move without a note in the journal.
    pub(crate) fn has_effects(&self) -> bool {
        let effects = &self.context.effects;
        !effects.signals.is_empty() || !effects.decisions.is_empty() || effects.journal.is_on()
    }

    pub(crate) fn drain_signals(&mut self) -> impl Iterator<Item = Signal> {
        self.context.effects.signals.drain(..)
    }

    pub(crate) fn drain_decisions(&mut self) -> impl Iterator<Item = Decision> {
        self.context.effects.decisions.drain(..)
    }
}
