//! A queue or topic as records: its definitions, and the way back from disk.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::Entity;
use crate::bus::fragment::{Restoration, ids_key, queue_key};
use crate::bus::model::config::Config;
use crate::bus::model::settings::{Kind, Notes, Partitioning, Settings};
use crate::call::Call;
use crate::codec::{Codec, encoded_as, fields, variants};
use crate::error::{Result, ensure};
use crate::filter::Rule;
use crate::name::fold;
use crate::store::{Change, Family, Key, Store, WriteBatch};
use crate::tier::Plan;
use crate::time::{Dates, Time};

/// A queue, topic or subscription.
pub(crate) struct Definition {
    kind: Kind,
    path: String,
    settings: Settings,
    fragments: Option<usize>,
    dates: Dates,
}

variants!(Kind { 0 => Queue, 1 => Topic, 2 => Subscription });
variants!(Partitioning { 0 => Unasked, 1 => AsTheTierDoes, 2 => Into(count) });
fields!(Definition { kind, path, settings, fragments, dates });
encoded_as!(Notes, Vec<(String, String)>, |own| own.0.clone().into_iter().collect(), |all| Some(
    Notes(all.into_iter().collect())
));
fields!(Settings {
    partitioning,
    duplicate_window,
    has_entity_wide_duplicates,
    requires_session,
    lock_duration,
    max_delivery_count,
    time_to_live,
    auto_delete_on_idle,
    max_megabytes,
    max_message_kilobytes,
    dead_letters_expired,
    dead_letters_filter_errors,
    forward_to,
    forward_dead_letters_to,
    user_metadata,
    status,
    notes
});

