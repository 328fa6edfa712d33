//! Kafka's error codes.

/// The error codes of Kafka's protocol that an event hub answers with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KafkaError {
    /// The offset is not retained, or the consumer has none and may not reset.
    OffsetOutOfRange = 1,
    /// A batch is malformed, or its checksum is wrong.
    CorruptMessage = 2,
    /// No hub has that name, or the hub has no such partition.
    UnknownTopicOrPartition = 3,
    /// A record or batch is above the tier's limit.
    MessageTooLarge = 10,
    /// A commit's metadata is above 1,024 bytes.
    OffsetMetadataTooLarge = 12,
    /// No hub could have that name.
    InvalidTopicException = 17,
    /// A producer asked for acknowledgements other than 0, 1 or all.
    InvalidRequiredAcks = 21,
    /// The group has moved on to a later generation.
    IllegalGeneration = 22,
    /// The member shares no assignor with the others.
    InconsistentGroupProtocol = 23,
    /// The group id is empty or too long.
    InvalidGroupId = 24,
    /// The caller is not a member of the group.
    UnknownMemberId = 25,
    /// The session timeout is outside 6 seconds to 5 minutes.
    InvalidSessionTimeout = 26,
    /// The member must join again.
    RebalanceInProgress = 27,
    /// The tier has no Kafka, the hub is disabled, or the key does not allow the call.
    TopicAuthorizationFailed = 29,
    /// The key does not allow the call on a group.
    GroupAuthorizationFailed = 30,
    /// A hub of that name exists.
    TopicAlreadyExists = 36,
    /// The new count of partitions is not higher, or is above the limit.
    InvalidPartitions = 37,
    /// A new topic's replication factor is neither positive nor the default.
    InvalidReplicationFactor = 38,
    /// The new topic is beyond the tier's limits.
    InvalidConfig = 40,
    /// The tier cannot add partitions.
    InvalidRequest = 42,
    /// The batch is in an old format, or the tier does not take its compression.
    UnsupportedForMessageFormat = 43,
    /// The namespace is throttled or at a limit.
    PolicyViolation = 44,
    /// An idempotent producer left a gap in its numbers.
    OutOfOrderSequenceNumber = 45,
    /// An idempotent producer has a newer epoch.
    InvalidProducerEpoch = 47,
    /// There are no transactions.
    TransactionalIdAuthorizationFailed = 53,
    /// The group has members.
    NonEmptyGroup = 68,
    /// The group has no members and no commits to delete.
    GroupIdNotFound = 69,
    /// Another member has joined with the same instance id.
    FencedInstanceId = 82,
    /// A batch is not one that a producer may send, or a compacted hub was sent a record without a key.
    InvalidRecord = 87,
}

impl KafkaError {
    /// The number on the wire.
    pub fn code(self) -> i16 {
        self as i16
    }
}
