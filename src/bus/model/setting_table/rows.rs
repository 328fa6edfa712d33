//! The rows of the table. A new setting gets one here.

use std::time::Duration;

use super::draft::window_to_show;
use super::{Hint, IfAbsent, JsonKey, Setting, Value};
use crate::bus::model::options::unless_endless;
use crate::bus::model::settings::{Kind, Partitioning, names};
use crate::tier::KIB;

const ALL_KINDS: &[Kind] = &[Kind::Queue, Kind::Topic, Kind::Subscription];
const QUEUES_AND_TOPICS: &[Kind] = &[Kind::Queue, Kind::Topic];
const QUEUES_AND_SUBSCRIPTIONS: &[Kind] = &[Kind::Queue, Kind::Subscription];

/// Every setting, in the order in which advice on `Config.json` lists the keys.
pub(super) const SETTINGS: &[Setting] = &[
    Setting {
        name: names::PARTITIONING,
        kinds: QUEUES_AND_TOPICS,
        atom: Some("EnablePartitioning"),
        arm: Some("enablePartitioning"),
        config_json: Some(JsonKey { key: "EnablePartitioning", if_absent: IfAbsent::Keep }),
        value: Value::Flag {
            get: |entity| entity.config.fragments.is_some(),
            set: |draft, is_on| {
                draft.settings.partitioning =
                    if is_on { Partitioning::AsTheTierDoes } else { Partitioning::Unasked }
            },
        },
        copy: |from, to| to.partitioning = from.partitioning,
        is_echo: Some(|new, live| {
            let is_asked_for = new.partitioning != Partitioning::Unasked;
            is_asked_for == live.fragments.is_some()
        }),
    },
    Setting {
        name: names::MAX_SIZE,
        kinds: QUEUES_AND_TOPICS,
        atom: Some("MaxSizeInMegabytes"),
        arm: Some("maxSizeInMegabytes"),
        config_json: Some(JsonKey { key: "MaxSizeInMegabytes", if_absent: IfAbsent::Keep }),
        value: Value::U64 {
            get: |entity| entity.config.total_megabytes(),
            set: |draft, megabytes| draft.settings.max_megabytes = megabytes,
        },
        copy: |from, to| to.max_megabytes = from.max_megabytes,
        is_echo: Some(|new, live| new.max_megabytes == live.total_megabytes()),
    },
    Setting {
        name: names::DETECTS_DUPLICATES,
        kinds: QUEUES_AND_TOPICS,
        atom: Some("RequiresDuplicateDetection"),
        arm: Some("requiresDuplicateDetection"),
        config_json: Some(JsonKey {
            key: "RequiresDuplicateDetection",
            if_absent: IfAbsent::Reset,
        }),
        value: Value::Flag {
            get: |entity| entity.settings().duplicate_window.is_some(),
            set: |draft, is_on| draft.detects_duplicates = is_on,
        },
        copy: |from, to| to.duplicate_window = from.duplicate_window,
        is_echo: None,
    },
    Setting {
        name: names::DUPLICATE_WINDOW,
        kinds: QUEUES_AND_TOPICS,
        atom: Some("DuplicateDetectionHistoryTimeWindow"),
        arm: Some("duplicateDetectionHistoryTimeWindow"),
        config_json: Some(JsonKey {
            key: "DuplicateDetectionHistoryTimeWindow",
            if_absent: IfAbsent::Reset,
        }),
        value: Value::Duration {
            get: |entity| window_to_show(entity.settings()),
            set: |draft, window| draft.window = Some(window),
        },
        copy: |from, to| to.duplicate_window = from.duplicate_window,
        is_echo: None,
    },
    Setting {
        name: names::TIME_TO_LIVE,
        kinds: ALL_KINDS,
        atom: Some("DefaultMessageTimeToLive"),
        arm: Some("defaultMessageTimeToLive"),
        config_json: Some(JsonKey { key: "DefaultMessageTimeToLive", if_absent: IfAbsent::Reset }),
        value: Value::Duration {
            get: |entity| entity.config.time_to_live,
            set: |draft, span| draft.settings.time_to_live = unless_endless(span),
        },
        copy: |from, to| to.time_to_live = from.time_to_live,
        is_echo: None,
    },
    Setting {
        name: names::LOCK_DURATION,
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("LockDuration"),
        arm: Some("lockDuration"),
        config_json: Some(JsonKey { key: "LockDuration", if_absent: IfAbsent::Reset }),
        value: Value::Duration {
            get: |entity| entity.settings().lock_duration,
            set: |draft, span| draft.settings.lock_duration = span,
        },
        copy: |from, to| to.lock_duration = from.lock_duration,
        is_echo: None,
    },
    Setting {
        name: names::MAX_DELIVERY_COUNT,
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("MaxDeliveryCount"),
        arm: Some("maxDeliveryCount"),
        config_json: Some(JsonKey { key: "MaxDeliveryCount", if_absent: IfAbsent::Reset }),
        value: Value::U32 {
            get: |entity| entity.settings().max_delivery_count,
            set: |draft, count| draft.settings.max_delivery_count = count,
        },
        copy: |from, to| to.max_delivery_count = from.max_delivery_count,
        is_echo: None,
    },
    Setting {
        name: names::REQUIRES_SESSION,
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("RequiresSession"),
        arm: Some("requiresSession"),
        config_json: Some(JsonKey { key: "RequiresSession", if_absent: IfAbsent::Reset }),
        value: Value::Flag {
            get: |entity| entity.settings().requires_session,
            set: |draft, is_on| draft.settings.requires_session = is_on,
        },
        copy: |from, to| to.requires_session = from.requires_session,
        is_echo: None,
    },
    Setting {
        name: "DeadLetteringOnMessageExpiration",
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("DeadLetteringOnMessageExpiration"),
        arm: Some("deadLetteringOnMessageExpiration"),
        config_json: Some(JsonKey {
            key: "DeadLetteringOnMessageExpiration",
            if_absent: IfAbsent::Reset,
        }),
        value: Value::Flag {
            get: |entity| entity.settings().dead_letters_expired,
            set: |draft, is_on| draft.settings.dead_letters_expired = is_on,
        },
        copy: |from, to| to.dead_letters_expired = from.dead_letters_expired,
        is_echo: None,
    },
    Setting {
        name: names::FORWARD_TO,
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("ForwardTo"),
        arm: Some("forwardTo"),
        config_json: Some(JsonKey { key: "ForwardTo", if_absent: IfAbsent::Reset }),
        value: Value::Target {
            get: |entity| entity.settings().forward_to.as_deref(),
            set: |draft, target| draft.settings.forward_to = Some(target),
        },
        copy: |from, to| to.forward_to = from.forward_to.clone(),
        is_echo: None,
    },
    Setting {
        name: names::FORWARD_DEAD_LETTERS_TO,
        kinds: QUEUES_AND_SUBSCRIPTIONS,
        atom: Some("ForwardDeadLetteredMessagesTo"),
        arm: Some("forwardDeadLetteredMessagesTo"),
        config_json: Some(JsonKey {
            key: "ForwardDeadLetteredMessagesTo",
            if_absent: IfAbsent::Reset,
        }),
        value: Value::Target {
            get: |entity| entity.settings().forward_dead_letters_to.as_deref(),
            set: |draft, target| draft.settings.forward_dead_letters_to = Some(target),
        },
        copy: |from, to| to.forward_dead_letters_to = from.forward_dead_letters_to.clone(),
        is_echo: None,
    },
    Setting {
        name: "DeadLetteringOnFilterEvaluationExceptions",
        kinds: &[Kind::Subscription],
        atom: Some("DeadLetteringOnFilterEvaluationExceptions"),
        arm: Some("deadLetteringOnFilterEvaluationExceptions"),
        config_json: None,
        value: Value::Flag {
            get: |entity| entity.settings().dead_letters_filter_errors,
            set: |draft, is_on| draft.settings.dead_letters_filter_errors = is_on,
        },
        copy: |from, to| to.dead_letters_filter_errors = from.dead_letters_filter_errors,
        is_echo: None,
    },
    Setting {
        name: names::AUTO_DELETE_ON_IDLE,
        kinds: ALL_KINDS,
        atom: Some("AutoDeleteOnIdle"),
        arm: Some("autoDeleteOnIdle"),
        config_json: None,
        value: Value::Duration {
            get: |entity| entity.settings().auto_delete_on_idle.unwrap_or(Duration::MAX),
            set: |draft, span| draft.settings.auto_delete_on_idle = unless_endless(span),
        },
        copy: |from, to| to.auto_delete_on_idle = from.auto_delete_on_idle,
        is_echo: None,
    },
    Setting {
        name: names::MAX_MESSAGE_SIZE,
        kinds: QUEUES_AND_TOPICS,
        atom: Some("MaxMessageSizeInKilobytes"),
        arm: Some("maxMessageSizeInKilobytes"),
        config_json: None,
        value: Value::Usize {
            get: |entity| entity.config.message_bytes / KIB,
            set: |draft, kilobytes| {
                // Zero asks for no particular size.
                draft.settings.max_message_kilobytes = (kilobytes > 0).then_some(kilobytes)
            },
        },
        copy: |from, to| to.max_message_kilobytes = from.max_message_kilobytes,
        is_echo: Some(|new, live| new.max_message_kilobytes == Some(live.message_bytes / KIB)),
    },
    Setting {
        name: names::USER_METADATA,
        kinds: ALL_KINDS,
        atom: Some("UserMetadata"),
        arm: Some("userMetadata"),
        config_json: None,
        value: Value::Text {
            get: |entity| entity.settings().user_metadata.as_deref(),
            set: |draft, text| draft.settings.user_metadata = Some(text),
        },
        copy: |from, to| to.user_metadata = from.user_metadata.clone(),
        is_echo: None,
    },
    Setting {
        name: names::STATUS,
        kinds: ALL_KINDS,
        atom: Some("Status"),
        arm: Some("status"),
        config_json: None,
        value: Value::Status {
            get: |entity| entity.settings().status,
            set: |draft, status| draft.settings.status = status,
        },
        copy: |from, to| to.status = from.status,
        is_echo: None,
    },
    Setting {
        name: names::ENTITY_WIDE_DUPLICATES,
        kinds: QUEUES_AND_TOPICS,
        atom: None,
        arm: None,
        config_json: None,
        value: Value::Flag {
            get: |entity| entity.settings().has_entity_wide_duplicates,
            set: |draft, is_on| draft.settings.has_entity_wide_duplicates = is_on,
        },
        copy: |from, to| to.has_entity_wide_duplicates = from.has_entity_wide_duplicates,
        is_echo: None,
    },
];

pub(crate) const HINTS: &[Hint] = &[
    Hint {
        name: "EnableBatchedOperations",
        arm: "enableBatchedOperations",
        arm_kinds: ALL_KINDS,
        default: |_| true,
    },
    Hint {
        name: "EnableExpress",
        arm: "enableExpress",
        arm_kinds: QUEUES_AND_TOPICS,
        default: |_| false,
    },
    Hint {
        name: "SupportOrdering",
        arm: "supportOrdering",
        arm_kinds: &[Kind::Topic],
        default: |entity| entity.config.fragments.is_none(),
    },
    Hint {
        name: "EnableSubscriptionPartitioning",
        arm: "enableSubscriptionPartitioning",
        arm_kinds: &[],
        default: |_| false,
    },
];
