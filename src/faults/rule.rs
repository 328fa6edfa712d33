//! Declaring a fault.

use std::time::Duration;

use crate::error::{ErrorKind, Result, ensure};
use crate::tier::{MAX_PARTITIONS, check_range};

/// The kinds of call that a fault can be limited to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Sending, scheduling or cancelling, to a queue, topic or hub.
    Send,
    /// Receiving or deleting messages, or reading events.
    Receive,
    /// Peeking, or listing sessions.
    Peek,
    /// Completing, abandoning, deferring or dead-lettering.
    Settle,
    /// Renewing the lock of a message or session.
    Renew,
    /// Accepting a session, or getting or setting its state.
    Session,
    /// Committing a transaction.
    Commit,
    /// Any call to the built-in checkpoint store, or committing Kafka offsets.
    Checkpoint,
}

/// What a fault does to a call that it hits. [`Fault`]'s constructors describe each effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Fail(ErrorKind),
    LoseReply,
    Delay(Duration),
    LoseLock,
    ShortBatch(usize),
    PartitionDown(usize),
}

impl Effect {
    /// Whether the effect is over before the call's work begins.
    pub(super) fn acts_before_work(self) -> bool {
        matches!(self, Effect::Fail(_) | Effect::Delay(_))
    }

    /// A call that the effect means nothing to does not use up the fault.
    fn applies_to(self, operation: Operation) -> bool {
        use Operation::{Commit, Peek, Receive, Renew, Send, Settle};
        match self {
            Effect::LoseReply => matches!(operation, Send | Settle | Commit),
            Effect::LoseLock => matches!(operation, Settle | Renew | Commit),
            Effect::ShortBatch(_) => matches!(operation, Receive | Peek),
            Effect::Fail(_) | Effect::Delay(_) | Effect::PartitionDown(_) => true,
        }
    }
}

/// A failure to stage, for [`Namespace::inject`](crate::Namespace::inject).
///
/// Unless it is narrowed, it hits every call that it makes sense for, on every entity. It
/// meets a call as that starts, so one that is already waiting is spared.
///
/// ```
/// # use hearthbus::{ErrorKind, Fault, Operation};
/// let lost_reply = Fault::lose_reply().on("orders").during(Operation::Send).times(1);
/// let flaky = Fault::fail(ErrorKind::ServiceBusy).at_rate(0.05);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Fault {
    pub(super) effect: Effect,
    entity: Option<String>,
    operation: Option<Operation>,
    pub(super) times: u64,
    pub(super) rate: f64,
}

impl Fault {
    fn new(effect: Effect) -> Fault {
        Fault { effect, entity: None, operation: None, times: u64::MAX, rate: 1.0 }
    }

    /// The call fails with this kind, and nothing happens.
    pub fn fail(kind: ErrorKind) -> Fault {
        Fault::new(Effect::Fail(kind))
    }

    /// A send, settlement or commit happens, but its caller gets `ServiceTimeout`. This is the
    /// failure that duplicate detection exists for.
    pub fn lose_reply() -> Fault {
        Fault::new(Effect::LoseReply)
    }

    /// The call starts late, by the namespace's clock.
    pub fn delay(span: Duration) -> Fault {
        Fault::new(Effect::Delay(span))
    }

    /// The lock of the message or session is lost just before it is settled, renewed or committed.
    pub fn lose_lock() -> Fault {
        Fault::new(Effect::LoseLock)
    }

    /// A receive, read or peek returns at most this many, however many are waiting.
    pub fn short_batch(at_most: usize) -> Fault {
        Fault::new(Effect::ShortBatch(at_most))
    }

    /// The call finds this fragment or hub partition down, and counts as a hit whether or not it
    /// needed that one. A receive that finds nothing elsewhere is `ServiceBusy` and does not wait.
    ///
    /// A call meets one such fault at most. For an outage that lasts, that receivers wait out or
    /// that takes several partitions, use
    /// [`Namespace::set_partition_available`](crate::Namespace::set_partition_available).
    pub fn partition_down(index: usize) -> Fault {
        Fault::new(Effect::PartitionDown(index))
    }

    /// Only on this queue, topic, subscription or hub. A topic includes its subscriptions, and an
    /// entity its dead-letter queues.
    pub fn on(self, entity: impl Into<String>) -> Fault {
        Fault { entity: Some(entity.into()), ..self }
    }

    /// Only on this kind of call.
    pub fn during(self, operation: Operation) -> Fault {
        Fault { operation: Some(operation), ..self }
    }

    /// Only until it has hit this many calls.
    pub fn times(self, times: u64) -> Fault {
        Fault { times, ..self }
    }

    /// Only on this share of calls, from 0 to 1, drawn from the namespace's seed.
    pub fn at_rate(self, rate: f64) -> Fault {
        Fault { rate, ..self }
    }

    /// Whether the fault can hit a call of this kind on an entity that is, or is inside, one of
    /// `paths`.
    pub(super) fn covers(&self, operation: Operation, paths: &[&str]) -> bool {
        let is_its_operation = self.operation.is_none_or(|wanted| wanted == operation);
        let is_its_entity = match &self.entity {
            Some(entity) => paths.iter().any(|path| entity.eq_ignore_ascii_case(path)),
            None => true,
        };
        self.effect.applies_to(operation) && is_its_operation && is_its_entity
    }

    pub(super) fn validate(&self) -> Result<()> {
        let Fault { effect, rate, .. } = *self;
        ensure!((0.0..=1.0).contains(&rate), Argument, "a fault's rate must be 0 to 1, not {rate}");
        if let Effect::PartitionDown(index) = effect {
            check_range("a partition", index, 0, MAX_PARTITIONS - 1)?;
        }
        ensure!(effect != Effect::ShortBatch(0), Argument, "a short batch has at least 1 message");
        ensure!(
            self.operation.is_none_or(|operation| effect.applies_to(operation)),
            Argument,
            "this fault could never hit, because its effect does not apply to its operation: {self:?}"
        );
        Ok(())
    }
}
