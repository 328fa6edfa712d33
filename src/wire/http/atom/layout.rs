//! Which elements a description has, and in what order. The SDKs depend on Azure's order.

use crate::bus::endpoint::{Kind, settings_of};

/// The elements of this kind of description, in their order.
///
/// A setting that the lists below do not name comes last, which is where Azure adds a new one.
pub(super) fn elements_of(kind: Kind) -> impl Iterator<Item = &'static str> {
    let listed = match kind {
        Kind::Queue => QUEUE,
        Kind::Topic => TOPIC,
        Kind::Subscription => SUBSCRIPTION,
    };
    let settings = settings_of(kind).filter_map(|setting| setting.atom);
    listed.iter().copied().chain(settings.filter(|name| !listed.contains(name)))
}

pub(super) fn description_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Queue => "QueueDescription",
        Kind::Topic => "TopicDescription",
        Kind::Subscription => "SubscriptionDescription",
    }
}

/// Features that hearthbus lacks. A description may only say that they are off.
pub(super) const ALWAYS_OFF: &[&str] =
    &["IsAnonymousAccessible", "FilteringMessagesBeforePublishing", "IsClientAffine"];

/// Elements that cannot be set. They are passed over, since an update sends back all that it read.
pub(super) const READ_ONLY: &[&str] = &[
    "CreatedAt",
    "UpdatedAt",
    "AccessedAt",
    "SizeInBytes",
    "MessageCount",
    "CountDetails",
    "EntityAvailabilityStatus",
    "SubscriptionCount",
    "SqlFilterCount",
    "CorrelationFilterCount",
    "IsExpress",
    "PartitionIds",
];

const QUEUE: &[&str] = &[
    "LockDuration",
    "MaxSizeInMegabytes",
    "RequiresDuplicateDetection",
    "RequiresSession",
    "DefaultMessageTimeToLive",
    "DeadLetteringOnMessageExpiration",
    "DuplicateDetectionHistoryTimeWindow",
    "MaxDeliveryCount",
    "EnableBatchedOperations",
    "SizeInBytes",
    "MessageCount",
    "IsAnonymousAccessible",
    "AuthorizationRules",
    "Status",
    "ForwardTo",
    "UserMetadata",
    "CreatedAt",
    "UpdatedAt",
    "AccessedAt",
    "SupportOrdering",
    "CountDetails",
    "AutoDeleteOnIdle",
    "EnablePartitioning",
    "EntityAvailabilityStatus",
    "ForwardDeadLetteredMessagesTo",
    "EnableExpress",
    "MaxMessageSizeInKilobytes",
];

const TOPIC: &[&str] = &[
    "DefaultMessageTimeToLive",
    "MaxSizeInMegabytes",
    "RequiresDuplicateDetection",
    "DuplicateDetectionHistoryTimeWindow",
    "EnableBatchedOperations",
    "SizeInBytes",
    "FilteringMessagesBeforePublishing",
    "IsAnonymousAccessible",
    "AuthorizationRules",
    "Status",
    "UserMetadata",
    "CreatedAt",
    "UpdatedAt",
    "AccessedAt",
    "SupportOrdering",
    "CountDetails",
    "SubscriptionCount",
    "AutoDeleteOnIdle",
    "EnablePartitioning",
    "EntityAvailabilityStatus",
    "EnableSubscriptionPartitioning",
    "EnableExpress",
    "MaxMessageSizeInKilobytes",
    "SqlFilterCount",
    "CorrelationFilterCount",
];

const SUBSCRIPTION: &[&str] = &[
    "LockDuration",
    "RequiresSession",
    "DefaultMessageTimeToLive",
    "DeadLetteringOnMessageExpiration",
    "DeadLetteringOnFilterEvaluationExceptions",
    "MessageCount",
    "MaxDeliveryCount",
    "EnableBatchedOperations",
    "Status",
    "ForwardTo",
    "CreatedAt",
    "UpdatedAt",
    "AccessedAt",
    "CountDetails",
    "UserMetadata",
    "ForwardDeadLetteredMessagesTo",
    "AutoDeleteOnIdle",
    "EntityAvailabilityStatus",
];
