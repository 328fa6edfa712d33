//! The forwarder's routes whose first message must wait, filed by what they wait for.

use std::collections::BTreeMap;
use std::sync::Weak;

use super::entity::Entity;
use super::forwarder::{Route, RouteKey};
use crate::message::Message;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    /// An entity is full, or that fragment of it which the message's key picks. For a message without
    /// a key, some of the fragments may be down instead.
    NoRoom { entity: u64, fragment: Option<usize> },
    /// The target is missing or disabled, or the key's fragment is down. Only administration
    /// changes that.
    Other,
}

impl Obstacle {
    pub(super) fn no_room_in(target: &Entity, message: &Message) -> Obstacle {
        let config = &target.fixed_config;
        let fragment = config.key_of(message).map(|key| config.fragment_of(key));
        Obstacle::NoRoom { entity: config.identity, fragment }
    }
}

/// Why a route has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stall {
    pub(super) obstacle: Obstacle,
    /// The number of the message that must wait.
    pub(super) number: u64,
}

struct StalledRoute {
    source: Weak<Entity>,
    stall: Stall,
    /// Its place in the line behind its obstacle.
    turn: u64,
}

#[derive(Default)]
pub(super) struct StalledRoutes {
    routes: BTreeMap<RouteKey, StalledRoute>,
    /// The line behind each obstacle, by turn. None is empty.
    lines: BTreeMap<Obstacle, BTreeMap<u64, RouteKey>>,
    turns: u64,
}

impl StalledRoutes {
    /// A route keeps its place while its first message waits. Once that has moved it goes to the back,
    /// so that a busy source cannot starve the others.
    pub(super) fn insert(&mut self, route: Route, stall: Stall) {
        if self.routes.get(&route.key).is_some_and(|known| known.stall == stall) {
            return;
        }
        self.remove(&route.key);
        self.turns += 1;
        self.lines.entry(stall.obstacle).or_default().insert(self.turns, route.key.clone());
        self.routes
            .insert(route.key, StalledRoute { source: route.source, stall, turn: self.turns });
    }

    pub(super) fn remove(&mut self, key: &RouteKey) {
        let Some(StalledRoute { stall, turn, .. }) = self.routes.remove(key) else { return };
        let line = self.lines.get_mut(&stall.obstacle).expect("each route is in a line");
        line.remove(&turn);
        if line.is_empty() {
            self.lines.remove(&stall.obstacle);
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Route> {
        self.lines.values().flat_map(BTreeMap::values).map(|key| self.route(key))
    }

    /// The places in an entity for whose room any route waits.
    pub(super) fn full_places_in(&self, entity: u64) -> Vec<Obstacle> {
        let first = Obstacle::NoRoom { entity, fragment: None };
        let last = Obstacle::NoRoom { entity, fragment: Some(usize::MAX) };
        self.lines.range(first..=last).map(|(obstacle, _)| *obstacle).collect()
    }

    pub(super) fn first_behind(&self, obstacle: Obstacle) -> Option<Route> {
        self.lines.get(&obstacle)?.values().next().map(|key| self.route(key))
    }

    fn route(&self, key: &RouteKey) -> Route {
        Route { source: self.routes[key].source.clone(), key: key.clone() }
    }
}
