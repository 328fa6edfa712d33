//! The settings of queues, topics and subscriptions, as they are read back.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::config::Config;
use super::options::{QueueOptions, SubscriptionOptions, TopicOptions};
use crate::status::EntityStatus;
use crate::tier::KIB;

/// Whether all of an entity's fragments are up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Availability {
    /// Every fragment is up.
    Available,
    /// At least one fragment is down.
    Limited,
}

/// A queue as it was when it was asked for.
#[derive(Clone)]
pub struct QueueDescription(pub(crate) Arc<Config>, pub(crate) Availability);

/// A topic as it was when it was asked for.
#[derive(Clone)]
pub struct TopicDescription(pub(crate) Arc<Config>, pub(crate) Availability);

/// A subscription as it was when it was asked for.
#[derive(Clone)]
pub struct SubscriptionDescription(pub(crate) Arc<Config>, pub(crate) Availability);

/// Gives the same methods to each of the listed descriptions.
macro_rules! getters {
    ([$($description:ident),+] $getters:tt) => { $(impl $description $getters)+ };
}

getters!([QueueDescription, TopicDescription, SubscriptionDescription] {
    fn config(&self) -> &Config {
        &self.0
    }

    /// The address of its senders or receivers.
    pub fn path(&self) -> &str {
        &self.config().path
    }

    /// The longest that a message lives. `Duration::MAX` is for ever.
    pub fn default_message_time_to_live(&self) -> Duration {
        self.config().time_to_live
    }

    /// How long it may be idle before it is deleted, if it ever is.
    pub fn auto_delete_on_idle(&self) -> Option<Duration> {
        self.config().settings.auto_delete_on_idle
    }

    /// When it was created, by the namespace's clock.
    pub fn created_at(&self) -> SystemTime {
        self.config().dates.created.into()
    }

    /// When its settings last changed.
    pub fn updated_at(&self) -> SystemTime {
        self.config().dates.updated.into()
    }

    /// Which calls it accepts.
    pub fn status(&self) -> EntityStatus {
        self.config().settings.status
    }

    /// Whether all of its fragments are up.
    pub fn availability(&self) -> Availability {
        self.1
    }

    /// The owner's note.
    pub fn user_metadata(&self) -> Option<&str> {
        self.config().settings.user_metadata.as_deref()
    }
});

getters!([QueueDescription, TopicDescription] {
    /// The name, in lower case.
    pub fn name(&self) -> &str {
        &self.config().path
    }

    /// Whether keys pick fragments.
    pub fn is_partitioned(&self) -> bool {
        self.config().fragments.is_some()
    }

    /// The number of partitions, which is 1 if it is not partitioned.
    pub fn partition_count(&self) -> usize {
        self.config().fragments.unwrap_or(1)
    }

    /// The duplicate window, if it detects duplicates.
    pub fn duplicate_detection(&self) -> Option<Duration> {
        self.config().settings.duplicate_window
    }

    /// Whether an id is a duplicate under any key.
    pub fn entity_wide_duplicate_detection(&self) -> bool {
        self.config().settings.has_entity_wide_duplicates
    }

    /// What all of its fragments may hold together.
    pub fn max_size_in_megabytes(&self) -> u64 {
        self.config().total_megabytes()
    }

    /// The limit on one message.
    pub fn max_message_size_in_kilobytes(&self) -> usize {
        self.config().message_bytes / KIB
    }
});

getters!([QueueDescription, SubscriptionDescription] {
    /// Whether it delivers only by session.
    pub fn requires_session(&self) -> bool {
        self.config().settings.requires_session
    }

    /// How long a lock lasts.
    pub fn lock_duration(&self) -> Duration {
        self.config().settings.lock_duration
    }

    /// How often a message is delivered before it is dead-lettered.
    pub fn max_delivery_count(&self) -> u32 {
        self.config().settings.max_delivery_count
    }

    /// Whether an expired message is dead-lettered.
    pub fn dead_lettering_on_message_expiration(&self) -> bool {
        self.config().settings.dead_letters_expired
    }

    /// Where its messages are forwarded.
    pub fn forward_to(&self) -> Option<&str> {
        self.config().settings.forward_to.as_deref()
    }

    /// Where its dead letters are forwarded.
    pub fn forward_dead_lettered_messages_to(&self) -> Option<&str> {
        self.config().settings.forward_dead_letters_to.as_deref()
    }
});

impl QueueDescription {
    /// The present settings, to change and pass to an update.
    pub fn to_options(&self) -> QueueOptions {
        QueueOptions { settings: self.config().settings.clone() }
    }
}

impl TopicDescription {
    /// The present settings, to change and pass to an update.
    pub fn to_options(&self) -> TopicOptions {
        TopicOptions { settings: self.config().settings.clone() }
    }
}

impl SubscriptionDescription {
    /// The name, as it was written at creation.
    pub fn name(&self) -> &str {
        self.config().name()
    }

    /// Whether a message on which a rule fails is dead-lettered.
    pub fn dead_lettering_on_filter_evaluation_exceptions(&self) -> bool {
        self.config().settings.dead_letters_filter_errors
    }

    /// The present settings, to change and pass to an update.
    pub fn to_options(&self) -> SubscriptionOptions {
        SubscriptionOptions { settings: self.config().settings.clone(), rule: None }
    }
}

impl fmt::Debug for QueueDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f.debug_struct("QueueDescription"), self.config(), self.availability())
    }
}

impl fmt::Debug for TopicDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f.debug_struct("TopicDescription"), self.config(), self.availability())
    }
}

impl fmt::Debug for SubscriptionDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(f.debug_struct("SubscriptionDescription"), self.config(), self.availability())
    }
}

/// The limits that the namespace has worked into the settings are left out.
fn show(
    mut shown: fmt::DebugStruct<'_, '_>,
    config: &Config,
    availability: Availability,
) -> fmt::Result {
    shown
        .field("path", &config.path)
        .field("availability", &availability)
        .field("settings", &config.settings)
        .finish_non_exhaustive()
}
