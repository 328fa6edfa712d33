//! Declaring a fault.

use std::fmt;
use std::time::Duration;

use crate::error::{ErrorKind, Result, ensure};
use crate::filter::Filter;
use crate::message::Message;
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

impl Operation {
    /// Whether a call of this kind may come with messages, for a fault's filter to match.
    fn carries_messages(self) -> bool {
        matches!(self, Operation::Send | Operation::Settle | Operation::Renew | Operation::Commit)
    }
}

/// What a fault knows of a request.
#[derive(Clone, Copy)]
pub(crate) struct RequestFacts<'a> {
    pub(crate) operation: Operation,
    /// The request is made of the last of these. The others are the entities that contain it.
    pub(crate) paths: &'a [&'a str],
    /// The messages that it sends, settles or renews.
    pub(crate) messages: &'a [&'a Message],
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
///
/// It prints as the calls that made it: `lose_reply().on("orders").during(Send).times(1)`.
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Fault {
    pub(super) effect: Effect,
    entity: Option<String>,
    operation: Option<Operation>,
    filter: Option<Filter>,
    /// How many of the calls that it covers are spared at first.
    pub(super) spared: u64,
    pub(super) times: u64,
    pub(super) rate: f64,
}

impl Fault {
    fn new(effect: Effect) -> Fault {
        Fault {
            effect,
            entity: None,
            operation: None,
            filter: None,
            spared: 0,
            times: u64::MAX,
            rate: 1.0,
        }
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

    /// Only on a call that carries a message or event which the filter matches: a send, a
    /// settlement, the renewal of a message's lock, or a commit. One match hits the whole call.
    ///
    /// SQL sees the message as [`SqlFilter::evaluate`](crate::SqlFilter::evaluate) does, without
    /// the broker's stamps. A condition that is unknown or fails is no match.
    ///
    /// ```
    /// # use hearthbus::{CorrelationFilter, Fault};
    /// let fault = Fault::lose_lock().matching(CorrelationFilter::new().with_message_id("order-17"));
    /// ```
    pub fn matching(self, filter: impl Into<Filter>) -> Fault {
        Fault { filter: Some(filter.into()), ..self }
    }

    /// Spares the first `calls` calls that it would otherwise cover. Its rate and its
    /// [`times`](Fault::times) apply to the calls after those.
    pub fn after(self, calls: u64) -> Fault {
        Fault { spared: calls, ..self }
    }

    /// Only until it has hit this many calls.
    pub fn times(self, times: u64) -> Fault {
        Fault { times, ..self }
    }

    /// Only on this share of calls, from 0 to 1, drawn from the namespace's seed.
    pub fn at_rate(self, rate: f64) -> Fault {
        Fault { rate, ..self }
    }

    /// Whether the request is of those that the fault is meant for.
    pub(super) fn covers(&self, request: RequestFacts<'_>) -> bool {
        let RequestFacts { operation, paths, messages } = request;
        let is_its_operation = self.operation.is_none_or(|wanted| wanted == operation);
        let is_its_entity = match &self.entity {
            Some(entity) => paths.iter().any(|path| entity.eq_ignore_ascii_case(path)),
            None => true,
        };
        let has_its_message = || match &self.filter {
            Some(filter) => messages.iter().any(|message| filter.matches_unsent(message)),
            None => true,
        };
        self.effect.applies_to(operation) && is_its_operation && is_its_entity && has_its_message()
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
            "this fault could never hit, because its effect does not apply to its operation: {self}"
        );
        self.filter.as_ref().map_or(Ok(()), |filter| self.validate_filter(filter))
    }

    fn validate_filter(&self, filter: &Filter) -> Result<()> {
        let is_for_receives = matches!(self.effect, Effect::ShortBatch(_));
        ensure!(
            !is_for_receives && self.operation.is_none_or(Operation::carries_messages),
            Argument,
            "this fault could never hit, because only sends, settlements, renewals and commits \
             carry a message for it to match: {self}"
        );
        ensure!(
            *filter != Filter::False,
            Argument,
            "this fault could never hit, because its filter matches no message: {self}"
        );
        Ok(())
    }
}

impl fmt::Display for Fault {
    /// Writes one line. Users' text is escaped, so that it cannot start another.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.effect {
            Effect::Fail(kind) => write!(f, "fail({kind:?})")?,
            Effect::LoseReply => f.write_str("lose_reply()")?,
            Effect::Delay(span) => write!(f, "delay({span:?})")?,
            Effect::LoseLock => f.write_str("lose_lock()")?,
            Effect::ShortBatch(at_most) => write!(f, "short_batch({at_most})")?,
            Effect::PartitionDown(index) => write!(f, "partition_down({index})")?,
        }
        if let Some(entity) = &self.entity {
            write!(f, ".on({entity:?})")?;
        }
        if let Some(operation) = self.operation {
            write!(f, ".during({operation:?})")?;
        }
        match &self.filter {
            Some(Filter::Sql(filter)) => write!(f, ".matching({filter:?})")?,
            Some(Filter::Correlation(filter)) => write!(f, ".matching({filter:?})")?,
            Some(constant) => write!(f, ".matching({constant:?})")?,
            None => {}
        }
        if self.spared > 0 {
            write!(f, ".after({})", self.spared)?;
        }
        if self.times != u64::MAX {
            write!(f, ".times({})", self.times)?;
        }
        if self.rate != 1.0 {
            write!(f, ".at_rate({})", self.rate)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
