//! A namespace's entities, by name.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use crate::bus::model::settings::names::PARTITIONING;
use crate::bus::{Broker, Config, Directory, Entity, Kind, MANAGEMENT_CREDITS};
use crate::call::Call;
use crate::call::Waiters;
use crate::call::services::Services;
use crate::error::{Error, Reason, Result, ensure, error, excerpt};
use crate::hub::Hubs;
use crate::name::{self, fold};
use crate::shield::report;

pub(super) struct Catalog {
    pub(super) services: Arc<Services>,
    pub(super) broker: Arc<Broker>,
    pub(super) hubs: Arc<Hubs>,
    /// Held for the whole of each change, so that they happen one at a time.
    administration: Mutex<()>,
    /// Counts those changes, for the endpoints whose links depend on entities.
    pub(super) changes: AtomicU64,
    pub(super) watchers: Waiters,
    /// The name of the other namespace in a topology that was applied. It is not saved.
    #[cfg(feature = "topology")]
    pub(super) second_name: Mutex<Option<String>>,
    /// Held only to look up or to insert.
    names: RwLock<EntityNames>,
}

#[derive(Default)]
struct EntityNames {
    /// By folded name.
    entities: BTreeMap<Arc<str>, Arc<Entity>>,
    /// How many of the entities are partitioned.
    partitioned: usize,
    /// The answer to every call once the namespace is closed or its disk has failed.
    end: Option<Error>,
}

impl Catalog {
    pub(super) fn new(services: Arc<Services>) -> Arc<Catalog> {
        Arc::new_cyclic(|me: &Weak<Catalog>| Catalog {
            broker: Arc::new(Broker::new(services.clone(), me.clone())),
            hubs: Arc::new(Hubs::new(services.clone())),
            services,
            administration: Mutex::default(),
            changes: AtomicU64::new(0),
            watchers: Waiters::default(),
            #[cfg(feature = "topology")]
            second_name: Mutex::default(),
            names: RwLock::default(),
        })
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.names.read().end.clone().map_or(Ok(()), Err)
    }

    /// Admits a management call that only reads.
    pub(super) fn admit(&self) -> Result<()> {
        self.check_open()?;
        self.broker.throttle.spend(MANAGEMENT_CREDITS)
    }

