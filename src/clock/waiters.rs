//! Callers that wait for something to arrive, threads and tasks alike.
//!
//! A caller looks, takes a place in line, looks again, and only then sleeps. Whoever adds
//! something afterwards therefore finds the place.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use super::{Clock, Sleep};
use crate::shield;
use crate::time::Time;

/// Lines of waiters, one for each `u64` topic, served in order of arrival.
#[derive(Default)]
pub(crate) struct Waiters {
    line: Mutex<Line>,
    /// Lets a sender skip the lock when nobody waits.
    len: AtomicUsize,
}

#[derive(Default)]
struct Line {
    places: BTreeMap<(u64, u64), Option<Waker>>,
    serial: u64,
    /// Those who wait for callers to fall asleep.
    watchers: Vec<Waker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Woken,
    TimedOut,
}

impl Waiters {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Ordering::SeqCst)
    }

    pub(crate) fn join(&self, topic: u64) -> Place<'_> {
        let mut line = self.line.lock();
        line.serial += 1;
        let key = (topic, line.serial);
        line.places.insert(key, None);
        self.len.store(line.places.len(), Ordering::SeqCst);
        Place { waiters: self, key: Some(key) }
    }

    /// Takes the first `count` waiters of a topic out of line. The caller wakes them once it
    /// holds no lock.
    #[inline]
    pub(crate) fn call(&self, topic: u64, count: usize, wakers: &mut Vec<Waker>) {
        if self.len() > 0 {
            self.call_range((topic, 0)..=(topic, u64::MAX), count, wakers);
        }
    }

    pub(crate) fn call_all(&self, wakers: &mut Vec<Waker>) {
        self.call_range((0, 0)..=(u64::MAX, u64::MAX), usize::MAX, wakers);
        wakers.append(&mut self.line.lock().watchers);
    }

    /// How many are asleep. `watcher` is woken when one more is, or when all are called.
    pub(crate) fn watch_sleepers(&self, watcher: Waker) -> usize {
        let mut line = self.line.lock();
        if !line.watchers.iter().any(|own| own.will_wake(&watcher)) {
            line.watchers.push(watcher);
        }
        line.places.values().flatten().count()
    }

    fn call_range(
        &self,
        range: std::ops::RangeInclusive<(u64, u64)>,
        count: usize,
        wakers: &mut Vec<Waker>,
    ) {
        let mut line = self.line.lock();
        for _ in 0..count {
            let Some((&key, _)) = line.places.range(range.clone()).next() else { break };
            wakers.extend(line.places.remove(&key).flatten());
        }
        self.len.store(line.places.len(), Ordering::SeqCst);
    }
}

/// A place in line. Dropped after it was called and before it woke, it calls the next.
pub(crate) struct Place<'a> {
    waiters: &'a Waiters,
    key: Option<(u64, u64)>,
}

impl Place<'_> {
    pub(crate) async fn sleep(mut self, clock: &Clock, deadline: Time) -> Outcome {
        // What this caller waits for may come from a timer, such as a lock that expires.
        clock.keep_time();
        let mut timeout = Sleep::until(clock, deadline);
        poll_fn(|context| {
            if !self.keep_waiting(context.waker().clone()) {
                return Poll::Ready(Outcome::Woken);
            }
            Pin::new(&mut timeout).poll(context).map(|()| Outcome::TimedOut)
        })
        .await
    }

    fn keep_waiting(&mut self, waker: Waker) -> bool {
        let mut line = self.waiters.line.lock();
        let Some(place) = self.key.and_then(|key| line.places.get_mut(&key)) else {
            self.key = None;
            return false;
        };
        let _replaced = place.replace(waker);
        let watchers = std::mem::take(&mut line.watchers);
        drop(line);
        watchers.into_iter().for_each(shield::wake);
        true
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let Some(key) = self.key else { return };
        let mut line = self.waiters.line.lock();
        let uncalled = line.places.remove(&key);
        self.waiters.len.store(line.places.len(), Ordering::SeqCst);
        drop(line);
        if uncalled.is_none() {
            let mut next = Vec::new();
            self.waiters.call(key.0, 1, &mut next);
            next.into_iter().for_each(shield::wake);
        }
    }
}

/// Sleeps until any of the places is called, or until the deadline.
pub(crate) async fn sleep_in_any(places: Vec<Place<'_>>, clock: &Clock, deadline: Time) {
    let mut sleeps: Vec<_> =
        places.into_iter().map(|own| Box::pin(own.sleep(clock, deadline))).collect();
    poll_fn(|context| {
        let is_over = sleeps.iter_mut().any(|sleep| sleep.as_mut().poll(context).is_ready());
        if is_over { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
