//! A processor's cycle: renew what it owns, claim more, and read what it then holds.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::balance::next_claim;
use super::checkpointer::{Checkpoints, Instance};
use super::{Checkpoint, LoadBalancing, Ownership, Processor, Pump};
use crate::call::Call;
use crate::error::{ErrorKind, Result};
use crate::hub::model::position::StartPosition;
use crate::random::Random;
use crate::shield::report;
use crate::wait::Reply;

type Ownerships = BTreeMap<usize, Ownership>;

/// The partitions that a cycle ended with, and the checkpoints if it needed them.
pub(super) type Holdings = (BTreeSet<usize>, Checkpoints);

impl Processor {
    /// A cycle that is dropped goes on at the next receive. One that fails waits its interval, so
    /// that reading goes on meanwhile, unless there is nothing to read.
    pub(super) async fn run_cycle(&mut self) -> Result<()> {
        let (own, now) = (self.own.0.clone(), self.link.hub.services.clock.time());
        if self.cycle.get_mut().is_none() {
            self.next_cycle = now.plus(own.options.update_interval);
            self.warn_of_unwatched();
            let known = self.reach.min(own.hub.partition_count());
            let random = Random::new(self.random.next_u64());
            *self.cycle.get_mut() =
                Some(Reply::new(async move { own.balance(known, random).await }));
        }
        let Some(cycle) = self.cycle.get_mut() else { return Ok(()) };
        let holdings = cycle.await;
        *self.cycle.get_mut() = None;
        let result = holdings.and_then(|holdings| self.take_up(holdings));
        if result.is_err() && self.pumps.is_empty() {
            self.next_cycle = now;
        }
        result
    }

    /// For events that arrived while another instance, which knew their partition, was running.
    fn warn_of_unwatched(&self) {
        let Instance { hub, group, .. } = &*self.own.0;
        let mut call = Call::internal(&hub.services);
        for partition in (self.reach..hub.partition_count()).filter(|_| hub.services.log.is_on()) {
            if hub.partition_properties(partition).is_ok_and(|own| !own.is_empty()) {
                group.warn_if_unwatched(&hub.name, partition, &mut call);
            }
        }
    }

    /// One partition that cannot be opened does not keep the others from it.
    fn take_up(&mut self, (mine, checkpoints): Holdings) -> Result<()> {
        let lost: Vec<usize> =
            self.pumps.keys().copied().filter(|own| !mine.contains(own)).collect();
        lost.into_iter().for_each(|partition| self.stop(partition));
        // From the start, since a partition that it has just gained may be short of an old end.
        self.passed_growths = 0;
        let mut result = self.pass_growths(&checkpoints);
        let Instance { hub, group, options, furthest, .. } = &*self.own.0;
        for partition in mine {
            let Entry::Vacant(slot) = self.pumps.entry(partition) else { continue };
            let checkpoint = checkpoints.get(&partition).copied();
            let start = checkpoint.map_or(options.start, StartPosition::AfterSequenceNumber);
            match hub.attach(group, partition, start, Some(0), None) {
                Ok(read) => {
                    slot.insert(Pump { read, delivered: None, marked: None });
                    furthest.lock().insert(partition, checkpoint.unwrap_or(-1));
                }
                Err(error) if error.kind() == ErrorKind::ConsumerDisconnected => {
                    report!(warn, target: "hearthbus", partition, %error, "a processor cannot read a partition that it owns");
                }
                Err(error) => result = result.and(Err(error)),
            }
        }
        result
    }
}

impl Instance {
    async fn balance(&self, partitions: usize, mut random: Random) -> Result<Holdings> {
        self.check_exists()?;
        let listed = self.store.list_ownerships(&self.scope).await?.into_iter();
        let mut records: Ownerships = listed.map(|own| (own.partition(), own)).collect();
        records.split_off(&partitions);
        for partition in self.mine(&records) {
            self.claim(partition, &mut records).await?;
        }
        while let Some(partition) = self.wanted(&records, partitions, &mut random) {
            let is_claimed = self.claim(partition, &mut records).await?;
            if !is_claimed || self.options.strategy == LoadBalancing::Balanced {
                break;
            }
        }
        let mine = self.mine(&records);
        let has_gained = !mine.iter().all(|own| self.furthest.lock().contains_key(own));
        let mut checkpoints = if has_gained || self.options.orders_growth {
            self.checkpoints().await?
        } else {
            Checkpoints::new()
        };
        if self.options.orders_growth && self.options.start == StartPosition::Latest {
            self.pin_starts(partitions, &mut checkpoints).await?;
        }
        Ok((mine, checkpoints))
    }

    fn mine(&self, records: &Ownerships) -> BTreeSet<usize> {
        let own = records.values().filter(|record| record.owner_id() == self.owner_id);
        own.map(Ownership::partition).collect()
    }

    fn wanted(
        &self,
        records: &Ownerships,
        partitions: usize,
        random: &mut Random,
    ) -> Option<usize> {
        let now = self.hub.services.clock.now();
        let is_live = |record: &&Ownership| {
            let age = now.duration_since(record.last_modified()).unwrap_or_default();
            record.owner_id() == self.owner_id
                || (!record.owner_id().is_empty() && age < self.options.ownership_expiry)
        };
        let owner = |partition| records.get(&partition).filter(is_live).map(Ownership::owner_id);
        next_claim(&self.owner_id, &(0..partitions).map(owner).collect::<Vec<_>>(), random)
    }

    async fn claim(&self, partition: usize, records: &mut Ownerships) -> Result<bool> {
        let now = self.hub.services.clock.now();
        let record =
            records.remove(&partition).unwrap_or_else(|| Ownership::new(partition, "", now));
        let claimed =
            self.store.claim_ownership(&self.scope, record.passed_to(&self.owner_id, now)).await?;
        let is_claimed = claimed.is_some();
        records.extend(claimed.map(|claimed| (partition, claimed)));
        Ok(is_claimed)
    }

    /// Tells the other instances what `Latest` skips: all that is there when the group first
    /// starts, and nothing of a partition that is added later.
    async fn pin_starts(&self, partitions: usize, checkpoints: &mut Checkpoints) -> Result<()> {
        let is_first_start = checkpoints.is_empty();
        let unpinned: Vec<usize> =
            (0..partitions).filter(|own| !checkpoints.contains_key(own)).collect();
        for partition in unpinned {
            let last = self.hub.partition_properties(partition)?.last_enqueued_sequence_number();
            self.hub.services.store.commit().await?;
            let is_added = self.hub.growth(0).is_some_and(|growth| partition >= growth.ends.len());
            let start = if is_added && !is_first_start { -1 } else { last };
            self.store.update_checkpoint(&self.scope, Checkpoint::new(partition, start)).await?;
            checkpoints.insert(partition, start);
        }
        Ok(())
    }
}
