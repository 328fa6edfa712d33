//! Reading queues and topics back from the store.
//!
//! All that is stored is read first, so that the disk is left as it is if any of it cannot be read.
//! Only then does each entity resume.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::entity::Entity;
use super::queue::QueueShell;
use super::records::DefinitionV1;
pub(crate) use crate::bus::fragment::EntryUpgrader;
use crate::bus::fragment::{AcceptedIdsV1, Restoration, ids_key, queue_key};
use crate::bus::model::config::Config;
use crate::call::services::Services;
use crate::call::{Addressee, Call};
use crate::codec::{Added, Codec};
use crate::error::{Result, ensure};
use crate::filter::Rule;
use crate::store::{Change, Family, Store};
use crate::tier::Plan;
use crate::time::Time;

/// How the directory was left.
#[derive(Clone, Copy)]
pub(crate) struct LastCommit {
    pub(crate) time: Time,
    /// False after a crash.
    pub(crate) was_closing: bool,
}

/// An entity that holds all that it held, and has not yet played the time since.
pub(crate) struct RestoredEntity {
    entity: Arc<Entity>,
    restoration: Restoration,
}

/// The key of an entity, and that of one of its subscriptions if the record is a subscription's.
type OwnerKeys = (u64, Option<u64>);

/// Creates each stored queue and topic through `insert`, and fills it.
pub(crate) fn restore_entities(
    call: &mut Call<'_>,
    insert: impl FnMut(Config, &mut Call<'_>) -> Result<Arc<Entity>>,
) -> Result<Vec<RestoredEntity>> {
    restore_definitions(call, insert)?.into_iter().map(RestoredEntity::read).collect()
}

fn restore_definitions(
    call: &mut Call<'_>,
    mut insert: impl FnMut(Config, &mut Call<'_>) -> Result<Arc<Entity>>,
) -> Result<Vec<Arc<Entity>>> {
    let Services { store, plan, .. } = call.services;
    let mut rules = read_rules(store)?;
    let mut entities: Vec<Arc<Entity>> = Vec::new();
    store.each(Family::Entity, |owner: OwnerKeys, definition: DefinitionV1| match owner {
        (key, None) => {
            let entity = definition.into_config(key, plan).and_then(|config| insert(config, call));
            Some(entity.map(|entity| entities.push(entity)))
        }
        (topic_key, Some(key)) => {
            // A topic's record comes just before those of its subscriptions.
            let topic = entities.last().filter(|last| last.fixed_config.key == Some(topic_key))?;
            let rules = rules.remove(&owner).unwrap_or_default().into_values().collect();
            Some(definition.into_config(key, plan).and_then(|config| {
                let name = config.name().to_owned();
                topic.add_subscription(&name, config, rules, call).map(drop)
            }))
        }
    })?;
    Ok(entities)
}

/// Each subscription's rules, by their serial numbers.
fn read_rules(store: &Store) -> Result<BTreeMap<OwnerKeys, BTreeMap<u64, Rule>>> {
    let mut rules: BTreeMap<OwnerKeys, BTreeMap<u64, Rule>> = BTreeMap::new();
    store.each(Family::Rule, |owner: OwnerKeys, (serial, rule): (u64, Rule)| {
        rules.entry(owner).or_default().insert(serial, rule);
        Some(Ok(()))
    })?;
    Ok(rules)
}

impl DefinitionV1 {
    /// Fails if the namespace is opened with a tier that cannot hold the entity.
    fn into_config(self, key: u64, plan: &Plan) -> Result<Config> {
        let config = Config::new(self.kind.into(), self.path.into(), self.settings.into(), plan)?;
        ensure!(
            config.fragments == self.fragments,
            Argument,
            "'{}' is stored in {} fragments, and would now have {}",
            config.path,
            self.fragments.unwrap_or(1),
            config.fragments.unwrap_or(1)
        );
        Ok(Config { key: Some(key), dates: self.dates, ..config })
    }
}

impl RestoredEntity {
    fn read(entity: Arc<Entity>) -> Result<RestoredEntity> {
        let now = entity.clock().time();
        let mut restoration = Restoration::at(now);
        for queue in entity.queues() {
            entity.restore_queue(&queue, &mut restoration)?;
        }
        entity.restore_ids(now)?;
        Ok(RestoredEntity { entity, restoration })
    }

    /// Ends the locks that were held, and plays the time that has passed.
    pub(crate) fn resume(self, last_commit: LastCommit, call: &mut Call<'_>) {
        let RestoredEntity { entity, restoration } = self;
        let mut locks_by_fragment: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (index, subqueue, number) in restoration.locked {
            locks_by_fragment.entry(index).or_default().push((subqueue, number));
        }
        entity.fragments.change_each(call, |index, guarded, _| {
            for (subqueue, number) in locks_by_fragment.remove(&index).unwrap_or_default() {
                guarded.fragment.lose_restored_lock(subqueue, number);
            }
        });
        if entity.shards.is_some() {
            entity.id_alarm.ring_by(call.now, entity.clock());
        }
        for queue in entity.queues() {
            entity.resume_idle_time(&queue, last_commit, call.now);
        }
    }
}

impl Entity {
    fn restore_queue(&self, queue: &QueueShell, restoration: &mut Restoration) -> Result<()> {
        let config = queue.config();
        let prefix = queue_key(&self.fixed_config, &config);
        self.services().store.scan_linked(prefix.clone(), prefix.end(), &mut |key, value, body| {
            let (_entity, _queue, index) = <(u64, u64, u16)>::get(key)?;
            let is_session_state = self.fragments.untimed(index.into(), |fragment| {
                fragment.restore(config.slot, key, value, body, restoration)
            })??;
            if is_session_state {
                queue.session_states.fetch_add(1, Ordering::Relaxed);
            }
            Some(Ok(()))
        })
    }

    /// Reads back the ids that are still inside their window.
    ///
    /// Ids that were seen under a clock which ran ahead are copied to the present, so that their
    /// window ends once however often the directory is opened. The first record stays, marked as
    /// copied, in case it is the present clock that is wrong.
    fn restore_ids(&self, now: Time) -> Result<()> {
        let store = &self.services().store;
        let window = self.fixed_config.settings.duplicate_window.unwrap_or_default();
        let window_start = now.checked_minus(window).unwrap_or_default();
        let prefix = ids_key(&self.fixed_config);
        store.scan(prefix.clone().and(window_start), prefix.clone().end(), &mut |key, value| {
            let (_entity, seen, serial, index) = <(u64, Time, u64, u16)>::get(key)?;
            let AcceptedIdsV1 { ids, is_copied: Added(is_copied) } = AcceptedIdsV1::get(value)?;
            if seen > now {
                if is_copied {
                    return Some(Ok(()));
                }
                store.write(|batch| {
                    let record = |is_copied| AcceptedIdsV1 { ids: ids.clone(), is_copied };
                    let copy_key = prefix.clone().and((now, batch.next_serial(), index));
                    batch.push(Change::put(copy_key, &record(Added(false))));
                    let first_key = prefix.clone().and((seen, serial, index));
                    batch.push(Change::put(first_key, &record(Added(true))));
                });
            }
            for id in ids {
                self.restore_id(index.into(), &id, seen.min(now))?;
            }
            Some(Ok(()))
        })?;
        store.write(|batch| batch.extend(self.fixed_config.purge_ids(now)));
        Ok(())
    }

    /// `None` if the entity has no such fragment.
    fn restore_id(&self, index: usize, id: &[u8], seen: Time) -> Option<()> {
        match &self.shards {
            Some(shards) => shards.lock_for_id(id).restore(id, seen),
            None => self.fragments.untimed(index, |fragment| fragment.restore_id(id, seen))?,
        }
        Some(())
    }

    fn resume_idle_time(&self, queue: &QueueShell, last_commit: LastCommit, now: Time) {
        let Some(interval) = queue.config().settings.auto_delete_on_idle else { return };
        let mut last_active = last_commit.time;
        if !last_commit.was_closing {
            // Activity that writes nothing can have gone on for an interval after the last commit.
            last_active = last_active.plus(interval);
        }
        let last_active = last_active.min(now);
        queue.last_active.store(last_active.0, Ordering::Relaxed);
        self.check_idleness_at(queue, last_active.plus(interval));
    }
}
