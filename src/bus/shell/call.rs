//! One call's instant, and the work that must wait until it holds no lock.

use std::mem::ManuallyDrop;
use std::task::Waker;

use super::broker::Broker;
use super::forwarder::Route;
use crate::explain::{Decision, DecisionKind};
use crate::faults::Injected;
use crate::shield;
use crate::time::Time;

/// Dropping it finishes the call: forwards run, decisions are logged and waiters wake. Make it
/// before taking any lock, so that it is dropped after them.
pub(crate) struct Call<'a> {
    pub(crate) broker: &'a Broker,
    pub(crate) now: Time,
    pub(crate) is_recording: bool,
    pub(crate) injected: Injected,
    /// `finish` takes it out, so that the many calls without any need no code to drop it.
    later: ManuallyDrop<Option<Box<Later>>>,
}

#[derive(Default)]
pub(crate) struct Later {
    pub(crate) wakers: Vec<Waker>,
    pub(crate) decisions: Vec<Decision>,
    /// Outboxes that have something to move.
    pub(crate) routes: Vec<Route>,
    /// Something changed that a stalled forward may have been waiting for.
    pub(crate) retries_stalled: bool,
    pub(crate) keeps_time: bool,
    plays_timers: bool,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub(crate) fn new(broker: &'a Broker, injected: Injected) -> Call<'a> {
        let (now, is_recording) = (broker.services.clock.time(), broker.services.log.is_wanted());
        Call { broker, now, is_recording, injected, later: ManuallyDrop::new(None) }
    }

    pub(crate) fn plain(broker: &'a Broker) -> Call<'a> {
        Call::new(broker, Injected::default())
    }

    pub(crate) fn later(&mut self) -> &mut Later {
        self.later.get_or_insert_default()
    }

    /// Warns of a setting or rule of the entity at `path`, if there is a doubt about it.
    pub(crate) fn doubt(&mut self, path: &str, doubt: Option<String>) {
        if let Some(detail) = doubt {
            let warning = Decision::new(DecisionKind::DoubtfulSetting, self.now, path, detail);
            self.later().decisions.push(warning);
        }
    }

    /// Call it after setting a timer. Another thread may have advanced the clock past `due` since
    /// this call began, and then nothing else would fire it.
    pub(crate) fn recheck_timer(&mut self, due: Time) {
        if self.now < due && due <= self.broker.services.clock.time() {
            self.later().plays_timers = true;
        }
    }

    #[inline(never)]
    fn finish(&mut self) {
        let broker = self.broker;
        if self.later().retries_stalled || !self.later().routes.is_empty() {
            self.injected = Injected::default();
            broker.forwarder.run(self);
        }
        let Some(later) = self.later.take() else { return };
        later.decisions.into_iter().for_each(|decision| broker.services.log.record(decision));
        later.wakers.into_iter().for_each(shield::wake);
        if later.keeps_time {
            broker.services.clock.keep_time();
        }
        if later.plays_timers {
            broker.services.clock.play_due();
        }
    }
}

impl Drop for Call<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.later.is_some() {
            self.finish();
        }
    }
}
