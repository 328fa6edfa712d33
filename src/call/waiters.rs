//! The lines in which callers wait for something to arrive, threads and tasks alike.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::task::{Poll, Waker};

use crate::clock::{Clock, Sleep};
use crate::shield;
use crate::sync::{AtomicUsize, Mutex, MutexGuard};
use crate::time::Time;
use crate::wait_key::WaitKey;

/// One line of waiting callers for each key. A line is served in order of arrival.
#[derive(Default)]
pub(crate) struct Waiters {
    lines: Mutex<Lines>,
    /// The number of places, which lets a sender skip the lock when nobody waits.
    len: AtomicUsize,
}

#[derive(Default)]
struct Lines {
    /// A place has no waker until its caller has fallen asleep.
    places: BTreeMap<PlaceId, Option<Waker>>,
    arrivals: u64,
    /// The tests that wait for callers to fall asleep.
    watchers: Vec<Waker>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceId {
    key: WaitKey,
    arrival: u64,
}

impl Waiters {
    pub(crate) fn len(&self) -> usize {
        self.len.load(Ordering::SeqCst)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn join(&self, key: WaitKey) -> Place<'_> {
        let mut lines = self.lines.lock();
        lines.arrivals += 1;
        let id = PlaceId { key, arrival: lines.arrivals };
        lines.places.insert(id, None);
        self.unlock(lines);
        Place { waiters: self, id: Some(id) }
    }

    /// Takes the first `count` callers out of a line. Their wakers must run under no lock.
    pub(super) fn take_first(&self, key: WaitKey, count: usize, wakers: &mut Vec<Waker>) {
        let line = PlaceId { key, arrival: 0 }..=PlaceId { key, arrival: u64::MAX };
        let mut lines = self.lines.lock();
        for _ in 0..count {
            let Some((&first, _)) = lines.places.range(line.clone()).next() else { break };
            wakers.extend(lines.places.remove(&first).flatten());
        }
        self.unlock(lines);
    }

    /// Empties every line, and takes the watchers too.
    pub(super) fn take_all(&self, wakers: &mut Vec<Waker>) {
        let mut lines = self.lines.lock();
        wakers.extend(std::mem::take(&mut lines.places).into_values().flatten());
        wakers.append(&mut lines.watchers);
        self.unlock(lines);
    }

    /// Counts the callers that are asleep. `watcher` is woken when one more is, or when all wake.
    pub(crate) fn watch_sleepers(&self, watcher: Waker) -> usize {
        let mut lines = self.lines.lock();
        if !lines.watchers.iter().any(|known| known.will_wake(&watcher)) {
            lines.watchers.push(watcher);
        }
        lines.places.values().flatten().count()
    }

    fn unlock(&self, lines: MutexGuard<'_, Lines>) {
        self.len.store(lines.places.len(), Ordering::SeqCst);
    }
}

/// A place in a line. If it is dropped after its turn came and before its caller woke, the turn
/// passes to the next caller.
pub(crate) struct Place<'a> {
    waiters: &'a Waiters,
    /// `None` once the caller has seen that its turn came.
    id: Option<PlaceId>,
}

impl Place<'_> {
    /// Tells whether its turn has come. If not, `waker` runs when it does.
    fn poll_turn(&mut self, waker: &Waker) -> bool {
        // Cloning and dropping a waker are users' code, so both happen outside the lock.
        let waker = waker.clone();
        let mut lines = self.waiters.lines.lock();
        let Some(place) = self.id.and_then(|id| lines.places.get_mut(&id)) else {
            self.id = None;
            return true;
        };
        let _replaced = place.replace(waker);
        let watchers = std::mem::take(&mut lines.watchers);
        drop(lines);
        watchers.into_iter().for_each(shield::wake);
        false
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        let mut lines = self.waiters.lines.lock();
        let place = lines.places.remove(&id);
        self.waiters.unlock(lines);
        let has_had_its_turn = place.is_none();
        if has_had_its_turn {
            let mut next = Vec::new();
            self.waiters.take_first(id.key, 1, &mut next);
            next.into_iter().for_each(shield::wake);
        }
    }
}

/// Sleeps until the turn of any of the places comes, or until the deadline.
pub(super) async fn sleep_in_any(mut places: Vec<Place<'_>>, clock: &Clock, deadline: Time) {
    // What the caller waits for may come from a timer, such as a lock that expires.
    clock.keep_time();
    let mut timeout = pin!(Sleep::until(clock, deadline));
    poll_fn(|context| {
        if places.iter_mut().any(|place| place.poll_turn(context.waker())) {
            return Poll::Ready(());
        }
        timeout.as_mut().poll(context)
    })
    .await;
}
