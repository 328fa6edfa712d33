//! Moving messages from outboxes to their targets, one fragment lock at a time.
//!
//! A namespace has one forwarder. A caller that finds it busy waits, so that the whole chain of
//! forwards that its call caused is done when the call returns. Only forwarding pays for this.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::broker::Broker;
use super::entity::Entity;
use super::stalled::{Obstacle, Stall, StalledRoutes};
use crate::bus::fragment::{CatchUp, Forward, ForwardProgress, Fragment};
use crate::bus::model::address::SubQueueId;
use crate::call::{Call, FollowUp};
use crate::error::{Error, ErrorKind, Result, error};
use crate::message::Message;

/// The messages in one subqueue of one fragment that go to one target.
pub(super) struct Route {
    pub(super) source: Weak<Entity>,
    pub(super) key: RouteKey,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RouteKey {
    /// The source's identity.
    pub(super) entity: u64,
    pub(super) fragment: usize,
    pub(super) subqueue: SubQueueId,
    pub(super) target: Arc<str>,
}

#[derive(Default)]
pub(super) struct Forwarder {
    /// The routes whose first message waits for its target to have room, or to be there. Whoever
    /// moves messages holds this lock.
    stalled: Mutex<StalledRoutes>,
    /// It is added to under fragments' locks, so nothing else is locked while it is held.
    backlog: Mutex<Backlog>,
}

/// The work that calls have left for the forwarder.
#[derive(Default)]
struct Backlog {
    routes: Vec<Route>,
    retries_stalled: bool,
    /// The identities of the entities that were full, and have shrunk.
    shrunk: Vec<u64>,
}

impl Broker {
    /// Has the messages of a route moved before the call returns.
    pub(super) fn forward(self: &Arc<Self>, route: Route, call: &mut Call<'_>) {
        self.forwarder.backlog.lock().routes.push(route);
        call.follow_up_with(self.clone());
    }

    /// Call it after a change that a stalled forward may have been waiting for.
    pub(crate) fn retry_stalled_forwards(self: &Arc<Self>, call: &mut Call<'_>) {
        self.forwarder.backlog.lock().retries_stalled = true;
        call.follow_up_with(self.clone());
    }

    /// Like `retry_stalled_forwards`, for only those that wait for room in one entity.
    pub(super) fn retry_forwards_to(self: &Arc<Self>, entity: u64, call: &mut Call<'_>) {
        self.forwarder.backlog.lock().shrunk.push(entity);
        call.follow_up_with(self.clone());
    }
}

impl FollowUp for Broker {
    fn run(&self, call: &mut Call<'_>) {
        self.forwarder.run(call);
    }
}

impl Forwarder {
    /// Keeps every message where it is, while forwarding settings change.
    pub(super) fn pause(&self) -> MutexGuard<'_, impl Sized + use<>> {
        self.stalled.lock()
    }

    fn run(&self, call: &mut Call<'_>) {
        let mut stalled = self.stalled.lock();
        let mut routes = VecDeque::new();
        loop {
            let backlog = std::mem::take(&mut *self.backlog.lock());
            if backlog.retries_stalled {
                routes.extend(stalled.all());
            }
            routes.extend(backlog.routes);
            for &entity in &backlog.shrunk {
                refill(entity, &mut stalled, call);
            }
            match routes.pop_front() {
                Some(route) => {
                    serve(route, &mut stalled, call);
                }
                // Refilling may have left more work.
                None if !backlog.shrunk.is_empty() => {}
                None => return,
            }
        }
    }
}

/// Serves the routes that wait for room in an entity. Once one finds its place full again, the others
/// that wait for that place need not try.
fn refill(entity: u64, stalled: &mut StalledRoutes, call: &mut Call<'_>) {
    for obstacle in stalled.full_places_in(entity) {
        while let Some(route) = stalled.first_behind(obstacle) {
            if serve(route, stalled, call) == Some(obstacle) {
                break;
            }
        }
    }
}

/// Drains a route, or files it under what has stopped it.
fn serve(route: Route, stalled: &mut StalledRoutes, call: &mut Call<'_>) -> Option<Obstacle> {
    // An entity that has been deleted has nothing left to forward.
    let stall = route.source.upgrade().and_then(|source| drain(&source, &route.key, call));
    match stall {
        Some(stall) => stalled.insert(route, stall),
        None => stalled.remove(&route.key),
    }
    stall.map(|stall| stall.obstacle)
}

/// Moves a route's messages until none is left, or the first must wait.
fn drain(source: &Entity, route: &RouteKey, call: &mut Call<'_>) -> Option<Stall> {
    let RouteKey { fragment: index, subqueue, ref target, .. } = *route;
    let destination = match source.broker.directory.upgrade() {
        Some(directory) => directory.find(target),
        None => Err(error!(Closed, "the namespace is gone")),
    };
    loop {
        let next = source.fragments.with(index, CatchUp::ForSettlement, call, |fragment| {
            fragment.next_forward(subqueue, target)
        });
        let forward = next?;
        // A crash must not leave the message in both entities.
        let _atomic = source.broker.services.store.atomic_commit();
        let delivered = match &destination {
            Ok(destination) => deliver(destination, &forward, call),
            Err(missing) => Err(missing.clone()),
        };
        let record_outcome = |fragment: &mut Fragment| match &delivered {
            Ok(()) => fragment.forward_arrived(subqueue, forward.number, target),
            Err(refusal) => fragment.forward_refused(subqueue, forward.number, refusal),
        };
        let progress = source.fragments.with(index, CatchUp::ForSettlement, call, record_outcome);
        if progress == ForwardProgress::Stalled {
            let obstacle = match (&destination, &delivered) {
                (Ok(target), Err(refusal))
                    if room_would_help(target, &forward.message, refusal) =>
                {
                    Obstacle::no_room_in(target, &forward.message)
                }
                _ => Obstacle::Other,
            };
            return Some(Stall { obstacle, number: forward.number });
        }
    }
}

fn deliver(destination: &Entity, forward: &Forward, call: &mut Call<'_>) -> Result<()> {
    let mut store = || destination.store([forward.message.clone()], &forward.provenance, call);
    match store() {
        Err(refusal) if room_would_help(destination, &forward.message, &refusal) => {
            destination.report_when_there_is_room();
            // Room that was made before the target knew to report it would otherwise be missed.
            store().map(drop)
        }
        outcome => outcome.map(drop),
    }
}

/// Whether room in the target would let the message in. One without a key gets `ServiceBusy` only
/// when every fragment is down or full, so room in a fragment that is up helps it too.
fn room_would_help(target: &Entity, message: &Message, refusal: &Error) -> bool {
    match refusal.kind() {
        ErrorKind::QuotaExceeded => true,
        ErrorKind::ServiceBusy => target.fixed_config.key_of(message).is_none(),
        _ => false,
    }
}