impl Definition {
    /// Fails if the namespace is opened with a tier that cannot hold it.
    pub(crate) fn into_config(self, key: u64, plan: &Plan) -> Result<Config> {
        let config = Config::new(self.kind, self.path.into(), self.settings, plan)?;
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

impl Entity {
    fn submit(&self, changes: impl FnOnce(&WriteBatch<'_>) -> Vec<Change>) {
        self.broker.services.store.write(|batch| batch.extend(changes(batch)));
    }

    /// The entity's own records sort before those of its subscriptions.
    fn key_of(&self, family: Family, own: &Config) -> Key {
        Key::of(family).and((self.fixed_config.key.unwrap_or(0), own.key.filter(|_| own.slot > 0)))
    }

    /// With the settings that it replaces, because ids that expired under those must stay expired.
    pub(super) fn save(&self, config: &Config, replaced: Option<(&Config, Time)>) {
        self.submit(|_| {
            let Config { kind, fragments, dates, .. } = *config;
            let definition = Definition {
                kind,
                path: config.path.to_string(),
                settings: config.settings.clone(),
                fragments,
                dates,
            };
            let purge = replaced.and_then(|(old, now)| old.purge_ids(now));
            purge
                .into_iter()
                .chain([Change::put(self.key_of(Family::Entity, config), &definition)])
                .collect()
        });
    }

    pub(super) fn save_rule(&self, subscription: &Config, name: &str, rule: Option<&Rule>) {
        let key = self.key_of(Family::Rule, subscription).and_text(&fold(name));
        self.submit(|store| match rule {
            Some(rule) => vec![Change::put(key, &(store.next_serial(), rule.clone()))],
            None => vec![Change::Delete(key)],
        });
    }

    /// Deletes the records of a subscription, or of the whole entity. It must be writing no more.
    pub(crate) fn erase(&self, own: &Config) {
        let families = [Family::Entity, Family::Rule, Family::Queue, Family::Ids];
        let prefixes = match own.slot {
            0 => families
                .map(|family| Key::of(family).and(self.fixed_config.key.unwrap_or(0)))
                .to_vec(),
            _ => vec![
                self.key_of(Family::Entity, own),
                self.key_of(Family::Rule, own),
                queue_key(&self.fixed_config, own),
            ],
        };
        self.submit(|_| prefixes.into_iter().map(Change::delete_prefix).collect());
    }

    /// Keeps the stored time within an idle interval of the clock, for `resume`.
    pub(super) fn save_time(&self) {
        self.broker.services.store.save_time();
    }

    /// Reads back all that the entity held. Nothing is played or forwarded until `resume`.
    pub(crate) fn restore(&self, store: &Store) -> Result<Restoration> {
        let now = self.broker.services.clock.time();
        let mut rest = Restoration::at(now);
        for queue in self.queues() {
            let (config, prefix) = (queue.config(), queue_key(&self.fixed_config, &queue.config()));
            store.scan(prefix.clone(), prefix.end(), &mut |key, value| {
                let (_, _, index) = <(u64, u64, u16)>::get(key)?;
                let fragment = &mut self.cells.get(usize::from(index))?.guarded.lock().fragment;
                let is_state = fragment.restore(config.slot, key, value, &mut rest)?;
                queue.session_states.fetch_add(is_state.into(), Ordering::Relaxed);
                Some(Ok(()))
            })?;
        }
        self.restore_ids(store, now)?;
        Ok(rest)
    }

    /// Ids that were seen under a clock which ran ahead are copied to the present, so that their
    /// window ends once however often the directory is opened. The first record stays, marked as
    /// copied, in case it is the present clock that is wrong.
    fn restore_ids(&self, store: &Store, now: Time) -> Result<()> {
        let window = self.fixed_config.settings.duplicate_window.unwrap_or_default();
        let (ids, expired) = (ids_key(&self.fixed_config), now.back(window).unwrap_or_default());
        store.scan(ids.clone().and(expired), ids.clone().end(), &mut |key, value| {
            let (_, mut seen, serial, index) = <(u64, Time, u64, u16)>::get(key)?;
            let identities = Vec::<Bytes>::get(value)?;
            if seen > now {
                let is_copied = bool::get(value) == Some(true);
                if is_copied {
                    return Some(Ok(()));
                }
                store.write(|store| {
                    store.extend([
                        Change::put(
                            ids.clone().and((now, store.next_serial(), index)),
                            &identities,
                        ),
                        Change::put(
                            ids.clone().and((seen, serial, index)),
                            &(identities.clone(), true),
                        ),
                    ])
                });
                seen = now;
            }
            for identity in identities {
                match &self.shards {
                    Some(shards) => shards.restore(&identity, seen),
                    None => self
                        .cells
                        .get(usize::from(index))?
                        .guarded
                        .lock()
                        .fragment
                        .restore_id(&identity, seen),
                }
            }
            Some(Ok(()))
        })?;
        store.write(|batch| batch.extend(self.fixed_config.purge_ids(now)));
        Ok(())
    }

    /// Ends the locks that were held, and plays the time that has passed.
    pub(crate) fn resume(
        &self,
        (is_closed, time): (bool, Time),
        rest: Restoration,
        call: &mut Call<'_>,
    ) {
        let mut locked: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        rest.locked.into_iter().for_each(|(index, subqueue, number)| {
            locked.entry(index).or_default().push((subqueue, number))
        });
        self.change_fragments(call, |index, guarded, _| {
            for (subqueue, number) in locked.remove(&index).unwrap_or_default() {
                guarded.fragment.lose_restored_lock(subqueue, number);
            }
        });
        if self.shards.is_some() {
            self.id_alarm.expect(call.now, &self.broker.services.clock);
        }
        for queue in &self.queues() {
            let Some(interval) = queue.config().settings.auto_delete_on_idle else { continue };
            // Activity that writes nothing can have gone on for an interval after the last commit.
            let last = if is_closed { time } else { time.plus(interval) };
            let last = last.min(call.now);
            queue.last_active.store(last.0, Ordering::Relaxed);
            self.check_idleness_at(queue, last.plus(interval));
        }
    }
}
