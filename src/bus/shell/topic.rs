//! Changing a topic's subscriptions and rules: in its list, on disk and in each fragment. The
//! namespace makes the changes one at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::entity::Entity;
use super::queue::QueueShell;
use super::subscriptions::{ListedRule, RuleChange, Subscriptions};
use crate::bus::model::config::Config;
use crate::call::Call;
use crate::error::Result;
use crate::filter::Rule;
use crate::time::Time;

impl Entity {
    /// The entity's own queue, and then those of its subscriptions by name.
    pub(crate) fn queues(&self) -> Vec<Arc<QueueShell>> {
        let mut queues = vec![self.top_level.clone()];
        queues.extend(self.subscriptions.lock().queues().cloned());
        queues
    }

    /// A subscription's queue, or else the entity's own.
    pub(crate) fn queue(&self, subscription: Option<&str>) -> Result<Arc<QueueShell>> {
        match subscription {
            Some(name) => self.subscriptions.lock().queue(name),
            None => Ok(self.top_level.clone()),
        }
    }

    pub(crate) fn queue_in_slot(&self, slot: u32) -> Option<Arc<QueueShell>> {
        match slot {
            0 => Some(self.top_level.clone()),
            _ => self.fragments.subscription_in_slot(slot),
        }
    }

    pub(crate) fn add_subscription(
        &self,
        name: &str,
        config: Config,
        rules: Vec<Rule>,
        call: &mut Call<'_>,
    ) -> Result<Arc<QueueShell>> {
        let services = &self.broker.services;
        let mut subscriptions = self.subscriptions.lock();
        subscriptions.check_new(name, &config.path, &services.plan)?;
        for rule in &rules {
            rule.validate()?;
            subscriptions.check_room_for(rule, &services.plan)?;
        }
        call.doubt(&config.path, config.settings.doubt());
        let slot = subscriptions.take_slot();
        let config = Arc::new(config.identified(slot, services.draw(), call.now));
        self.save_definition(&config);
        let queue = Arc::new(QueueShell::new(config.clone(), self.fragments.len()));
        self.fragments.change_each(call, |index, guarded, call| {
            guarded.fragment.configure(config.clone());
            guarded.set_subscription(slot, Some(queue.clone()));
            queue.alert(index, call);
        });
        subscriptions.insert(name, queue.clone());
        self.start_timers(&queue);
        for rule in rules {
            self.put_rule(&mut subscriptions, name, rule, call)?;
        }
        Ok(queue)
    }

    pub(crate) fn remove_subscription(&self, name: &str, call: &mut Call<'_>) -> Result<()> {
        let _no_forwarding = self.broker.forwarder.pause();
        let mut subscriptions = self.subscriptions.lock();
        let queue = subscriptions.queue(name)?;
        let config = queue.config();
        let rules = subscriptions.remove(name)?;
        self.withdraw_rules(&subscriptions, &rules, call);
        self.fragments.change_each(call, |index, guarded, call| {
            guarded.set_subscription(config.slot, None);
            queue.alert(index, call);
            guarded.fragment.remove_subscription(config.slot)
        });
        self.erase_subscription(&config);
        self.check_idleness_at(&queue, Time::NEVER);
        Ok(())
    }

    pub(crate) fn rules(&self, subscription: &str) -> Result<Vec<Rule>> {
        self.subscriptions.lock().rules(subscription)
    }

    pub(crate) fn rule(&self, subscription: &str, name: &str) -> Result<Rule> {
        self.subscriptions.lock().rule(subscription, name).cloned()
    }

    pub(crate) fn add_rule(
        &self,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut subscriptions = self.subscriptions.lock();
        subscriptions.check_rule_is_new(subscription, rule.name())?;
        rule.validate()?;
        subscriptions.check_room_for(&rule, &self.broker.services.plan)?;
        self.put_rule(&mut subscriptions, subscription, rule, call)
    }

    pub(crate) fn replace_rule(
        &self,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut subscriptions = self.subscriptions.lock();
        let old = subscriptions.rule(subscription, rule.name())?;
        rule.validate()?;
        if old.is_correlation() != rule.is_correlation() {
            subscriptions.check_room_for(&rule, &self.broker.services.plan)?;
        }
        self.put_rule(&mut subscriptions, subscription, rule, call)
    }

    pub(crate) fn remove_rule(
        &self,
        subscription: &str,
        name: &str,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut subscriptions = self.subscriptions.lock();
        let removed = subscriptions.remove_rule(subscription, name)?;
        self.erase_rule(&subscriptions.queue(subscription)?.config(), name);
        self.withdraw_rules(&subscriptions, &[removed], call);
        Ok(())
    }

    /// Adds a valid rule, in place of any of the same name. Each fragment swaps the two in one step,
    /// so no message meets both or neither.
    fn put_rule(
        &self,
        subscriptions: &mut Subscriptions,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let queue = subscriptions.queue(subscription)?;
        self.record_activity(&queue, call.now);
        call.doubt(&queue.config().path, rule.doubt());
        self.save_rule(&queue.config(), &rule);
        let RuleChange { added, replaced } = subscriptions.put_rule(subscription, rule)?;
        self.fragments.change_each(call, |_, guarded, _| {
            if let Some(replaced) = &replaced {
                guarded.fragment.remove_rule(replaced.id, &replaced.rule);
            }
            guarded.fragment.add_rule(added.id, added.rule.clone());
        });
        self.rule_count.store(subscriptions.rule_count(), Ordering::Relaxed);
        Ok(())
    }

    /// Takes rules that are no longer listed out of the fragments.
    fn withdraw_rules(
        &self,
        subscriptions: &Subscriptions,
        rules: &[ListedRule],
        call: &mut Call<'_>,
    ) {
        for ListedRule { id, rule } in rules {
            self.fragments
                .change_each(call, |_, guarded, _| guarded.fragment.remove_rule(*id, rule));
        }
        self.rule_count.store(subscriptions.rule_count(), Ordering::Relaxed);
    }
}
