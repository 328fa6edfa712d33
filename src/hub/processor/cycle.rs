//! A processor's cycle: renew what it owns, claim more, and read what it then holds.

use std::collections::BTreeMap;

use super::{Checkpoint, Ownership, Processor, Pump, Strategy};
use crate::error::{ErrorKind, Result};
use crate::hub::balance::next_claim;
use crate::hub::position::StartPosition;
use crate::hub::shell::Call;

type Ownerships = BTreeMap<usize, Ownership>;

impl Processor {
    /// A cycle that fails waits its interval like any other, so that reading goes on meanwhile.
    /// One that is dropped starts again from what the store says.
    pub(super) async fn run_cycle(&mut self) -> Result<()> {
        let started = self.link.hub.services.clock.time();
        self.warn_of_unwatched();
        let result = self.balance().await;
        self.next_cycle = started.plus(self.options.update_interval);
        result
    }

    /// For events that arrived while another instance, which knew their partition, was running.
    fn warn_of_unwatched(&self) {
        let hub = &self.link.hub;
        let mut call = Call::plain(&hub.services);
        for partition in self.reach()..hub.partition_count() {
            if hub.services.log.is_on()
                && hub.partition_properties(partition).is_ok_and(|own| !own.is_empty())
            {
                self.group.warn_if_unwatched(&hub.name, partition, &mut call);
            }
        }
    }

    async fn balance(&mut self) -> Result<()> {
        if self.options.discovers_partitions {
            self.known_partitions = self.link.hub.partition_count();
        }
        let listed = self.store.list_ownerships(&self.scope).await?.into_iter();
        let mut records: Ownerships = listed.map(|own| (own.partition(), own)).collect();
        records.split_off(&self.known_partitions);
        for partition in self.mine(&records) {
            self.claim(partition, &mut records).await?;
        }
        while let Some(partition) = self.wanted(&records) {
            let is_claimed = self.claim(partition, &mut records).await?;
            if !is_claimed || self.options.strategy == Strategy::Balanced {
                break;
            }
        }
        let mine = self.mine(&records);
        for partition in self.owned_partitions() {
            if mine.binary_search(&partition).is_err() {
                self.stop(partition);
            }
        }
        self.start_pumps(mine).await
    }

    fn mine(&self, records: &Ownerships) -> Vec<usize> {
        let own = records.values().filter(|record| record.owner_id() == self.owner_id);
        own.map(Ownership::partition).collect()
    }

    fn wanted(&mut self, records: &Ownerships) -> Option<usize> {
        let now = self.link.hub.services.clock.now();
        let is_live = |record: &&Ownership| {
            let age = now.duration_since(record.last_modified()).unwrap_or_default();
            record.owner_id() == self.owner_id
                || (!record.owner_id().is_empty() && age < self.options.ownership_expiry)
        };
        let owner = |partition| records.get(&partition).filter(is_live).map(Ownership::owner_id);
        let owners: Vec<_> = (0..self.known_partitions).map(owner).collect();
        next_claim(&self.owner_id, &owners, &mut self.random)
    }

    async fn claim(&self, partition: usize, records: &mut Ownerships) -> Result<bool> {
        let now = self.link.hub.services.clock.now();
        let record =
            records.remove(&partition).unwrap_or_else(|| Ownership::new(partition, "", now));
        let claimed =
            self.store.claim_ownership(&self.scope, record.passed_to(&self.owner_id, now)).await?;
        let is_claimed = claimed.is_some();
        records.extend(claimed.map(|claimed| (partition, claimed)));
        Ok(is_claimed)
    }

    pub(super) async fn checkpoints(&self) -> Result<BTreeMap<usize, i64>> {
        let listed = self.store.list_checkpoints(&self.scope).await?.into_iter();
        Ok(listed.map(|own| (own.partition(), own.sequence_number())).collect())
    }

    /// One partition that cannot be opened does not keep the others from it.
    async fn start_pumps(&mut self, mut partitions: Vec<usize>) -> Result<()> {
        partitions.retain(|partition| !self.pumps.contains_key(partition));
        if partitions.is_empty() {
            return Ok(());
        }
        let (checkpoints, mut result) = (self.checkpoints().await?, Ok(()));
        for partition in partitions {
            match self.start_pump(partition, checkpoints.get(&partition).copied()).await {
                Err(error) if error.kind() == ErrorKind::ConsumerDisconnected => {}
                started => result = result.and(started),
            }
        }
        result
    }

    async fn start_pump(&mut self, partition: usize, mut checkpoint: Option<i64>) -> Result<()> {
        let hub = &self.link.hub;
        // The other instances must know which events this one skips.
        if checkpoint.is_none()
            && self.options.orders_growth
            && self.options.start == StartPosition::Latest
        {
            let last = hub.partition_properties(partition)?.last_enqueued_sequence_number();
            self.store.update_checkpoint(&self.scope, Checkpoint::new(partition, last)).await?;
            checkpoint = Some(last);
        }
        let start = checkpoint.map_or(self.options.start, StartPosition::AfterSequenceNumber);
        let read = hub.attach(&self.group, partition, start, Some(0))?;
        let checkpointed = checkpoint.and_then(|number| number.try_into().ok());
        self.pumps.insert(partition, Pump { read, delivered: None, marked: None, checkpointed });
        Ok(())
    }
}
