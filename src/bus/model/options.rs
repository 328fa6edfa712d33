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

/// Gives the same setters to each of the listed builders. The documentation of each shows the
/// builder's name in place of `Self`.
macro_rules! setters {
    ([$($options:ident),+] $setters:tt) => { $(setters!($options $setters);)+ };
    ($options:ident { $(
        $(#[$doc:meta])*
        pub fn $name:ident(mut $self:ident $(, $argument:ident: $type:ty)?) -> Self $body:block
    )+ }) => {
        impl $options { $(
            $(#[$doc])*
            pub fn $name(mut $self $(, $argument: $type)?) -> $options $body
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
    pub fn partitioned(mut self) -> Self {
        self.settings.partitioning = Partitioning::AsTheTierDoes;
        self
    }

    /// Spreads the entity over 1 to 1,024 fragments, which only
    /// [`Tier::Unrestricted`](crate::Tier::Unrestricted) lets you choose. Fixed at creation.
    pub fn partitions(mut self, count: usize) -> Self {
        self.settings.partitioning = Partitioning::Into(count);
        self
    }

    /// Drops a message whose id was accepted within the window: 20 seconds to 7 days. The window
    /// can change later, but not whether there is one.
    ///
    /// On a partitioned entity, an id is a duplicate only under the same session id or partition
    /// key.
    pub fn duplicate_detection(mut self, window: Duration) -> Self {
        self.settings.duplicate_window = Some(window);
        self
    }

    /// Makes an id a duplicate under any key. Fixed at creation. Azure has no such setting.
    pub fn entity_wide_duplicate_detection(mut self) -> Self {
        self.settings.has_entity_wide_duplicates = true;
        self
    }

    /// What the entity may hold: 1,024 by default, and whole gigabytes up to 5 on Standard, where
    /// each fragment gets this much. Premium also allows 10, 20, 40 and 80, for all fragments.
    pub fn max_size_in_megabytes(mut self, megabytes: u64) -> Self {
        self.settings.max_megabytes = megabytes;
        self
    }

    /// Raises Premium's limit on one message from 1,024 to as much as 102,400.
    pub fn max_message_size_in_kilobytes(mut self, kilobytes: usize) -> Self {
        self.settings.max_message_kilobytes = Some(kilobytes);
        self
    }
});

setters!([QueueOptions, SubscriptionOptions] {
    /// Delivers messages only to the receiver that holds their session. Fixed at creation.
    pub fn requires_session(mut self) -> Self {
        self.settings.requires_session = true;
        self
    }

    /// How long a lock on a message or session lasts: 1 minute by default, 5 at most.
    pub fn lock_duration(mut self, duration: Duration) -> Self {
        self.settings.lock_duration = duration;
        self
    }

    /// How often a message is delivered before it is dead-lettered: 10 by default.
    pub fn max_delivery_count(mut self, count: u32) -> Self {
        self.settings.max_delivery_count = count;
        self
    }

    /// Whether an expired message is dead-lettered. By default it is dropped.
    pub fn dead_lettering_on_message_expiration(mut self, enabled: bool) -> Self {
        self.settings.dead_letters_expired = enabled;
        self
    }

    /// Moves every message on to a queue or topic of the namespace. An empty name turns that off.
    pub fn forward_to(mut self, target: impl Into<String>) -> Self {
        self.settings.forward_to = unless_empty(target.into());
        self
    }

    /// Moves every dead letter on to a queue or topic. An empty name turns that off.
    pub fn forward_dead_lettered_messages_to(mut self, target: impl Into<String>) -> Self {
        self.settings.forward_dead_letters_to = unless_empty(target.into());
        self
    }
});

setters!([QueueOptions, TopicOptions, SubscriptionOptions] {
    /// The longest that a message lives: 1 second or more. By default it is `Duration::MAX`,
    /// which means for ever, and 14 days on Basic.
    pub fn default_message_time_to_live(mut self, duration: Duration) -> Self {
        self.settings.time_to_live = Some(duration);
        self
    }

    /// Deletes the entity once it has been idle this long: 5 minutes or more. By default it is
    /// `Duration::MAX`, which means never.
    pub fn auto_delete_on_idle(mut self, duration: Duration) -> Self {
        self.settings.auto_delete_on_idle = unless_endless(duration);
        self
    }

    /// Switches sending or receiving off, or on again.
    pub fn status(mut self, status: EntityStatus) -> Self {
        self.settings.status = status;
        self
    }

    /// A note of your own: at most 1,024 characters.
    pub fn user_metadata(mut self, text: impl Into<String>) -> Self {
        self.settings.user_metadata = unless_empty(text.into());
        self
    }
});

impl SubscriptionOptions {
    /// Whether a message on which a rule fails is dead-lettered, as it is by default, or dropped.
    pub fn dead_lettering_on_filter_evaluation_exceptions(
        mut self,
        enabled: bool,
    ) -> SubscriptionOptions {
        self.settings.dead_letters_filter_errors = enabled;
        self
    }
}

fn unless_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}

/// `Duration::MAX` stands for no limit.
pub(super) fn unless_endless(span: Duration) -> Option<Duration> {
    if span == Duration::MAX { None } else { Some(span) }
}
