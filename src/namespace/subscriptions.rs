//! Creating, reading, updating and deleting subscriptions and their rules.

use std::sync::Arc;

use super::Namespace;
use crate::bus::{
    Config, Entity, Kind, QueueShell, Settings, SubscriptionDescription, SubscriptionOptions,
};
use crate::call::Call;
use crate::error::{Error, Result, ensure};
use crate::filter::{Filter, Rule};
use crate::name;

/// Subscriptions and rules. A change affects only later messages.
impl Namespace {
    /// Creates a subscription, whose address is `topic/Subscriptions/name`. Its name has up to 50
    /// letters, digits, `.`, `-` and `_`.
    ///
    /// # Errors
    /// `Argument` for a bad name, setting or rule, `MessagingEntityAlreadyExists`, or
    /// `QuotaExceeded`. Nothing is created then.
    pub fn create_subscription(
        &self,
        topic: &str,
        name: &str,
        options: SubscriptionOptions,
    ) -> Result<SubscriptionDescription> {
        self.change_topic(topic, |topic, call| {
            let config = self.configure_subscription(topic.path(), name, options.settings)?;
            self.add_subscription(topic, config, options.rule, call)
        })
    }

    /// Like [`create_subscription`](Namespace::create_subscription), but a subscription that exists
    /// is left as it is, with its own settings and rules. Of several callers at once, one creates
    /// it and all succeed.
    pub fn create_subscription_if_missing(
        &self,
        topic: &str,
        name: &str,
        options: SubscriptionOptions,
    ) -> Result<SubscriptionDescription> {
        self.0.change(|call| {
            let topic = self.0.find_kind(Kind::Topic, topic)?;
            let on_topic = |error: Error| error.on(topic.path());
            let config = self.configure_subscription(topic.path(), name, options.settings);
            let config = config.map_err(on_topic)?;
            // Finding the subscription changes nothing, so an outage does not prevent it.
            if let Ok(subscription) = topic.queue(Some(name)) {
                return Ok(describe(&topic, &subscription));
            }
            topic.check_available().map_err(on_topic)?;
            self.add_subscription(&topic, config, options.rule, call).map_err(on_topic)
        })
    }

    fn add_subscription(
        &self,
        topic: &Entity,
        config: Config,
        rule: Option<Rule>,
        call: &mut Call<'_>,
    ) -> Result<SubscriptionDescription> {
        self.0.check_targets(&config, None)?;
        let name = config.name().to_owned();
        let rules = vec![rule.unwrap_or_else(default_rule)];
        let subscription = topic.add_subscription(&name, config, rules, call)?;
        Ok(describe(topic, &subscription))
    }

    /// Checks the name and settings of a new subscription.
    pub(super) fn configure_subscription(
        &self,
        topic: &str,
        name: &str,
        settings: Settings,
    ) -> Result<Config> {
        name::check_topic_part("subscription", name)?;
        let path = format!("{topic}/Subscriptions/{name}").into();
        Config::new(Kind::Subscription, path, settings, &self.0.services.plan)
    }

    /// A subscription's settings.
    pub fn get_subscription(&self, topic: &str, name: &str) -> Result<SubscriptionDescription> {
        let topic = self.read_topic(topic)?;
        let subscription = topic.queue(Some(name))?;
        Ok(describe(&topic, &subscription))
    }

    /// Every subscription of a topic, by name.
    pub fn list_subscriptions(&self, topic: &str) -> Result<Vec<SubscriptionDescription>> {
        let topic = self.read_topic(topic)?;
        Ok(subscriptions_of(&topic).map(|subscription| describe(&topic, &subscription)).collect())
    }

    /// Replaces all of a subscription's settings, so start from
    /// [`SubscriptionDescription::to_options`].
    ///
    /// # Errors
    /// `Argument` for a change to sessions, or for options with a rule.
    pub fn update_subscription(
        &self,
        topic: &str,
        name: &str,
        options: SubscriptionOptions,
    ) -> Result<SubscriptionDescription> {
        ensure!(
            options.rule.is_none(),
            Argument,
            rust_hint = "use create_rule or update_rule",
            "an update cannot set a rule; create or update the rule on its own"
        );
        self.change_topic(topic, |topic, call| {
            let subscription = topic.queue(Some(name))?;
            self.reconfigure(topic, &subscription, options.settings, call)?;
            Ok(describe(topic, &subscription))
        })
    }

