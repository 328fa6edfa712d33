//! What a state machine says of whom to wake. The waiting itself is in `call`.

/// Which of the waiting callers a change wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaitKey {
    /// Those who would take any message, any session, or an event of any partition.
    Anyone,
    /// The holder of the session lease with this serial number.
    SessionHolder(u64),
    /// The readers of this partition.
    Partition(usize),
    /// The members of the Kafka groups whose ids have this hash.
    KafkaGroup(u64),
}
