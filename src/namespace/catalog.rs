//! A namespace's entities, by name.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use crate::bus::{Broker, Call, Config, Directory, Entity, Kind, MANAGEMENT_CREDITS};
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::hub::{self, Hubs};
use crate::name::{self, fold};
use crate::services::Services;

pub(super) struct Catalog {
    pub(super) services: Arc<Services>,
    pub(super) broker: Arc<Broker>,
    pub(super) hubs: Arc<Hubs>,
    /// Held for the whole of each change, so that they happen one at a time.
    administration: Mutex<()>,
    /// Held only to look up or to insert.
    names: RwLock<Names>,
}

#[derive(Default)]
struct Names {
    entities: BTreeMap<Arc<str>, Arc<Entity>>,
    partitioned: usize,
    is_closed: bool,
}

impl Catalog {
    pub(super) fn new(services: Arc<Services>) -> Arc<Catalog> {
        Arc::new_cyclic(|me: &Weak<Catalog>| Catalog {
            broker: Arc::new(Broker::new(services.clone(), me.clone())),
            hubs: Arc::new(Hubs::new(services.clone())),
            services,
            administration: Mutex::default(),
            names: RwLock::default(),
        })
    }

    fn closed(&self) -> Error {
        error!(Closed, "the namespace '{}' is closed", self.services.name)
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.names.read().is_closed { Err(self.closed()) } else { Ok(()) }
    }

    /// Admits a management call that only reads.
    pub(super) fn admit(&self) -> Result<()> {
        self.check_open()?;
        self.broker.spend(MANAGEMENT_CREDITS)
    }

    /// Makes a change, with no other under way.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Call<'_>) -> Result<T>) -> Result<T> {
        self.alone(|call| self.admit().and_then(|()| change(call)))
    }

    pub(super) fn alone<T>(&self, change: impl FnOnce(&mut Call<'_>) -> T) -> T {
        let mut call = Call::plain(&self.broker);
        let _alone = self.administration.lock();
        change(&mut call)
    }

    pub(super) fn find_kind(&self, kind: Kind, name: &str) -> Result<Arc<Entity>> {
        let entity = self.find(name)?;
        if entity.fixed.kind != kind {
            let text = format!("{}: it is a {:?}", name::not_found(name).text(), entity.fixed.kind);
            return Err(error!(MessagingEntityNotFound, "{text}").on(entity.path()));
        }
        Ok(entity)
    }

    /// By name.
    pub(super) fn entities(&self, kind: Kind) -> Vec<Arc<Entity>> {
        self.names.read().entities.values().filter(|own| own.fixed.kind == kind).cloned().collect()
    }

    /// A target that was deleted after it was set does not stop other changes.
    pub(super) fn check_targets(&self, new: &Config, old: Option<&Config>) -> Result<()> {
        let is_kept = |target: &str| old.is_some_and(|old| old.targets().any(|own| own == target));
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
        let (most, most_partitioned) = (plan.limits.entities, plan.partitioned_entities());
        ensure!(
            names.entities.len() < most,
            QuotaExceeded,
            "the namespace has {most} queues and topics, which is its limit; delete one"
        );
        ensure!(
            config.fragments.is_none() || names.partitioned < most_partitioned,
            QuotaExceeded,
            "the namespace has {most_partitioned} partitioned entities, which is its limit"
        );
        names.partitioned += usize::from(config.fragments.is_some());
        let entity = Entity::new(self.broker.clone(), config);
        names.entities.insert(entity.fixed.path.clone(), entity.clone());
        call.later().retries_stalled = true;
        Ok(entity)
    }

    pub(super) fn remove(&self, entity: &Entity, call: &mut Call<'_>) {
        let mut names = self.names.write();
        names.entities.remove(entity.path());
        names.partitioned -= usize::from(entity.fixed.fragments.is_some());
        drop(names);
        entity.end(&name::not_found(entity.path()), call);
    }

    /// Deletes every entity, for good if the namespace `closes`.
    pub(super) fn clear(&self, closes: bool) {
        let mut hub_call = hub::Call::plain(&self.services);
        self.alone(|call| {
            let is_closed = closes || self.names.read().is_closed;
            let old = std::mem::replace(
                &mut *self.names.write(),
                Names { is_closed, ..Names::default() },
            );
            let error = |path: &str| if closes { self.closed() } else { name::not_found(path) };
            old.entities.values().for_each(|entity| entity.end(&error(entity.path()), call));
            self.hubs.clear(is_closed.then(|| self.closed()), &mut hub_call);
        });
    }
}

impl Directory for Catalog {
    fn find(&self, name: &str) -> Result<Arc<Entity>> {
        let found = self.names.read().entities.get(&*fold(name)).cloned();
        found.ok_or_else(|| self.check_open().err().unwrap_or_else(|| name::not_found(name)))
    }

    fn delete_if_idle(&self, entity: &Arc<Entity>, slot: u32) {
        let deleted = self.alone(|call| {
            let is_listed = self.find(entity.path()).is_ok_and(|own| Arc::ptr_eq(&own, entity));
            let inbox =
                entity.inbox_in_slot(slot).filter(|own| is_listed && entity.is_idle(own, call))?;
            let path = inbox.config().path.clone();
            match path.rsplit('/').next().filter(|_| slot > 0) {
                Some(name) => entity.remove_subscription(name, call).ok()?,
                None => self.remove(entity, call),
            }
            Some(path)
        });
        if let Some(path) = deleted {
            tracing::info!(target: "hearthbus", entity = &*path, "deleted an idle entity");
        }
    }
}
