//! Writing an entity's definitions and rules to the store. Each fragment writes its own messages.

use super::entity::Entity;
use super::records::DefinitionV1;
use crate::bus::fragment::queue_key;
use crate::bus::model::config::Config;
use crate::filter::Rule;
use crate::name::fold;
use crate::store::{Change, Family, RecordKey, Store};
use crate::time::Time;

impl Entity {
    /// Saves the entity's own definition, or a subscription's.
    pub(super) fn save_definition(&self, config: &Config) {
        self.durable_store().write(|batch| batch.push(self.put_definition(config)));
    }

    pub(super) fn save_new_settings(&self, old: &Config, new: &Config, now: Time) {
        self.durable_store().write(|batch| {
            // The ids that have expired under the old window must stay expired.
            batch.extend(old.purge_ids(now));
            batch.push(self.put_definition(new));
        });
    }

    pub(super) fn save_rule(&self, subscription: &Config, rule: &Rule) {
        self.durable_store().write(|batch| {
            // The serial number brings the rules back in the order in which they were made.
            let record = (batch.next_serial(), rule.clone());
            batch.push(Change::put(self.rule_key(subscription, rule.name()), &record));
        });
    }

    pub(super) fn erase_rule(&self, subscription: &Config, name: &str) {
        let store = self.durable_store();
        store.write(|batch| batch.push(Change::Delete(self.rule_key(subscription, name))));
    }

    /// The fragments must have dropped the subscription, or they could write it again.
    pub(super) fn erase_subscription(&self, subscription: &Config) {
        self.durable_store().write(|batch| {
            let prefixes = [
                self.key_of(Family::Entity, subscription),
                self.key_of(Family::Rule, subscription),
                queue_key(&self.fixed_config, subscription),
            ];
            batch.extend(prefixes.map(Change::delete_prefix));
        });
    }

    /// Deletes the ids of the duplicate indexes, whose records are not kept by fragment.
    pub(super) fn erase_ids(&self) {
        let store = self.durable_store();
        store.write(|batch| batch.push(Change::delete_prefix(self.prefix_in(Family::Ids))));
    }

    /// Deletes all of the entity's records. It must have ended, or it could write them again.
    pub(crate) fn erase(&self) {
        self.durable_store().write(|batch| {
            for family in [Family::Entity, Family::Rule, Family::Queue, Family::Ids] {
                batch.push(Change::delete_prefix(self.prefix_in(family)));
            }
        });
    }

    fn put_definition(&self, config: &Config) -> Change {
        Change::put(self.key_of(Family::Entity, config), &DefinitionV1::from(config))
    }

    fn rule_key(&self, subscription: &Config, name: &str) -> RecordKey {
        self.key_of(Family::Rule, subscription).and_text(&fold(name))
    }

    /// The entity's own records sort before those of its subscriptions.
    fn key_of(&self, family: Family, config: &Config) -> RecordKey {
        let subscription: Option<u64> = if config.slot == 0 { None } else { config.key };
        self.prefix_in(family).and(subscription)
    }

    fn prefix_in(&self, family: Family) -> RecordKey {
        RecordKey::of(family).and(self.fixed_config.key.expect("a live entity has a key"))
    }

    fn durable_store(&self) -> &Store {
        &self.broker.services.store
    }
}
