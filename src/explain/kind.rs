//! The kinds of decision.

/// What was decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DecisionKind {
    /// A message was accepted into a fragment or partition.
    Routed,
    /// A message was dropped as a copy of an earlier one.
    DroppedDuplicate,
    /// No subscription took a message.
    MatchedNoRule,
    /// A message's time to live ended.
    Expired,
    /// A message went to a dead-letter queue.
    DeadLettered,
    /// A lock ended before its message was settled.
    LockLost,
    /// A message moved to another entity.
    Forwarded,
    /// An event hub grew.
    PartitionsAdded,
    /// A warning: one message id was accepted twice within the window, under different keys.
    IdUnderTwoKeys,
    /// A warning: equal bodies were accepted within the window, under ids that are missing or look
    /// like UUIDs.
    BodyUnderTwoIds,
    /// A warning: a key went to another partition after its hub grew.
    KeyMoved,
    /// A warning: a partition has events, and none of a group's running processors knows of it.
    /// The readers of an SDK on the AMQP endpoint count as a processor.
    PartitionUnwatched,
    /// A warning: a setting or rule was accepted that Azure may refuse, or that may not do what its
    /// author means.
    DoubtfulSetting,
    /// A warning: a copy of a received message or dead letter was dropped as a duplicate.
    ResendDropped,
    /// A warning: on a manual clock, a message was scheduled for a time that is long past.
    ScheduleLongPast,
    /// Only in a history: a send, settlement, renewal or commit failed.
    Refused,
    /// Only in a history: a call succeeded, and an injected fault told its caller otherwise.
    ReplyLost,
    /// Only in a history: a message was sent with a time at which to enqueue it.
    Scheduled,
    /// Only in a history: a scheduled message was cancelled.
    Cancelled,
    /// Only in a history: a scheduled message's time came.
    Activated,
    /// Only in a history: a subscription got a copy.
    Copied,
    /// Only in a history: a receiver got a message, or a reader an event.
    Received,
    /// Only in a history: the lock of a message, or of its session, was renewed.
    LockRenewed,
    /// Only in a history: a message was completed.
    Completed,
    /// Only in a history: a message was abandoned.
    Abandoned,
    /// Only in a history: a message was deferred.
    Deferred,
    /// Only in a history: a message went back unsettled, and its delivery was not counted.
    Released,
    /// Only in a history: a message was deleted without being received.
    Deleted,
    /// Only in a history: a dead letter returned to its queue or subscription.
    Resubmitted,
}

impl DecisionKind {
    /// Whether it marks a trap that the caller has probably fallen into.
    pub fn is_warning(self) -> bool {
        matches!(
            self,
            Self::IdUnderTwoKeys
                | Self::BodyUnderTwoIds
                | Self::KeyMoved
                | Self::PartitionUnwatched
                | Self::DoubtfulSetting
                | Self::ResendDropped
                | Self::ScheduleLongPast
        )
    }
}
