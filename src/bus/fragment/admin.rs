//! Administration: settings, subscriptions, rules, outages and the end of the entity.

use std::sync::Arc;

use super::Fragment;
use super::queue::QueueState;
use super::queues::TOP_LEVEL_SLOT;
use crate::bus::model::config::Config;
use crate::error::Error;
use crate::filter::{Rule, RuleId};

impl Fragment {
    /// Changes the settings of whatever is in the config's slot, or adds a subscription there.
    pub(crate) fn configure(&mut self, config: Arc<Config>) {
        if config.slot == TOP_LEVEL_SLOT
            && let Some(window) = config.settings.duplicate_window
            && let Some(duplicates) = &mut self.duplicates
        {
            duplicates.set_window(window, self.latest);
            self.trim_ids_by(self.latest);
        }
        match self.queues.get_mut(config.slot) {
            Some(queue) => queue.reconfigure(config, &mut self.context),
            None => self.queues.add_subscription(QueueState::new(config, &self.context)),
        }
    }

    /// Returns the subscription's messages, for the caller to free outside its lock. There are none
    /// if the whole entity has ended meanwhile.
    pub(crate) fn remove_subscription(&mut self, slot: u32) -> Option<impl Sized + use<>> {
        let mut subscription = self.queues.remove_subscription(slot)?;
        subscription.withdraw(&mut self.context);
        Some(subscription)
    }

    /// The rule's subscription must be there first, and stay until the rule is removed.
    pub(crate) fn add_rule(&mut self, id: RuleId, rule: Arc<Rule>) {
        self.rules.insert(id, rule);
    }

    pub(crate) fn remove_rule(&mut self, id: RuleId, rule: &Rule) {
        self.rules.remove(id, rule);
    }

    /// Starts or lifts an outage.
    pub(crate) fn set_down(&mut self, is_down: bool) {
        self.is_down = is_down;
        self.signal_outboxes();
    }

    /// Answers every later call with `error`. Returns all that the fragment held, for the caller to
    /// free outside its lock.
    pub(crate) fn end(&mut self, error: Error) -> Fragment {
        // What stays behind serves no call, so it needs no true index or seed, and saves nothing.
        let config = self.queues.top_level.config.clone();
        let is_durable = false;
        let mut ended = Fragment::new(config, 0, 0, is_durable);
        ended.final_error = Some(error);
        std::mem::replace(self, ended)
    }
}
