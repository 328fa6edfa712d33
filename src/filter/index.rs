//! All the rules of a topic, arranged so that a message meets only those that could take it.
//!
//! A message that matches a correlation filter has every fingerprint of the filter. So it is enough
//! to file such a rule under one of its fingerprints, and to look up each of the message's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::fingerprint::{Fingerprint, fingerprints};
use super::{Filter, Rule};
use crate::message::Message;

/// Ids sort by subscription, and within one in the order in which the rules were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RuleId {
    pub(crate) subscription_slot: u32,
    pub(crate) serial: u64,
}

#[derive(Default)]
pub(crate) struct RuleIndex {
    /// The rules that every message must be tried against.
    general: BTreeMap<RuleId, Arc<Rule>>,
    /// The correlation rules, each under one of its fingerprints.
    correlated: HashMap<Fingerprint, Vec<FiledRule>>,
}

struct FiledRule {
    id: RuleId,
    rule: Arc<Rule>,
}

impl RuleIndex {
    pub(crate) fn insert(&mut self, id: RuleId, rule: Arc<Rule>) {
        // The least crowded fingerprint is taken. Filters that share a subject and differ in a
        // property are thus filed under the property.
        let least_crowded = fingerprints_of(&rule)
            .into_iter()
            .min_by_key(|fingerprint| self.correlated.get(fingerprint).map_or(0, Vec::len));
        if let Some(fingerprint) = least_crowded {
            // Most fingerprints have one rule, and a `Vec` would make room for four.
            let filed = self.correlated.entry(fingerprint).or_insert_with(|| Vec::with_capacity(1));
            filed.push(FiledRule { id, rule });
        } else {
            self.general.insert(id, rule);
        }
    }

    pub(crate) fn remove(&mut self, id: RuleId, rule: &Rule) {
        self.general.remove(&id);
        // The index does not remember which fingerprint it chose, so it tries each.
        for fingerprint in fingerprints_of(rule) {
            if let Some(filed_rules) = self.correlated.get_mut(&fingerprint) {
                filed_rules.retain(|filed| filed.id != id);
                if filed_rules.is_empty() {
                    self.correlated.remove(&fingerprint);
                }
            }
        }
    }

    /// The rules that may match, in order of subscription and then of creation.
    pub(crate) fn candidates(&self, message: &Message) -> Vec<(RuleId, &Rule)> {
        let mut candidates: Vec<_> =
            self.general.iter().map(|(id, rule)| (*id, rule.as_ref())).collect();
        if self.correlated.is_empty() {
            return candidates;
        }
        for fingerprint in fingerprints(message) {
            if let Some(filed_rules) = self.correlated.get(&fingerprint) {
                candidates.extend(filed_rules.iter().map(|filed| (filed.id, filed.rule.as_ref())));
            }
        }
        candidates.sort_by_key(|(id, _)| *id);
        // Two properties have one fingerprint if only the case of their names differs.
        candidates.dedup_by_key(|(id, _)| *id);
        candidates
    }
}

/// A rule has no fingerprints unless its filter is a correlation filter.
fn fingerprints_of(rule: &Rule) -> Vec<Fingerprint> {
    match rule.filter() {
        Filter::Correlation(filter) => fingerprints(filter.required()).collect(),
        Filter::True | Filter::False | Filter::Sql(_) => Vec::new(),
    }
}
