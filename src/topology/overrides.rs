//! Changing in code what a file says.

use std::sync::Arc;

use super::Topology;
use super::declaration::{Declaration, Override};
use crate::bus::{Kind, QueueOptions, Settings, SubscriptionOptions, TopicOptions};
use crate::error::{Result, ensure, excerpt};
use crate::hub::HubOptions;
use crate::namespace::blueprint::{Wanted, WantedEntity};

impl Topology {
    /// Changes the settings that a queue is about to be given, each time that this is applied.
    ///
    /// # Errors
    /// `Argument` if the file has no such queue.
    pub fn with_queue(
        mut self,
        name: &str,
        change: impl Fn(QueueOptions) -> QueueOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let change: Override<Settings> =
            Arc::new(move |settings| change(QueueOptions { settings }).settings);
        for queue in all_named("queue", name, self.entities_mut(Kind::Queue))? {
            queue.origin.overrides.push(change.clone());
        }
        Ok(self)
    }

    /// Changes the settings that a topic is about to be given.
    pub fn with_topic(
        mut self,
        name: &str,
        change: impl Fn(TopicOptions) -> TopicOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let change: Override<Settings> =
            Arc::new(move |settings| change(TopicOptions { settings }).settings);
        for topic in all_named("topic", name, self.entities_mut(Kind::Topic))? {
            topic.origin.overrides.push(change.clone());
        }
        Ok(self)
    }

    /// Changes the settings that a subscription is about to be given. A rule in the options takes
    /// the place of all of the file's.
    pub fn with_subscription(
        mut self,
        topic: &str,
        name: &str,
        change: impl Fn(SubscriptionOptions) -> SubscriptionOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let rule = change(SubscriptionOptions::new()).rule;
        let change: Override<Settings> =
            Arc::new(move |settings| change(SubscriptionOptions { settings, rule: None }).settings);
        let subscriptions = self
            .entities_mut(Kind::Topic)
            .filter(|entity| entity.name.eq_ignore_ascii_case(topic))
            .flat_map(|entity| &mut entity.children);
        for subscription in all_named("subscription", name, subscriptions)? {
            subscription.origin.overrides.push(change.clone());
            if let Some(rule) = &rule {
                subscription.children = vec![(rule.clone(), subscription.origin.clone())];
            }
        }
        Ok(self)
    }

    /// Changes the settings that an event hub is about to be given.
    pub fn with_hub(
        mut self,
        name: &str,
        change: impl Fn(HubOptions) -> HubOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let change: Override<HubOptions> = Arc::new(change);
        let hubs = self.sections.iter_mut().flat_map(|section| &mut section.blueprint.hubs);
        for hub in all_named("event hub", name, hubs)? {
            hub.origin.hub_overrides.push(change.clone());
        }
        Ok(self)
    }

    fn entities_mut(&mut self, kind: Kind) -> impl Iterator<Item = &mut WantedEntity<Declaration>> {
        let entities = self.sections.iter_mut().flat_map(|section| &mut section.blueprint.entities);
        entities.filter(move |(its_kind, _)| *its_kind == kind).map(|(_, entity)| entity)
    }
}

/// The candidates of this name, of which each section may have one. It is an error if none has.
fn all_named<'a, T, C>(
    what: &str,
    name: &str,
    candidates: impl Iterator<Item = &'a mut Wanted<T, C, Declaration>>,
) -> Result<Vec<&'a mut Wanted<T, C, Declaration>>> {
    let found: Vec<_> =
        candidates.filter(|wanted| wanted.name.eq_ignore_ascii_case(name)).collect();
    ensure!(!found.is_empty(), Argument, "the file has no {what} '{}'", excerpt(name));
    Ok(found)
}
