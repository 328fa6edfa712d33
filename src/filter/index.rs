//! All the rules of a topic, arranged so that a message meets only those that could take it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::correlation::fingerprints;
use super::{Filter, Rule};
use crate::message::Message;

/// A subscription's slot, then a number that orders its rules.
pub(crate) type RuleId = (u32, u64);

#[derive(Default)]
pub(crate) struct RuleIndex {
    /// Rules that every message must be tried against.
    general: BTreeMap<RuleId, Arc<Rule>>,
    /// Correlation rules, each under one of its values.
    correlated: HashMap<u64, Vec<(RuleId, Arc<Rule>)>>,
}

impl RuleIndex {
    pub(crate) fn insert(&mut self, id: RuleId, rule: Arc<Rule>) {
        // Filters that share a subject and differ in a property are filed under the property.
        let crowding = |value: &u64| self.correlated.get(value).map_or(0, Vec::len);
        match values_of(&rule).min_by_key(crowding) {
            Some(value) => {
                let rules = self.correlated.entry(value).or_insert_with(|| Vec::with_capacity(1));
                rules.push((id, rule));
            }
            None => drop(self.general.insert(id, rule)),
        }
    }

    pub(crate) fn remove(&mut self, id: RuleId, rule: &Rule) {
        self.general.remove(&id);
        for value in values_of(rule) {
            let Some(rules) = self.correlated.get_mut(&value) else { continue };
            rules.retain(|(own, _)| *own != id);
            if rules.is_empty() {
                self.correlated.remove(&value);
            }
        }
    }

    /// The rules that may match, in order of subscription and then of creation.
    pub(crate) fn candidates(&self, message: &Message) -> Vec<(RuleId, &Rule)> {
        let mut found: Vec<_> = self.general.iter().map(|(id, rule)| (*id, &**rule)).collect();
        if !self.correlated.is_empty() {
            let filed = fingerprints(message).filter_map(|value| self.correlated.get(&value));
            found.extend(filed.flatten().map(|(id, rule)| (*id, &**rule)));
            found.sort_by_key(|(id, _)| *id);
            found.dedup_by_key(|(id, _)| *id);
        }
        found
    }
}

fn values_of(rule: &Rule) -> impl Iterator<Item = u64> + use<> {
    let values: Vec<u64> = match rule.filter() {
        Filter::Correlation(filter) => fingerprints(filter.required()).collect(),
        _ => Vec::new(),
    };
    values.into_iter()
}
