//! The list of a topic's subscriptions and their rules, and the limits on both.
//!
//! It only keeps the list. `topic` carries each change to the fragments and the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::queue::QueueShell;
use crate::error::{Error, Result, ensure};
use crate::filter::{Rule, RuleId};
use crate::name::{self, fold};
use crate::tier::Plan;

const MAX_CORRELATION_FILTERS: usize = 100_000;

pub(super) struct Subscriptions {
    topic: Arc<str>,
    /// By folded name.
    by_name: BTreeMap<String, Subscription>,
    /// The slots of deleted subscriptions, which new ones take first.
    free_slots: Vec<u32>,
    rules_made: u64,
    /// A filter that is always true or false counts as SQL, as on Azure.
    pub(super) sql_filters: usize,
    pub(super) correlation_filters: usize,
}

struct Subscription {
    queue: Arc<QueueShell>,
    /// By folded name.
    rules: BTreeMap<String, ListedRule>,
}

/// A rule, with the id by which the fragments know it.
#[derive(Clone)]
pub(super) struct ListedRule {
    pub(super) id: RuleId,
    pub(super) rule: Arc<Rule>,
}

/// A rule that has been listed, and the one of the same name that it replaces.
pub(super) struct RuleChange {
    pub(super) added: ListedRule,
    pub(super) replaced: Option<ListedRule>,
}

impl Subscriptions {
    pub(super) fn of(topic: Arc<str>) -> Subscriptions {
        Subscriptions {
            topic,
            by_name: BTreeMap::new(),
            free_slots: Vec::new(),
            rules_made: 0,
            sql_filters: 0,
            correlation_filters: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.by_name.len()
    }

    pub(super) fn rule_count(&self) -> usize {
        self.sql_filters + self.correlation_filters
    }

    /// In order of name.
    pub(super) fn queues(&self) -> impl Iterator<Item = &Arc<QueueShell>> {
        self.by_name.values().map(|subscription| &subscription.queue)
    }

    pub(super) fn queue(&self, name: &str) -> Result<Arc<QueueShell>> {
        Ok(self.find(name)?.queue.clone())
    }

    /// `path` is the one that the new subscription would have.
    pub(super) fn check_new(&self, name: &str, path: &str, plan: &Plan) -> Result<()> {
        if self.by_name.contains_key(&*fold(name)) {
            return Err(name::already_exists(path));
        }
        let most = plan.limits.subscriptions;
        ensure!(
            self.len() < most,
            QuotaExceeded,
            "the topic '{}' has {most} subscriptions, which is its limit",
            self.topic
        );
        Ok(())
    }

    /// The slot for a subscription that is about to be inserted. Slot zero is the topic's.
    pub(super) fn take_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or(self.len() as u32 + 1)
    }

    pub(super) fn insert(&mut self, name: &str, queue: Arc<QueueShell>) {
        let subscription = Subscription { queue, rules: BTreeMap::new() };
        self.by_name.insert(fold(name).into_owned(), subscription);
    }

    /// Gives back the subscription's rules.
    pub(super) fn remove(&mut self, name: &str) -> Result<Vec<ListedRule>> {
        let subscription =
            self.by_name.remove(&*fold(name)).ok_or_else(|| missing(&self.topic, name))?;
        self.free_slots.push(subscription.queue.config().slot);
        for listed in subscription.rules.values() {
            *self.filters_like(&listed.rule) -= 1;
        }
        Ok(subscription.rules.into_values().collect())
    }

    /// In order of name.
    pub(super) fn rules(&self, subscription: &str) -> Result<Vec<Rule>> {
        let rules = self.find(subscription)?.rules.values();
        Ok(rules.map(|listed| Rule::clone(&listed.rule)).collect())
    }

    pub(super) fn rule(&self, subscription: &str, name: &str) -> Result<&Rule> {
        let subscription = self.find(subscription)?;
        match subscription.rules.get(&*fold(name)) {
            Some(listed) => Ok(&listed.rule),
            None => Err(name::not_found(&subscription.rule_path(name))),
        }
    }

    pub(super) fn check_rule_is_new(&self, subscription: &str, name: &str) -> Result<()> {
        let subscription = self.find(subscription)?;
        if subscription.rules.contains_key(&*fold(name)) {
            return Err(name::already_exists(&subscription.rule_path(name)));
        }
        Ok(())
    }

    /// Whether the topic can take one more filter of this rule's kind.
    pub(super) fn check_room_for(&self, rule: &Rule, plan: &Plan) -> Result<()> {
        let max_subscriptions = plan.limits.subscriptions;
        let (kind, count, most) = if rule.is_correlation() {
            (
                "correlation",
                self.correlation_filters,
                MAX_CORRELATION_FILTERS.max(max_subscriptions),
            )
        } else {
            ("SQL", self.sql_filters, max_subscriptions)
        };
        ensure!(
            count < most,
            QuotaExceeded,
            "the topic '{}' has {most} {kind} filters, which is its limit",
            self.topic
        );
        Ok(())
    }

    /// Lists a valid rule, in place of any of the same name.
    pub(super) fn put_rule(&mut self, subscription: &str, rule: Rule) -> Result<RuleChange> {
        self.rules_made += 1;
        let serial = self.rules_made;
        let subscription = self.find_mut(subscription)?;
        let id = RuleId { subscription_slot: subscription.queue.config().slot, serial };
        let added = ListedRule { id, rule: Arc::new(rule) };
        let name = fold(added.rule.name()).into_owned();
        let replaced = subscription.rules.insert(name, added.clone());
        if let Some(replaced) = &replaced {
            *self.filters_like(&replaced.rule) -= 1;
        }
        *self.filters_like(&added.rule) += 1;
        Ok(RuleChange { added, replaced })
    }

    pub(super) fn remove_rule(&mut self, subscription: &str, name: &str) -> Result<ListedRule> {
        let subscription = self.find_mut(subscription)?;
        let removed = subscription.rules.remove(&*fold(name));
        let removed = removed.ok_or_else(|| name::not_found(&subscription.rule_path(name)))?;
        *self.filters_like(&removed.rule) -= 1;
        Ok(removed)
    }

    fn filters_like(&mut self, rule: &Rule) -> &mut usize {
        if rule.is_correlation() { &mut self.correlation_filters } else { &mut self.sql_filters }
    }

    fn find(&self, name: &str) -> Result<&Subscription> {
        self.by_name.get(&*fold(name)).ok_or_else(|| missing(&self.topic, name))
    }

    fn find_mut(&mut self, name: &str) -> Result<&mut Subscription> {
        self.by_name.get_mut(&*fold(name)).ok_or_else(|| missing(&self.topic, name))
    }
}

impl Subscription {
    fn rule_path(&self, rule: &str) -> String {
        format!("{}/Rules/{rule}", self.queue.config().path)
    }
}

fn missing(topic: &str, subscription: &str) -> Error {
    name::not_found(&format!("{topic}/Subscriptions/{subscription}"))
}
