//! Builders for the settings of queues, topics and subscriptions.

use std::time::Duration;

use super::settings::{Partitioning, Settings};
use crate::filter::Rule;
use crate::status::EntityStatus;

/// The settings of a queue. They are checked when it is created or updated.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct QueueOptions {
    pub(crate) settings: Settings,
}

/// The settings of a topic. They are checked when it is created or updated.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct TopicOptions {
    pub(crate) settings: Settings,
}

/// The settings of a subscription. They are checked when it is created or updated.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct SubscriptionOptions {
    pub(crate) settings: Settings,
    pub(crate) rule: Option<Rule>,
}

/// Writes each setter once, for all the builders that have it.
macro_rules! setters {
    ([$($options:ident),+] $setters:tt) => { $(setters!($options $setters);)+ };
    ($options:ident { $(
        $(#[$doc:meta])*
        fn $name:ident($($argument:ident: $type:ty)?) { $field:ident = $value:expr }
    )+ }) => {
        impl $options { $(
            $(#[$doc])*
            pub fn $name(mut self $(, $argument: $type)?) -> $options {
                self.settings.$field = $value;
                self
            }
        )+ }
    };
}

impl QueueOptions {
    /// Azure's defaults.
    pub fn new() -> QueueOptions {
        QueueOptions::default()
    }
}

impl TopicOptions {
    /// Azure's defaults.
    pub fn new() -> TopicOptions {
        TopicOptions::default()
    }
}

impl SubscriptionOptions {
    /// Azure's defaults, with a rule that takes every message.
    pub fn new() -> SubscriptionOptions {
        SubscriptionOptions::default()
    }

    /// Starts with this rule in place of the default one. Only for creation.
    pub fn rule(self, rule: Rule) -> SubscriptionOptions {
        SubscriptionOptions { rule: Some(rule), ..self }
    }
}

setters!([QueueOptions, TopicOptions] {
    /// Spreads the entity over 16 fragments. Fixed at creation. On Premium and Dedicated the
    /// namespace decides instead.
    fn partitioned() { partitioning = Partitioning::AsTheTierDoes }

    /// Spreads the entity over 1 to 1,024 fragments, which only
    /// [`Tier::Unrestricted`](crate::Tier::Unrestricted) lets you choose. Fixed at creation.
    fn partitions(count: usize) { partitioning = Partitioning::Into(count) }

    /// Drops a message whose id was accepted within the window: 20 seconds to 7 days. The window
    /// can change later, but not whether there is one.
    ///
    /// On a partitioned entity, an id is a duplicate only under the same session id or partition
    /// key.
    fn duplicate_detection(window: Duration) { duplicate_window = Some(window) }

    /// Makes an id a duplicate under any key. Fixed at creation. Azure has no such setting.
    fn entity_wide_duplicate_detection() { has_entity_wide_duplicates = true }

    /// What the entity may hold: 1,024 by default, and whole gigabytes up to 5 on Standard, where
    /// each fragment gets this much. Premium also allows 10, 20, 40 and 80, for all fragments.
    fn max_size_in_megabytes(megabytes: u64) { max_megabytes = megabytes }

    /// Raises Premium's limit on one message from 1,024 to as much as 102,400.
    fn max_message_size_in_kilobytes(kilobytes: usize) { max_message_kilobytes = Some(kilobytes) }
});

setters!([QueueOptions, SubscriptionOptions] {
    /// Delivers messages only to the receiver that holds their session. Fixed at creation.
    fn requires_session() { requires_session = true }

    /// How long a lock on a message or session lasts: 1 minute by default, 5 at most.
    fn lock_duration(duration: Duration) { lock_duration = duration }

    /// How often a message is delivered before it is dead-lettered: 10 by default.
    fn max_delivery_count(count: u32) { max_delivery_count = count }

    /// Whether an expired message is dead-lettered. By default it is dropped.
    fn dead_lettering_on_message_expiration(enabled: bool) { dead_letters_expired = enabled }

    /// Moves every message on to a queue or topic of the namespace. An empty name turns that off.
    fn forward_to(target: impl Into<String>) { forward_to = unless_empty(target.into()) }

    /// Moves every dead letter on to a queue or topic. An empty name turns that off.
    fn forward_dead_lettered_messages_to(target: impl Into<String>) {
        forward_dead_letters_to = unless_empty(target.into())
    }
});

setters!([QueueOptions, TopicOptions, SubscriptionOptions] {
    /// The longest that a message lives: 1 second or more. By default it is `Duration::MAX`,
    /// which means for ever, and 14 days on Basic.
    fn default_message_time_to_live(duration: Duration) { time_to_live = Some(duration) }

    /// Deletes the entity once it has been idle this long: 5 minutes or more. By default it is
    /// `Duration::MAX`, which means never.
    fn auto_delete_on_idle(duration: Duration) {
        auto_delete_on_idle = Some(duration).filter(|duration| *duration != Duration::MAX)
    }

    /// Switches sending or receiving off, or on again.
    fn status(status: EntityStatus) { status = status }

    /// A note of your own: at most 1,024 characters.
    fn user_metadata(text: impl Into<String>) { user_metadata = unless_empty(text.into()) }
});

setters!([SubscriptionOptions] {
    /// Whether a message on which a rule fails is dead-lettered, as it is by default, or dropped.
    fn dead_lettering_on_filter_evaluation_exceptions(enabled: bool) {
        dead_letters_filter_errors = enabled
    }
});

fn unless_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}
