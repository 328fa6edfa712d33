//! A queue or topic, and the parts that it is made of.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::broker::Broker;
use super::fragments::Fragments;
use super::queue::QueueShell;
use super::shards::Shards;
use super::subscriptions::Subscriptions;
use crate::bus::fragment::{MAX_HOPS, not_found};
use crate::bus::model::config::Config;
use crate::call::services::Services;
use crate::call::{Addressee, Call};
use crate::clock::{Alarm, Clock};
use crate::error::Result;
use crate::routing::fragment_of_sequence_number;
use crate::time::Time;

pub(crate) struct Entity {
    /// For the timers and routes that must not keep the entity alive.
    pub(super) weak_self: Weak<Entity>,
    pub(crate) broker: Arc<Broker>,
    /// The configuration at creation. Read from it only what cannot change.
    pub(crate) fixed_config: Arc<Config>,
    /// The queue or topic itself, as against its subscriptions.
    pub(crate) top_level: Arc<QueueShell>,
    pub(super) fragments: Fragments,
    /// The duplicate index, if it spans the fragments. Otherwise each fragment has its own.
    pub(super) shards: Option<Shards>,
    pub(super) subscriptions: Mutex<Subscriptions>,
    /// The number of rules, which a send reads without the subscriptions' lock.
    pub(super) rule_count: AtomicUsize,
    /// The turn of the next send without a key.
    pub(super) rotation: AtomicUsize,
    pub(super) waiting_receives: AtomicUsize,
    /// Rings for the expiry of duplicate ids that no fragment has as a deadline.
    pub(super) id_alarm: Alarm,
    /// How many message ids its senders have generated.
    generated_ids: AtomicU64,
}

impl Entity {
    pub(crate) fn new(broker: Arc<Broker>, config: Config) -> Arc<Entity> {
        let services = &broker.services;
        let config = Arc::new(config.identified(0, services.draw(), services.clock.time()));
        let top_level = Arc::new(QueueShell::new(config.clone(), config.fragments.unwrap_or(1)));
        let entity = Arc::new_cyclic(|entity: &Weak<Entity>| Entity {
            weak_self: entity.clone(),
            fragments: Fragments::new(entity, &broker, &top_level),
            shards: Shards::new(&config),
            subscriptions: Mutex::new(Subscriptions::of(config.path.clone())),
            rule_count: AtomicUsize::new(0),
            rotation: AtomicUsize::new(0),
            waiting_receives: AtomicUsize::new(0),
            id_alarm: Alarm::new(entity.clone(), Entity::forget_expired_ids),
            generated_ids: AtomicU64::new(0),
            broker,
            fixed_config: config,
            top_level,
        });
        entity.save_definition(&entity.fixed_config);
        entity.start_timers(&entity.top_level);
        entity
    }

    pub(crate) fn path(&self) -> &str {
        &self.fixed_config.path
    }

    pub(super) fn clock(&self) -> &Clock {
        &self.broker.services.clock
    }

    /// The fragment that gave out a sequence number, if the number can be one of this entity's.
    pub(crate) fn fragment_of_number(&self, number: u64) -> Result<usize> {
        let Some(count) = self.fixed_config.fragments else { return Ok(0) };
        let index = fragment_of_sequence_number(number as i64);
        index.filter(|index| *index < count).ok_or_else(|| not_found(number))
    }

    fn forward_target(&self) -> Option<Arc<Entity>> {
        let config = self.top_level.config();
        let name = config.settings.forward_to.as_deref()?;
        self.broker.directory.upgrade()?.find(name).ok()
    }

    /// Uses up the serial number of a generated message id.
    pub(crate) fn take_id_serial(&self) -> u64 {
        self.generated_ids.fetch_add(1, Ordering::Relaxed)
    }

    /// The serial number that the next generated message id will have.
    pub(crate) fn next_id_serial(&self) -> u64 {
        self.generated_ids.load(Ordering::Relaxed)
    }

    /// Expired ids free the shards' memory, and may make room for a stalled forward.
    fn forget_expired_ids(&self) {
        let mut call = Call::internal(self.services());
        self.id_alarm.stop(self.clock());
        let next_trim = self.shards.as_ref().map_or(Time::NEVER, |shards| shards.trim(call.now));
        self.id_alarm.ring_by(next_trim, self.clock());
        self.broker.retry_stalled_forwards(&mut call);
    }

    /// Asks to have the stalled forwards tried again when this entity next has more room, either
    /// for messages or in its duplicate index.
    pub(super) fn report_when_there_is_room(&self) {
        let shards_full_until = self.shards.as_ref().map_or(Time::NEVER, Shards::full_until);
        let indexes_full_until = self.fragments.report_when_there_is_room();
        self.id_alarm.ring_by(shards_full_until.min(indexes_full_until), self.clock());
    }
}

impl Addressee for Entity {
    fn services(&self) -> &Services {
        &self.broker.services
    }

    fn path(&self) -> &str {
        Entity::path(self)
    }

    /// A topic makes at most one copy for each rule. A queue may forward to a topic.
    fn most_copies(&self) -> u64 {
        let mut last_target = None;
        for _ in 0..MAX_HOPS {
            let entity = last_target.as_deref().unwrap_or(self);
            let Some(target) = entity.forward_target() else { break };
            last_target = Some(target);
        }
        last_target.as_deref().unwrap_or(self).rule_count.load(Ordering::Relaxed).max(1) as u64
    }
}

impl Drop for Entity {
    fn drop(&mut self) {
        // The clock may outlive the namespace, and should not keep its timers.
        self.stop_timers();
    }
}
