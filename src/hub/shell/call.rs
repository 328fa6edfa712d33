//! One call's instant, and the work that must wait until it holds no lock.

use std::task::Waker;

use crate::call::services::Services;
use crate::explain::Decision;
use crate::faults::Injected;
use crate::shield;
use crate::time::Time;

/// Dropping it finishes the call. Make it before taking any lock, so that it is dropped after them.
pub(crate) struct Call<'a> {
    pub(crate) services: &'a Services,
    pub(crate) now: Time,
    pub(crate) injected: Injected,
    pub(crate) is_recording: bool,
    pub(crate) wakers: Vec<Waker>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) keeps_time: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(services: &'a Services, injected: Injected) -> Call<'a> {
        let (now, is_recording) = (services.clock.time(), services.log.is_wanted());
        let (wakers, decisions, keeps_time) = Default::default();
        Call { services, now, injected, is_recording, wakers, decisions, keeps_time }
    }

    pub(crate) fn plain(services: &'a Services) -> Call<'a> {
        Call::new(services, Injected::default())
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.decisions.drain(..).for_each(|decision| self.services.log.record(decision));
        self.wakers.drain(..).for_each(shield::wake);
        if self.keeps_time {
            self.services.clock.keep_time();
        }
    }
}
