//! Moving messages from outboxes to their targets, one fragment lock at a time.
//!
//! A namespace has one forwarder. A caller that finds it busy waits, so that the whole chain of
//! forwards that its call caused is done when the call returns. Only forwarding pays for this.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::broker::Broker;
use super::entity::Entity;
use crate::bus::fragment::{CatchUp, Forward, ForwardProgress, Fragment};
use crate::bus::model::address::SubQueueId;
use crate::call::{Call, FollowUp};
use crate::error::{ErrorKind, Result, error};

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
    stalled: Mutex<BTreeMap<RouteKey, Weak<Entity>>>,
    /// It is added to under fragments' locks, so nothing else is locked while it is held.
    backlog: Mutex<Backlog>,
}

/// The work that calls have left for the forwarder.
#[derive(Default)]
struct Backlog {
    routes: Vec<Route>,
    retries_stalled: bool,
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
                let retried = std::mem::take(&mut *stalled).into_iter();
                routes.extend(retried.map(|(key, source)| Route { source, key }));
            }
            routes.extend(backlog.routes);
            let Some(Route { source, key }) = routes.pop_front() else { return };
            // An entity that has been deleted has nothing left to forward.
            let Some(entity) = source.upgrade() else { continue };
            if drain(&entity, &key, call) == ForwardProgress::Stalled {
                stalled.insert(key, source);
            }
        }
    }
}

/// Moves a route's messages until none is left, or the first must wait.
fn drain(source: &Entity, route: &RouteKey, call: &mut Call<'_>) -> ForwardProgress {
    let RouteKey { fragment: index, subqueue, ref target, .. } = *route;
    let destination = match source.broker.directory.upgrade() {
        Some(directory) => directory.find(target),
        None => Err(error!(Closed, "the namespace is gone")),
    };
    loop {
        let next = source.fragments.with(index, CatchUp::ForSettlement, call, |fragment| {
            fragment.next_forward(subqueue, target)
        });
        let Some(forward) = next else { return ForwardProgress::Moved };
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
            return progress;
        }
    }
}

fn deliver(destination: &Entity, forward: &Forward, call: &mut Call<'_>) -> Result<()> {
    let mut store = || destination.store([forward.message.clone()], &forward.provenance, call);
    match store() {
        Err(refusal) if refusal.kind() == ErrorKind::QuotaExceeded => {
            destination.report_when_there_is_room();
            // Room that was made before the target knew to report it would otherwise be missed.
            store().map(drop)
        }
        outcome => outcome.map(drop),
    }
}
