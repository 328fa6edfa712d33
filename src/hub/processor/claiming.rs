//! A processor's dealings with the ownership records in its store: renewing, claiming, releasing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use super::balance::next_claim;
use super::instance::{Checkpoints, Instance};
use super::options::LoadBalancing;
use crate::error::Result;
use crate::hub::model::checkpoint::{Checkpoint, Ownership};
use crate::hub::model::position::StartPosition;
use crate::random::Random;

/// Ownerships by partition.
type Ownerships = BTreeMap<usize, Ownership>;

/// What an instance has at the end of a cycle.
pub(super) struct Holdings {
    pub(super) partitions: BTreeSet<usize>,
    /// Empty unless the instance has gained a partition, or orders growth.
    pub(super) checkpoints: Checkpoints,
}

/// How a cycle's holdings differ from the partitions that a processor is reading.
pub(super) struct Change {
    pub(super) lost: Vec<usize>,
    pub(super) gained: Vec<usize>,
}

impl Holdings {
    pub(super) fn change_from(&self, reading: &[usize]) -> Change {
        let reading: BTreeSet<usize> = reading.iter().copied().collect();
        Change {
            lost: reading.difference(&self.partitions).copied().collect(),
            gained: self.partitions.difference(&reading).copied().collect(),
        }
    }
}

impl Instance {
    /// One cycle's work in the store, for an instance that knows of `partition_count` partitions.
    pub(super) async fn renew_and_claim(
        &self,
        partition_count: usize,
        mut random: Random,
    ) -> Result<Holdings> {
        self.check_exists()?;
        let mut ownerships = self.list_ownerships(partition_count).await?;
        for partition in self.held_partitions(&ownerships) {
            self.claim(partition, &mut ownerships).await?;
        }
        while let Some(partition) = self.choose_claim(&ownerships, partition_count, &mut random) {
            let is_claimed = self.claim(partition, &mut ownerships).await?;
            if !is_claimed || self.options.strategy == LoadBalancing::Balanced {
                break;
            }
        }
        let partitions = self.held_partitions(&ownerships);
        let has_gained = partitions.iter().any(|partition| !self.is_tracking(*partition));
        let mut checkpoints = if has_gained || self.options.orders_growth {
            self.list_checkpoints().await?
        } else {
            Checkpoints::new()
        };
        if self.options.orders_growth && self.options.start == StartPosition::Latest {
            self.pin_starts(partition_count, &mut checkpoints).await?;
        }
        Ok(Holdings { partitions, checkpoints })
    }

    /// Gives up every partition that the store has under this instance's name.
    pub(super) async fn release_ownerships(&self) -> Result<()> {
        self.check_exists()?;
        for ownership in self.store.list_ownerships(&self.scope).await? {
            if ownership.owner_id() == self.owner_id {
                let release = ownership.passed_to(Ownership::NOBODY, self.clock().now());
                self.store.claim_ownership(&self.scope, release).await?;
            }
        }
        Ok(())
    }

    /// Leaves out the partitions that only other instances know of.
    async fn list_ownerships(&self, partition_count: usize) -> Result<Ownerships> {
        let mut ownerships = Ownerships::new();
        for ownership in self.store.list_ownerships(&self.scope).await? {
            if ownership.partition() < partition_count {
                ownerships.insert(ownership.partition(), ownership);
            }
        }
        Ok(ownerships)
    }

    fn held_partitions(&self, ownerships: &Ownerships) -> BTreeSet<usize> {
        let held = ownerships.values().filter(|ownership| ownership.owner_id() == self.owner_id);
        held.map(Ownership::partition).collect()
    }

    /// The partition to claim next, or `None` if the instance has its share.
    fn choose_claim(
        &self,
        ownerships: &Ownerships,
        partition_count: usize,
        random: &mut Random,
    ) -> Option<usize> {
        let now = self.clock().now();
        let owners: Vec<Option<&str>> = (0..partition_count)
            .map(|partition| self.live_owner(ownerships.get(&partition)?, now))
            .collect();
        next_claim(&self.owner_id, &owners, random)
    }

    /// `None` if the ownership was given up, or is another instance's and has expired.
    fn live_owner<'a>(&self, ownership: &'a Ownership, now: SystemTime) -> Option<&'a str> {
        let owner = ownership.owner_id();
        let age = now.duration_since(ownership.last_modified()).unwrap_or_default();
        let has_lapsed = owner == Ownership::NOBODY || age >= self.options.ownership_expiry;
        (owner == self.owner_id || !has_lapsed).then_some(owner)
    }

    /// Claims or renews a partition, and tells whether the store accepted that. If it did not, the
    /// ownership that was listed is out of date, and is dropped from `ownerships`.
    async fn claim(&self, partition: usize, ownerships: &mut Ownerships) -> Result<bool> {
        let now = self.clock().now();
        let claim = match ownerships.remove(&partition) {
            Some(listed) => listed.passed_to(&self.owner_id, now),
            None => Ownership::new(partition, &self.owner_id, now),
        };
        let Some(claimed) = self.store.claim_ownership(&self.scope, claim).await? else {
            return Ok(false);
        };
        ownerships.insert(partition, claimed);
        Ok(true)
    }

    /// Writes checkpoints that tell the other instances what `Latest` skips: all that is there when
    /// the group first starts, and nothing of a partition that is added later.
    async fn pin_starts(
        &self,
        partition_count: usize,
        checkpoints: &mut Checkpoints,
    ) -> Result<()> {
        let hub = &self.site.embedded("ordered growth")?.hub;
        let is_first_start = checkpoints.is_empty();
        for partition in 0..partition_count {
            if checkpoints.contains_key(&partition) {
                continue;
            }
            let last = hub.last_event(partition)?;
            let last = last.map_or(Checkpoint::BEFORE_FIRST, |last| last.sequence as i64);
            // A checkpoint must not name an event that a crash could take back.
            hub.services.store.commit().await?;
            let first_growth = hub.growth(0);
            let is_added =
                first_growth.is_some_and(|growth| partition >= growth.partitions_before());
            let start = if is_added && !is_first_start { Checkpoint::BEFORE_FIRST } else { last };
            self.store.update_checkpoint(&self.scope, Checkpoint::new(partition, start)).await?;
            checkpoints.insert(partition, start);
        }
        Ok(())
    }
}
