//! What all the queues of a fragment share. Every change to a queue is handed the [`Context`].

use std::collections::BTreeSet;

use super::charge::Charge;
use super::effects::Effects;
use super::journal::Journal;
use crate::bus::model::address::SubQueueId;
use crate::explain::{Decision, DecisionKind, Detail};
use crate::message::Message;
use crate::random::Random;
use crate::routing;
use crate::time::Time;

/// A lease's serial number has its fragment's index above this many bits of counter.
const LEASE_COUNTER_BITS: u32 = 48;

/// Which of a partitioned entity's fragments this is.
#[derive(Clone, Copy)]
pub(super) struct FragmentPosition {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl FragmentPosition {
    /// Whether the message is in a session that lives in another fragment.
    pub(super) fn has_session_elsewhere(self, message: &Message) -> bool {
        message.session_id().is_some_and(|id| routing::fragment(id, self.count) != self.index)
    }
}

/// An instant no later than a subqueue's first deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SubQueueDeadline {
    pub(super) at: Time,
    pub(super) subqueue: SubQueueId,
}

/// The message that a decision is about.
pub(super) struct DecisionSubject<'a> {
    /// The path of its queue, topic or subscription.
    pub(super) path: &'a str,
    /// `None` if it was given no sequence number.
    pub(super) number: Option<u64>,
    pub(super) message: &'a Message,
}

pub(super) struct Context {
    /// The instant of the operation, or of the deadline that is being played.
    pub(super) now: Time,
    /// Whether anyone listens to the present operation's decisions.
    pub(super) is_recording: bool,
    /// `None` if the entity is not partitioned.
    pub(super) position: Option<FragmentPosition>,
    /// The charge of every stored message and session state.
    pub(super) charge: Charge,
    pub(super) random: Random,
    /// One for each subqueue that has deadlines.
    pub(super) deadlines: BTreeSet<SubQueueDeadline>,
    /// No later than the first of the deadlines, or the duplicate index's next trim.
    pub(super) due: Time,
    leases_issued: u64,
    pub(super) effects: Effects,
}

impl Context {
    pub(super) fn new(position: Option<FragmentPosition>, seed: u64, journal: Journal) -> Context {
        Context {
            now: Time(0),
            is_recording: false,
            position,
            charge: Charge::NONE,
            random: Random::new(seed),
            deadlines: BTreeSet::new(),
            due: Time::NEVER,
            leases_issued: 0,
            effects: Effects::new(journal),
        }
    }

    /// `None` if the entity is not partitioned.
    pub(super) fn fragment_index(&self) -> Option<usize> {
        self.position.map(|position| position.index)
    }

    pub(super) fn first_sequence_number(&self) -> u64 {
        routing::first_sequence_number(self.fragment_index())
    }

    /// A serial number for a new session lease, which no other fragment of the entity gives out.
    pub(super) fn issue_lease_serial(&mut self) -> u64 {
        self.leases_issued += 1;
        let index = self.fragment_index().unwrap_or(0) as u64;
        (index << LEASE_COUNTER_BITS) | self.leases_issued
    }

    /// Makes sure that the fragment is due by `at`.
    pub(super) fn wake_by(&mut self, at: Time) {
        self.due = self.due.min(at);
    }

    /// Moves a subqueue's deadline. `Time::NEVER` stands for having none.
    pub(super) fn move_deadline(&mut self, subqueue: SubQueueId, from: Time, to: Time) {
        self.deadlines.remove(&SubQueueDeadline { at: from, subqueue });
        if to != Time::NEVER {
            self.deadlines.insert(SubQueueDeadline { at: to, subqueue });
            self.wake_by(to);
        }
    }

    /// Records a decision about a message, if anyone listens. Only then is `detail` written out.
    pub(super) fn explain<D: Into<Detail>>(
        &mut self,
        kind: DecisionKind,
        subject: DecisionSubject<'_>,
        detail: impl FnOnce() -> D,
    ) {
        if self.is_recording {
            let decision = self.decision(kind, subject, detail());
            self.effects.record(decision);
        }
    }

    /// Like `explain`, for a routine step, which shows only in the message's history.
    pub(super) fn explain_step<D: Into<Detail>>(
        &mut self,
        kind: DecisionKind,
        subject: DecisionSubject<'_>,
        detail: impl FnOnce() -> D,
    ) {
        if self.is_recording {
            let step = self.decision(kind, subject, detail()).routine();
            self.effects.record(step);
        }
    }

    /// A decision that is made here and now.
    pub(super) fn decision(
        &self,
        kind: DecisionKind,
        subject: DecisionSubject<'_>,
        detail: impl Into<Detail>,
    ) -> Decision {
        Decision::new(kind, self.now, subject.path, detail)
            .about(subject.message)
            .at(self.fragment_index(), subject.number)
    }
}