    /// Makes a change, with no other under way, and waits for the disk.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Call<'_>) -> Result<T>) -> Result<T> {
        self.services.blocking(|| {
            self.with_admin_lock(|call| {
                self.admit()?;
                change(call)
            })
        })
    }

    /// Makes a change with no other under way, in one commit, and then tells the endpoints.
    pub(super) fn with_admin_lock<T>(&self, change: impl FnOnce(&mut Call<'_>) -> T) -> T {
        let mut call = Call::internal(&self.broker.services);
        let _one_at_a_time = self.administration.lock();
        let _atomic = self.services.store.atomic_commit();
        let result = change(&mut call);
        self.changes.fetch_add(1, Ordering::SeqCst);
        call.wake_all(&self.watchers);
        result
    }

    pub(super) fn find_kind(&self, kind: Kind, name: &str) -> Result<Arc<Entity>> {
        let entity = self.find(name)?;
        if entity.fixed_config.kind != kind {
            let text =
                format!("{}: it is a {:?}", name::not_found(name).text(), entity.fixed_config.kind);
            return Err(error!(MessagingEntityNotFound, "{text}").on(entity.path()));
        }
        Ok(entity)
    }

    fn not_found(&self, name: &str) -> Error {
        let Ok(hub) = self.hubs.find(name) else { return name::not_found(name) };
        let text = "there is no such queue or topic: that is an event hub, which has producers and \
                    readers";
        error!(MessagingEntityNotFound, "{text}").on(&hub.name)
    }

    /// The entities of one kind, in order of name.
    pub(super) fn entities(&self, kind: Kind) -> Vec<Arc<Entity>> {
        let names = self.names.read();
        names.entities.values().filter(|entity| entity.fixed_config.kind == kind).cloned().collect()
    }

    /// The queues by name, and then the topics.
    pub(super) fn queues_and_topics(&self) -> Vec<Arc<Entity>> {
        [self.entities(Kind::Queue), self.entities(Kind::Topic)].concat()
    }

    /// A target that was deleted after it was set does not stop other changes.
    pub(super) fn check_targets(&self, new: &Config, old: Option<&Config>) -> Result<()> {
        let is_kept =
            |target: &str| old.is_some_and(|old| old.targets().any(|kept| kept == target));
        match new.targets().find(|target| !is_kept(target) && self.find(target).is_err()) {
            None => Ok(()),
            Some(target) => Err(error!(
                Argument,
                "The auto forwarding destination entity does not exist: '{}'. Create that queue \
                 or topic first",
                excerpt(target)
            )
            .on(&new.path)),
        }
    }

    pub(super) fn insert(&self, config: Config, call: &mut Call<'_>) -> Result<Arc<Entity>> {
        let plan = &self.services.plan;
        let mut names = self.names.write();
        if names.entities.contains_key(&config.path) || self.hubs.find(&config.path).is_ok() {
            return Err(name::already_exists(&config.path));
        }
        let most = plan.limits.entities;
        let most_partitioned = plan.partitioned_entities();
        ensure!(
            names.entities.len() < most,
            QuotaExceeded,
            "the namespace has {most} queues and topics, which is its limit; delete one"
        );
        ensure!(
            config.fragments.is_none() || names.partitioned < most_partitioned,
            QuotaExceeded,
            reason = Reason::Setting(PARTITIONING),
            "the namespace has {most_partitioned} partitioned entities, which is its limit"
        );
        if config.fragments.is_some() {
            names.partitioned += 1;
        }
        call.doubt(&config.path, config.settings.doubt());
        let entity = Entity::new(self.broker.clone(), config);
        names.entities.insert(entity.fixed_config.path.clone(), entity.clone());
        self.broker.retry_stalled_forwards(call);
        Ok(entity)
    }

    pub(super) fn remove(&self, entity: &Entity, call: &mut Call<'_>) {
        let mut names = self.names.write();
        names.entities.remove(entity.path());
        if entity.fixed_config.fragments.is_some() {
            names.partitioned -= 1;
        }
        drop(names);
        entity.end(&name::not_found(entity.path()), call);
        entity.erase();
    }

    /// Frees every entity, and answers every later call with `error`. The disk is left as it is.
    pub(super) fn end(&self, error: Error) {
        self.with_admin_lock(|call| {
            // The first reason for the end stands.
            let error = self.check_open().err().unwrap_or(error);
            self.free_all(Some(error), call);
        });
    }

    /// Deletes every entity, on disk too.
    pub(super) fn delete_all(&self) -> Result<()> {
        self.with_admin_lock(|call| {
            self.check_open()?;
            self.free_all(None, call);
            self.services.store.erase_all();
            Ok(())
        })
    }

    /// Empties every entity, on disk too.
    pub(super) fn clear_all(&self) -> Result<()> {
        self.with_admin_lock(|call| {
            self.check_open()?;
            self.broker.clear(&self.queues_and_topics(), call);
            self.hubs.clear(call)
        })
    }

    fn free_all(&self, end: Option<Error>, call: &mut Call<'_>) {
        let empty = EntityNames { end: end.clone(), ..EntityNames::default() };
        let old = std::mem::replace(&mut *self.names.write(), empty);
        for entity in old.entities.values() {
            let answer = end.clone().unwrap_or_else(|| name::not_found(entity.path()));
            entity.end(&answer, call);
        }
        self.hubs.end_all(end, call);
    }

    /// Tells the path of what it deleted. The entity or subscription may have been deleted, or
    /// replaced by another, since its timer was set.
    fn remove_if_idle(
        &self,
        entity: &Arc<Entity>,
        slot: u32,
        call: &mut Call<'_>,
    ) -> Option<Arc<str>> {
        let is_listed = self.find(entity.path()).is_ok_and(|listed| Arc::ptr_eq(&listed, entity));
        let queue = entity.queue_in_slot(slot)?;
        if !is_listed || !entity.is_idle(&queue, call) {
            return None;
        }
        let config = queue.config();
        match config.kind {
            Kind::Queue | Kind::Topic => self.remove(entity, call),
            Kind::Subscription => entity
                .remove_subscription(config.name(), call)
                .expect("a subscription that has a slot is listed"),
        }
        Some(config.path.clone())
    }
}

impl Directory for Catalog {
    fn find(&self, name: &str) -> Result<Arc<Entity>> {
        if let Some(entity) = self.names.read().entities.get(&*fold(name)) {
            return Ok(entity.clone());
        }
        self.check_open()?;
        Err(self.not_found(name))
    }

    fn delete_if_idle(&self, entity: &Arc<Entity>, slot: u32) {
        if let Some(path) = self.with_admin_lock(|call| self.remove_if_idle(entity, slot, call)) {
            report!(info, target: "hearthbus", entity = &*path, "deleted an idle entity");
        }
    }
}
