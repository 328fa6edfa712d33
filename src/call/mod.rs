//! The steps that every call takes, in queues, topics and hubs alike.
//!
//! A [`Call`] is one instant of work under locks. A [`Request`] is what a client asks for: it meets
//! the injected faults, makes calls, and waits for the disk. A request that finds nothing may wait
//! in [`wait_for`].

mod cargo;
pub(crate) mod grouping;
mod request;
pub(crate) mod retry;
pub(crate) mod services;
pub(crate) mod side;
#[cfg(feature = "stream")]
pub(crate) mod stream;
mod wait_loop;
mod waiters;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

pub(crate) use cargo::{Cargo, CargoItem, Manifest, RECORD_BYTES, bytes_to_store};
pub(crate) use request::{Addressee, Request};
use services::Services;
pub(crate) use wait_loop::{Look, Watch, wait_for};
pub(crate) use waiters::{Place, Waiters};

use crate::explain::{Decision, DecisionKind};
use crate::faults::Injected;
use crate::shield;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// One instant of work, and what it leaves to do once it holds no lock.
///
/// Dropping the call finishes it: forwards run, decisions are traced and waiters wake. Make it
/// before taking any lock, so that it is dropped after them.
pub(crate) struct Call<'a> {
    pub(crate) services: &'a Services,
    pub(crate) now: Time,
    /// Whether anyone listens for decisions.
    pub(crate) is_recording: bool,
    pub(crate) injected: Injected,
    /// Most calls leave nothing to do. `finish` empties it, so it needs no drop of its own.
    deferred: ManuallyDrop<Option<Box<Deferred>>>,
}

/// Wakers and subscribers are users' code, and the rest takes locks of its own.
#[derive(Default)]
struct Deferred {
    follow_up: Option<Arc<dyn FollowUp>>,
    to_trace: Vec<Arc<Decision>>,
    wakers: Vec<Waker>,
    keeps_time: bool,
    plays_timers: bool,
    garbage: Vec<Box<dyn Send + Sync>>,
}

/// Work that a call has caused, and that must be done before the call returns.
pub(crate) trait FollowUp: Send + Sync {
    /// Does all of the work, including any that the work itself causes.
    fn run(&self, call: &mut Call<'_>);
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new(services: &'a Services, injected: Injected) -> Call<'a> {
        Call {
            services,
            now: services.clock.time(),
            is_recording: services.log.is_wanted(),
            injected,
            deferred: ManuallyDrop::new(None),
        }
    }

    /// A call that no injected fault applies to, such as a timer's or an administrator's.
    pub(crate) fn internal(services: &'a Services) -> Call<'a> {
        Call::new(services, Injected::default())
    }

    /// Wakes the first `count` of the callers that wait under `key`.
    #[inline]
    pub(crate) fn wake(&mut self, waiters: &Waiters, key: WaitKey, count: usize) {
        if !waiters.is_empty() {
            waiters.take_first(key, count, &mut self.deferred().wakers);
        }
    }

    pub(crate) fn wake_all(&mut self, waiters: &Waiters) {
        waiters.take_all(&mut self.deferred().wakers);
    }

    /// The log has the decision at once, and `tracing` when the call ends.
    pub(crate) fn record(&mut self, decision: Decision) {
        self.services.log.record(decision, &mut self.deferred().to_trace);
    }

    /// Warns of a setting or rule of the entity at `path`, if there is a doubt about it.
    pub(crate) fn doubt(&mut self, path: &str, doubt: Option<String>) {
        if let Some(detail) = doubt {
            self.record(Decision::new(DecisionKind::DoubtfulSetting, self.now, path, detail));
        }
    }

    pub(crate) fn follow_up_with(&mut self, work: Arc<dyn FollowUp>) {
        self.deferred().follow_up = Some(work);
    }

    /// Frees something large once the call holds no lock, and holds up no other call's commit.
    pub(crate) fn drop_later<T: Send + Sync + 'static>(&mut self, garbage: T) {
        if std::mem::needs_drop::<T>() {
            self.deferred().garbage.push(Box::new(garbage));
        }
    }

    /// Has the clock fire its timers even while nobody calls, which may start its thread.
    pub(crate) fn keep_time(&mut self) {
        self.deferred().keeps_time = true;
    }

    /// Call it after setting a timer. Another thread may have advanced the clock past `due` since
    /// this call began, and then nothing else would fire the timer.
    pub(crate) fn recheck_timer(&mut self, due: Time) {
        if self.now < due && due <= self.services.clock.time() {
            self.deferred().plays_timers = true;
        }
    }

    fn deferred(&mut self) -> &mut Deferred {
        self.deferred.get_or_insert_default()
    }

    fn finish(&mut self) {
        if let Some(work) = self.deferred().follow_up.take() {
            // The faults were staged for the client's request, and not for what follows from it.
            self.injected = Injected::default();
            work.run(self);
        }
        let deferred = self.deferred.take().expect("only a call that has deferred work finishes");
        for decision in deferred.to_trace {
            self.services.log.trace(&decision);
        }
        deferred.wakers.into_iter().for_each(shield::wake);
        if deferred.keeps_time {
            self.services.clock.keep_time();
        }
        if deferred.plays_timers {
            self.services.clock.play_due();
        }
    }
}

impl Drop for Call<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.deferred.is_some() {
            self.finish();
        }
    }
}
