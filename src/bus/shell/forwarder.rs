//! Moving messages from outboxes to their targets, one fragment lock at a time.
//!
//! A namespace has one forwarder. A caller that finds it busy waits, so that the whole chain of
//! forwards that its call caused is done when the call returns. Only forwarding pays for this.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::Entity;
use super::broker::Broker;
use crate::bus::fragment::{CatchUp, Forward, Progress};
use crate::bus::model::address::SubQueueId;
use crate::call::{Call, FollowUp};
use crate::error::{ErrorKind, Result, error};

/// One line of one fragment's outbox.
pub(crate) struct Route {
    pub(crate) source: Weak<Entity>,
    pub(crate) key: RouteKey,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RouteKey {
    pub(crate) entity: u64,
    pub(crate) fragment: usize,
    pub(crate) subqueue: SubQueueId,
    pub(crate) target: Arc<str>,
}

#[derive(Default)]
pub(crate) struct Forwarder {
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
    pub(crate) fn forward(self: &Arc<Self>, route: Route, call: &mut Call<'_>) {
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
    pub(crate) fn pause(&self) -> MutexGuard<'_, impl Sized + use<>> {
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
            if drain(&entity, &key, call) == Progress::Stalled {
                stalled.insert(key, source);
            }
        }
    }
}

fn drain(source: &Entity, route: &RouteKey, call: &mut Call<'_>) -> Progress {
    let RouteKey { fragment: index, subqueue, ref target, .. } = *route;
    let directory = source.broker.directory.upgrade();
    let destination = directory
        .map_or_else(|| Err(error!(Closed, "the namespace is gone")), |all| all.find(target));
    loop {
        let next = source
            .with(index, CatchUp::ForSettlement, call, |own| own.next_forward(subqueue, target));
        let Some(forward) = next else { return Progress::Moved };
        let (number, _atomic) = (forward.number, source.broker.services.store.atomic_commit());
        let delivered = destination.clone().and_then(|entity| deliver(&entity, forward, call));
        let progress = source.with(index, CatchUp::ForSettlement, call, |own| match &delivered {
            Ok(()) => own.forward_arrived(subqueue, number, target),
            Err(error) => own.forward_refused(subqueue, number, error),
        });
        if progress == Progress::Stalled {
            return progress;
        }
    }
}

fn deliver(target: &Entity, forward: Forward, call: &mut Call<'_>) -> Result<()> {
    let mut send = || target.send([forward.message.clone()], &forward.provenance, call).map(drop);
    send().or_else(|error| {
        if error.kind() != ErrorKind::QuotaExceeded {
            return Err(error);
        }
        // Room that was made before the target knew to report it would otherwise be missed.
        target.report_room();
        send()
    })
}
