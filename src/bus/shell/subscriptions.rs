//! A topic's subscriptions and their rules. The namespace makes the changes one at a time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Entity, QueueShell};
use crate::bus::model::config::Config;
use crate::call::Call;
use crate::error::{Result, ensure};
use crate::filter::{Rule, RuleId};
use crate::name::{self, fold};
use crate::time::Time;

const MAX_CORRELATION_FILTERS: usize = 100_000;

#[derive(Default)]
pub(super) struct Subscriptions {
    by_name: BTreeMap<String, Subscription>,
    free_slots: Vec<u32>,
    rules_made: u64,
    sql_filters: usize,
    correlation_filters: usize,
}

struct Subscription {
    queue: Arc<QueueShell>,
    rules: BTreeMap<String, (RuleId, Arc<Rule>)>,
}

impl Subscriptions {
    fn get(&mut self, topic: &str, name: &str) -> Result<&mut Subscription> {
        let found = self.by_name.get_mut(&*fold(name));
        found.ok_or_else(|| name::not_found(&format!("{topic}/Subscriptions/{name}")))
    }

    /// A filter that is always true or false counts as SQL, as on Azure.
    fn count_of(&mut self, rule: &Rule) -> &mut usize {
        if rule.is_correlation() { &mut self.correlation_filters } else { &mut self.sql_filters }
    }
}

fn rule_path(subscription: &Subscription, rule: &str) -> String {
    format!("{}/Rules/{rule}", subscription.queue.config().path)
}

impl Entity {
    /// The entity's own queue, then those of its subscriptions by name.
    pub(crate) fn queues(&self) -> Vec<Arc<QueueShell>> {
        let all = self.subscriptions.lock();
        [&self.top_level]
            .into_iter()
            .chain(all.by_name.values().map(|own| &own.queue))
            .cloned()
            .collect()
    }

