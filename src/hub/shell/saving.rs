//! Writing a hub's definition, consumer groups and checkpoints. In memory, nothing is written.

use std::sync::Arc;

use super::Hub;
use super::layout::Layout;
use super::records::{self, CheckpointV1, ConsumerGroupV1, HUB_FAMILIES, HubDefinitionV1};
use crate::call::Call;
use crate::error::Error;
use crate::hub::model::checkpoint::Checkpoint;
use crate::hub::model::config::Config;
use crate::store::{Change, Dependant};

impl Hub {
    pub(super) fn save_new(self: &Arc<Hub>) {
        self.save_definition(&self.layout.read());
        // The store tells the hub directly, because its handles may outlive the namespace's catalogue.
        self.services.store.tell_of_failure(Arc::<Hub>::downgrade(self));
    }

    pub(super) fn save_definition(&self, layout: &Layout) {
        self.services.store.write(|batch| {
            let key = records::definition_key(&layout.config);
            batch.push(Change::put(key, &HubDefinitionV1::from(layout)));
        });
    }

    pub(super) fn save_group(&self, config: &Config, name: &str) {
        self.services.store.write(|batch| {
            let key = records::group_key(config, name);
            batch.push(Change::put(key, &ConsumerGroupV1 { name: name.to_owned() }));
        });
    }

    pub(super) fn save_checkpoint(&self, config: &Config, group: &str, checkpoint: &Checkpoint) {
        self.services.store.write(|batch| {
            let key = records::checkpoint_key(config, group, checkpoint.partition());
            let record = CheckpointV1 { sequence_number: checkpoint.sequence_number() };
            batch.push(Change::put(key, &record));
        });
    }

    pub(super) fn erase_checkpoints(&self, config: &Config, group: &str) {
        self.services.store.write(|batch| {
            batch.push(Change::delete_prefix(records::checkpoints_prefix(config, group)));
        });
    }

    /// Deletes a consumer group's record, and its checkpoints.
    pub(super) fn erase_group(&self, config: &Config, name: &str) {
        self.services.store.write(|batch| {
            batch.push(Change::Delete(records::group_key(config, name)));
            batch.push(Change::delete_prefix(records::checkpoints_prefix(config, name)));
        });
    }

    /// Deletes all of the hub's records. It must have ended, so that it writes no more.
    pub(super) fn erase(&self) {
        let config = self.config();
        self.services.store.write(|batch| {
            for family in HUB_FAMILIES {
                batch.push(Change::delete_prefix(records::hub_prefix(family, &config)));
            }
        });
    }
}

impl Dependant for Hub {
    fn fail(&self, error: Error) {
        self.end(error, &mut Call::internal(&self.services));
    }
}
