//! The forwarder's routes whose first message must wait, filed by what they wait for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Weak;

use super::entity::Entity;
use super::forwarder::{Route, RouteKey};
use crate::message::Message;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    /// An entity is full, or that fragment of it which the message's key picks.
    NoRoom { entity: u64, fragment: Option<usize> },
    /// The target is missing, disabled or down. Only administration changes that.
    Other,
}

impl Obstacle {
    pub(super) fn no_room_in(target: &Entity, message: &Message) -> Obstacle {
        let config = &target.fixed_config;
        let fragment = config.key_of(message).map(|key| config.fragment_of(key));
        Obstacle::NoRoom { entity: config.identity, fragment }
    }
}

#[derive(Default)]
pub(super) struct StalledRoutes {
    routes: BTreeMap<RouteKey, (Weak<Entity>, Obstacle)>,
    /// No set is empty.
    by_obstacle: BTreeMap<Obstacle, BTreeSet<RouteKey>>,
}

impl StalledRoutes {
    pub(super) fn insert(&mut self, route: Route, obstacle: Obstacle) {
        self.remove(&route.key);
        self.by_obstacle.entry(obstacle).or_default().insert(route.key.clone());
        self.routes.insert(route.key, (route.source, obstacle));
    }

    fn remove(&mut self, key: &RouteKey) -> Option<Route> {
        let (key, (source, obstacle)) = self.routes.remove_entry(key)?;
        let behind = self.by_obstacle.get_mut(&obstacle).expect("each route is filed");
        behind.remove(&key);
        if behind.is_empty() {
            self.by_obstacle.remove(&obstacle);
        }
        Some(Route { source, key })
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Route> + use<> {
        let routes = std::mem::take(self).routes.into_iter();
        routes.map(|(key, (source, _))| Route { source, key })
    }

    /// The places in an entity for whose room any route waits.
    pub(super) fn full_places_in(&self, entity: u64) -> Vec<Obstacle> {
        let first = Obstacle::NoRoom { entity, fragment: None };
        let last = Obstacle::NoRoom { entity, fragment: Some(usize::MAX) };
        self.by_obstacle.range(first..=last).map(|(obstacle, _)| *obstacle).collect()
    }

    pub(super) fn take_first_behind(&mut self, obstacle: Obstacle) -> Option<Route> {
        let key = self.by_obstacle.get(&obstacle)?.first()?.clone();
        self.remove(&key)
    }
}