    pub(crate) fn queue(&self, subscription: Option<&str>) -> Result<Arc<QueueShell>> {
        let Some(name) = subscription else { return Ok(self.top_level.clone()) };
        Ok(self.subscriptions.lock().get(self.path(), name)?.queue.clone())
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn census(&self) -> [usize; 3] {
        let all = self.subscriptions.lock();
        [all.by_name.len(), all.sql_filters, all.correlation_filters]
    }

    pub(crate) fn queue_in_slot(&self, slot: u32) -> Option<Arc<QueueShell>> {
        let Some(index) = slot.checked_sub(1) else { return Some(self.top_level.clone()) };
        self.cells[0].guarded.lock().queues.get(index as usize)?.clone()
    }

    pub(crate) fn add_subscription(
        &self,
        name: &str,
        config: Config,
        rules: Vec<Rule>,
        call: &mut Call<'_>,
    ) -> Result<Arc<QueueShell>> {
        let mut all = self.subscriptions.lock();
        if all.by_name.contains_key(&*fold(name)) {
            return Err(name::already_exists(&config.path));
        }
        let most = self.broker.services.plan.limits.subscriptions;
        ensure!(
            all.by_name.len() < most,
            QuotaExceeded,
            "the topic '{}' has {most} subscriptions, which is its limit",
            self.path()
        );
        rules.iter().try_for_each(|rule| self.check_rule(&mut all, rule))?;
        call.doubt(&config.path, config.settings.doubt());
        let slot = all.free_slots.pop().unwrap_or(all.by_name.len() as u32 + 1);
        let config = Arc::new(config.identified(slot, self.broker.services.draw(), call.now));
        self.save(&config, None);
        let queue = Arc::new(QueueShell::new(config.clone(), self.cells.len()));
        self.change_fragments(call, |index, guarded, call| {
            guarded.fragment.configure(config.clone());
            guarded.queues.resize(guarded.queues.len().max(slot as usize), None);
            guarded.queues[slot as usize - 1] = Some(queue.clone());
            queue.alert(index, call);
        });
        let subscription = Subscription { queue: queue.clone(), rules: BTreeMap::new() };
        all.by_name.insert(fold(name).into_owned(), subscription);
        self.start_timers(&queue);
        rules
            .into_iter()
            .try_for_each(|rule| self.file_rule(&mut all, name, rule, call))
            .map(|()| queue)
    }

    pub(crate) fn remove_subscription(&self, name: &str, call: &mut Call<'_>) -> Result<()> {
        let _still = self.broker.forwarder.pause();
        let mut all = self.subscriptions.lock();
        let subscription = all.get(self.path(), name)?;
        let (queue, rules) = (subscription.queue.clone(), std::mem::take(&mut subscription.rules));
        let slot = queue.config().slot;
        rules.into_values().for_each(|(id, rule)| self.unfile_rule(&mut all, id, &rule, call));
        self.change_fragments(call, |index, guarded, call| {
            guarded.queues[slot as usize - 1] = None;
            queue.alert(index, call);
            guarded.fragment.remove_subscription(slot)
        });
        self.erase(&queue.config());
        self.check_idleness_at(&queue, Time::NEVER);
        all.by_name.remove(&*fold(name));
        all.free_slots.push(slot);
        Ok(())
    }

    pub(crate) fn rules(&self, subscription: &str) -> Result<Vec<Rule>> {
        let mut all = self.subscriptions.lock();
        Ok(all
            .get(self.path(), subscription)?
            .rules
            .values()
            .map(|(_, rule)| Rule::clone(rule))
            .collect())
    }

    pub(crate) fn rule(&self, subscription: &str, name: &str) -> Result<Rule> {
        let mut all = self.subscriptions.lock();
        let own = all.get(self.path(), subscription)?;
        let found = own.rules.get(&*fold(name)).map(|(_, rule)| Rule::clone(rule));
        found.ok_or_else(|| name::not_found(&rule_path(own, name)))
    }

    pub(crate) fn add_rule(
        &self,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut all = self.subscriptions.lock();
        let own = all.get(self.path(), subscription)?;
        if own.rules.contains_key(&*fold(rule.name())) {
            return Err(name::already_exists(&rule_path(own, rule.name())));
        }
        self.check_rule(&mut all, &rule)?;
        self.file_rule(&mut all, subscription, rule, call)
    }

    /// Each fragment swaps the rules in one step, so no message meets both or neither.
    pub(crate) fn replace_rule(
        &self,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let old = self.rule(subscription, rule.name())?;
        let mut all = self.subscriptions.lock();
        rule.validate()?;
        if old.is_correlation() != rule.is_correlation() {
            self.check_rule(&mut all, &rule)?;
        }
        self.file_rule(&mut all, subscription, rule, call)
    }

    pub(crate) fn remove_rule(
        &self,
        subscription: &str,
        name: &str,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut all = self.subscriptions.lock();
        let own = all.get(self.path(), subscription)?;
        let removed = own.rules.remove(&*fold(name));
        let (id, rule) = removed.ok_or_else(|| name::not_found(&rule_path(own, name)))?;
        self.save_rule(&own.queue.config(), name, None);
        self.unfile_rule(&mut all, id, &rule, call);
        Ok(())
    }

    fn check_rule(&self, all: &mut Subscriptions, rule: &Rule) -> Result<()> {
        rule.validate()?;
        let subscriptions = self.broker.services.plan.limits.subscriptions;
        let (what, most) = if rule.is_correlation() {
            ("correlation", MAX_CORRELATION_FILTERS.max(subscriptions))
        } else {
            ("SQL", subscriptions)
        };
        ensure!(
            *all.count_of(rule) < most,
            QuotaExceeded,
            "the topic '{}' has {most} {what} filters, which is its limit",
            self.path()
        );
        Ok(())
    }

    /// Adds a valid rule, in place of any of the same name.
    fn file_rule(
        &self,
        all: &mut Subscriptions,
        subscription: &str,
        rule: Rule,
        call: &mut Call<'_>,
    ) -> Result<()> {
        all.rules_made += 1;
        let (serial, rule) = (all.rules_made, Arc::new(rule));
        let own = all.get(self.path(), subscription)?;
        let id = (own.queue.config().slot, serial);
        self.touch(&own.queue, call.now);
        call.doubt(&own.queue.config().path, rule.doubt());
        self.save_rule(&own.queue.config(), rule.name(), Some(&rule));
        let old = own.rules.insert(fold(rule.name()).into_owned(), (id, rule.clone()));
        self.change_fragments(call, |_, guarded, _| {
            old.iter().for_each(|(id, old)| guarded.fragment.remove_rule(*id, old));
            guarded.fragment.add_rule(id, rule.clone());
        });
        old.iter().for_each(|(_, old)| *all.count_of(old) -= 1);
        *all.count_of(&rule) += 1;
        self.rule_count.store(all.sql_filters + all.correlation_filters, Ordering::Relaxed);
        Ok(())
    }

    fn unfile_rule(&self, all: &mut Subscriptions, id: RuleId, rule: &Rule, call: &mut Call<'_>) {
        self.change_fragments(call, |_, guarded, _| guarded.fragment.remove_rule(id, rule));
        *all.count_of(rule) -= 1;
        self.rule_count.fetch_sub(1, Ordering::Relaxed);
    }
}
