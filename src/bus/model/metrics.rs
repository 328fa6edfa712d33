//! What an entity holds now, and what has happened to its messages so far.

use std::fmt;
use std::time::Duration;

use super::counts::Counts;
use crate::time::Time;

/// How often each thing has happened to the messages of a subqueue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub(crate) accepted: u64,
    pub(crate) duplicates_dropped: u64,
    pub(crate) delivered: u64,
    pub(crate) completed: u64,
    pub(crate) abandoned: u64,
    pub(crate) dead_lettered: u64,
    pub(crate) expired: u64,
    pub(crate) locks_lost: u64,
}

impl Totals {
    fn plus(self, other: Totals) -> Totals {
        Totals {
            accepted: self.accepted + other.accepted,
            duplicates_dropped: self.duplicates_dropped + other.duplicates_dropped,
            delivered: self.delivered + other.delivered,
            completed: self.completed + other.completed,
            abandoned: self.abandoned + other.abandoned,
            dead_lettered: self.dead_lettered + other.dead_lettered,
            expired: self.expired + other.expired,
            locks_lost: self.locks_lost + other.locks_lost,
        }
    }
}

/// The numbers of one or more fragments. They stay the same while only time passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Measurement {
    pub(crate) counts: Counts,
    pub(crate) locked: usize,
    pub(crate) deferred: usize,
    /// When the oldest active message was enqueued.
    pub(crate) oldest_enqueued: Option<Time>,
    pub(crate) totals: Totals,
}

impl Measurement {
    fn plus(self, other: Measurement) -> Measurement {
        Measurement {
            counts: self.counts.plus(other.counts),
            locked: self.locked + other.locked,
            deferred: self.deferred + other.deferred,
            oldest_enqueued: self.oldest_enqueued.into_iter().chain(other.oldest_enqueued).min(),
            totals: self.totals.plus(other.totals),
        }
    }
}

/// The numbers of a queue, topic or subscription, from
/// [`Namespace::metrics`](crate::Namespace::metrics).
///
/// The running totals start at zero when the namespace is opened or cleared, and only rise.
/// Receiving and settling dead letters adds to none of them. A topic has only what it accepted and
/// dropped, and the rest is its subscriptions'.
#[derive(Clone)]
pub struct Metrics {
    measurement: Measurement,
    taken_at: Time,
    partitions: Vec<Metrics>,
}

impl Metrics {
    /// Sums up one measurement for each fragment.
    pub(crate) fn new(fragments: Vec<Measurement>, taken_at: Time) -> Metrics {
        let sum = fragments.iter().copied().fold(Measurement::default(), Measurement::plus);
        let of_fragment = |measurement| Metrics { measurement, taken_at, partitions: Vec::new() };
        let partitions = fragments.into_iter().map(of_fragment).collect();
        Metrics { measurement: sum, taken_at, partitions }
    }

    /// How many messages it holds.
    pub fn counts(&self) -> Counts {
        self.measurement.counts
    }

    /// The active messages that a receiver holds.
    pub fn locked(&self) -> usize {
        self.measurement.locked
    }

    /// The active messages that were set aside, and that no receiver holds.
    pub fn deferred(&self) -> usize {
        self.measurement.deferred
    }

    /// How long ago the oldest active message was enqueued, be it waiting, locked or deferred.
    pub fn oldest_message_age(&self) -> Option<Duration> {
        self.measurement.oldest_enqueued.map(|enqueued| self.taken_at.since(enqueued))
    }

    /// The total of messages that were sent, scheduled, forwarded or resubmitted to it, less
    /// duplicates. A subscription counts the copies that its topic gave it.
    pub fn accepted(&self) -> u64 {
        self.measurement.totals.accepted
    }

    /// The total of messages that were dropped as duplicates. A topic drops them before any
    /// subscription sees them.
    pub fn duplicates_dropped(&self) -> u64 {
        self.measurement.totals.duplicates_dropped
    }

    /// The total of deliveries in either mode. A message counts each time that it is handed out.
    pub fn delivered(&self) -> u64 {
        self.measurement.totals.delivered
    }

    /// The total of messages that a receiver completed.
    pub fn completed(&self) -> u64 {
        self.measurement.totals.completed
    }

    /// The total of deliveries that a receiver abandoned.
    pub fn abandoned(&self) -> u64 {
        self.measurement.totals.abandoned
    }

    /// The total of messages that a receiver or the broker dead-lettered.
    pub fn dead_lettered(&self) -> u64 {
        self.measurement.totals.dead_lettered
    }

    /// The total of messages that expired, whether they were then dropped or dead-lettered.
    pub fn expired(&self) -> u64 {
        self.measurement.totals.expired
    }

    /// The total of deliveries whose lock, or whose session's lock, was lost before a settlement.
    pub fn locks_lost(&self) -> u64 {
        self.measurement.totals.locks_lost
    }

    /// Each partition's share, in order. An entity that is not partitioned has one, and a
    /// partition has none of its own.
    pub fn partitions(&self) -> &[Metrics] {
        &self.partitions
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metrics")
            .field("counts", &self.counts())
            .field("locked", &self.locked())
            .field("deferred", &self.deferred())
            .field("oldest_message_age", &self.oldest_message_age())
            .field("totals", &self.measurement.totals)
            .field("partitions", &self.partitions.len())
            .finish()
    }
}