    /// Deletes a subscription with its rules and messages.
    pub fn delete_subscription(&self, topic: &str, name: &str) -> Result<()> {
        self.change_topic(topic, |topic, call| topic.remove_subscription(name, call))
    }

    /// Adds a rule beside the subscription's others. To narrow a subscription, also delete
    /// [`Rule::DEFAULT_NAME`].
    ///
    /// # Errors
    /// `Argument` for a bad name or an empty correlation filter, `MessagingEntityAlreadyExists`,
    /// or `QuotaExceeded` past the topic's 2,000 SQL or 100,000 correlation filters.
    pub fn create_rule(&self, topic: &str, subscription: &str, rule: Rule) -> Result<()> {
        self.change_topic(topic, |topic, call| topic.add_rule(subscription, rule, call))
    }

    /// One rule of a subscription.
    pub fn get_rule(&self, topic: &str, subscription: &str, name: &str) -> Result<Rule> {
        self.read_topic(topic)?.rule(subscription, name)
    }

    /// Every rule of a subscription, by name.
    pub fn list_rules(&self, topic: &str, subscription: &str) -> Result<Vec<Rule>> {
        self.read_topic(topic)?.rules(subscription)
    }

    /// Replaces the rule of the same name. No message meets both or neither.
    pub fn update_rule(&self, topic: &str, subscription: &str, rule: Rule) -> Result<()> {
        self.change_topic(topic, |topic, call| topic.replace_rule(subscription, rule, call))
    }

    /// Deletes a rule. A subscription without rules takes nothing.
    pub fn delete_rule(&self, topic: &str, subscription: &str, name: &str) -> Result<()> {
        self.change_topic(topic, |topic, call| topic.remove_rule(subscription, name, call))
    }

    /// Creates or replaces a rule as Resource Manager is reported to: a subscription's first rule
    /// takes the place of the one that it started with.
    #[cfg(feature = "amqp")]
    pub(crate) fn put_rule(&self, topic: &str, subscription: &str, rule: Rule) -> Result<()> {
        self.change_topic(topic, |topic, call| {
            if topic.rule(subscription, rule.name()).is_ok() {
                return topic.replace_rule(subscription, rule, call);
            }
            let loses_default_rule = has_only_default_rule(&topic.rules(subscription)?);
            topic.add_rule(subscription, rule, call)?;
            if loses_default_rule {
                topic.remove_rule(subscription, Rule::DEFAULT_NAME, call)?;
            }
            Ok(())
        })
    }

    fn read_topic(&self, name: &str) -> Result<Arc<Entity>> {
        self.0.admit()?;
        self.0.find_kind(Kind::Topic, name)
    }

    fn change_topic<T>(
        &self,
        name: &str,
        change: impl FnOnce(&Entity, &mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        self.0.change(|call| {
            let topic = self.0.find_kind(Kind::Topic, name)?;
            let on_topic = |error: Error| error.on(topic.path());
            topic.check_available().map_err(on_topic)?;
            change(&topic, call).map_err(on_topic)
        })
    }
}

/// The rule of a subscription that is created without one. It takes every message.
pub(super) fn default_rule() -> Rule {
    Rule::new(Rule::DEFAULT_NAME, Filter::True)
}

/// Whether a subscription has the rules that it would start with.
#[cfg(feature = "topology")]
pub(super) fn has_only_default_rule(rules: &[Rule]) -> bool {
    rules == [default_rule()]
}

/// An entity's subscriptions, by name. The first of its queues is the entity itself.
pub(super) fn subscriptions_of(entity: &Entity) -> impl Iterator<Item = Arc<QueueShell>> {
    entity.queues().into_iter().skip(1)
}

fn describe(topic: &Entity, subscription: &QueueShell) -> SubscriptionDescription {
    SubscriptionDescription(subscription.config(), topic.availability())
}
