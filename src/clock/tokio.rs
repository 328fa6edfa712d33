//! A clock's time and timers, taken from a tokio runtime.

use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::Clock;
use crate::error::{Result, error};

pub(super) struct Source {
    runtime: Handle,
    origin: Instant,
}

impl Source {
    pub(super) fn current() -> Result<Source> {
        let runtime = Handle::try_current().map_err(|_| {
            error!(InvalidOperation, "Clock::tokio must be called inside a tokio runtime")
        })?;
        Ok(Source { runtime, origin: Instant::now() })
    }

    pub(super) fn elapsed(&self) -> Duration {
        // Paused time belongs to a runtime, and the caller may be on any thread.
        let _inside = self.runtime.enter();
        self.origin.elapsed()
    }

    pub(super) fn start(&self, clock: &Clock) {
        if !clock.0.timers.claim_driver() {
            return;
        }
        let nudge = Arc::new(Nudge(Notify::new()));
        clock.0.timers.set_driver(nudge.clone().into());
        let weak = Arc::downgrade(&clock.0);
        self.runtime.spawn(async move {
            while let Some(pause) = weak.upgrade().map(|inner| Clock(inner).play_due()) {
                match pause {
                    Some(pause) => drop(timeout(pause, nudge.0.notified()).await),
                    None => nudge.0.notified().await,
                }
            }
        });
    }
}

struct Nudge(Notify);

impl Wake for Nudge {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
