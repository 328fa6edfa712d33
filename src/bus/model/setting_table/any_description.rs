//! A description whose kind of entity is known only at run time.

use std::sync::Arc;

use crate::bus::model::config::Config;
use crate::bus::model::description::{
    Availability, QueueDescription, SubscriptionDescription, TopicDescription,
};
use crate::bus::model::settings::{Kind, Notes, Settings};
use crate::time::Dates;

/// A queue, topic or subscription as it was when it was asked for. The table's rows read its
/// settings.
pub(crate) struct AnyDescription {
    pub(crate) config: Arc<Config>,
    availability: Availability,
}

impl AnyDescription {
    pub(crate) fn new(config: Arc<Config>, availability: Availability) -> AnyDescription {
        AnyDescription { config, availability }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.config.kind
    }

    pub(crate) fn path(&self) -> &str {
        &self.config.path
    }

    /// The whole path of a queue or topic, and the last part of a subscription's.
    pub(crate) fn name(&self) -> &str {
        if self.kind() == Kind::Subscription { self.config.name() } else { self.path() }
    }

    pub(crate) fn dates(&self) -> Dates {
        self.config.dates
    }

    pub(crate) fn availability(&self) -> Availability {
        self.availability
    }

    /// The number of fragments, if the entity is partitioned.
    pub(crate) fn fragments(&self) -> Option<usize> {
        self.config.fragments
    }

    /// Whether its messages or its dead letters go to a target of exactly this name.
    pub(crate) fn forwards_to(&self, name: &str) -> bool {
        self.config.targets().any(|target| target == name)
    }

    pub(crate) fn notes(&self) -> &Notes {
        &self.settings().notes
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.config.settings
    }
}

impl From<QueueDescription> for AnyDescription {
    fn from(QueueDescription(config, availability): QueueDescription) -> AnyDescription {
        AnyDescription { config, availability }
    }
}

impl From<TopicDescription> for AnyDescription {
    fn from(TopicDescription(config, availability): TopicDescription) -> AnyDescription {
        AnyDescription { config, availability }
    }
}

impl From<SubscriptionDescription> for AnyDescription {
    fn from(SubscriptionDescription(config, availability): SubscriptionDescription) -> Self {
        AnyDescription { config, availability }
    }
}
