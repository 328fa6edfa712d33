//! What the admin API and the rules of access ask about entities, beyond the public calls.
//! No question here is throttled or counts as activity.

use crate::bus::Settings;
use crate::bus::model::setting_table::merging::merge_atom;
use crate::bus::model::setting_table::{AnyDescription, Draft};
use crate::error::Result;
use crate::hub::{HubDescription, HubOptions};
use crate::namespace::Namespace;
use crate::time::Time;

/// How much an entity has been used, beyond its counts of messages.
pub(crate) struct Usage {
    /// When it was last used or changed, or the namespace opened.
    pub(crate) last_active: Time,
    // These three are a topic's, and zero for a queue.
    pub(crate) subscriptions: usize,
    pub(crate) sql_filters: usize,
    pub(crate) correlation_filters: usize,
}

pub(crate) struct ConsumerGroupDescription {
    /// The name, as it was written at creation.
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) hub: HubDescription,
}

impl Namespace {
    /// The queue, topic or subscription that a path leads to.
    pub(crate) fn describe_any(&self, path: &str) -> Result<AnyDescription> {
        let (entity, queue, _subqueue) = self.resolve(path)?;
        Ok(AnyDescription::new(queue.config(), entity.availability()))
    }

    pub(crate) fn usage(&self, path: &str) -> Result<Usage> {
        let (entity, queue, _subqueue) = self.resolve(path)?;
        let census = entity.census();
        Ok(Usage {
            last_active: queue.last_active(),
            subscriptions: census.subscriptions,
            sql_filters: census.sql_filters,
            correlation_filters: census.correlation_filters,
        })
    }

    /// The settings that an ATOM description asks for. `live` is the entity that it updates, if any.
    pub(crate) fn settings_from_atom(
        &self,
        draft: Draft,
        live: Option<&AnyDescription>,
    ) -> Result<Settings> {
        merge_atom(draft, live, &self.0.services.plan)
    }

    /// Updates a hub from its present options, with no other change in between.
    pub(crate) fn amend_hub(
        &self,
        name: &str,
        amend: impl Fn(HubOptions) -> Result<HubOptions>,
    ) -> Result<HubDescription> {
        self.change_hub_options(name, &amend)
    }

    /// How many events a reader would pass from the start of every partition to its end.
    pub(crate) fn event_count(&self, hub: &str) -> Result<u64> {
        let lags_from_start = self.0.hubs.find(hub)?.lag(|_partition| None)?;
        Ok(lags_from_start.iter().sum())
    }

    pub(crate) fn describe_consumer_group(
        &self,
        hub: &str,
        name: &str,
    ) -> Result<ConsumerGroupDescription> {
        let hub = self.0.hubs.find(hub)?;
        let name = hub.group(name)?.name.clone();
        let path = hub.group_path(&name);
        Ok(ConsumerGroupDescription { name, path, hub: HubDescription(hub.config()) })
    }
}
