//! A clock's time and timers, taken from a tokio runtime.

use std::sync::Arc;
#[cfg(feature = "durable")]
use std::sync::{Weak, mpsc};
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
    #[cfg(feature = "durable")]
    standstill: parking_lot::Mutex<Weak<mpsc::Sender<()>>>,
}

impl Source {
    pub(super) fn current() -> Result<Source> {
        let runtime = Handle::try_current().map_err(|_| {
            error!(InvalidOperation, "Clock::tokio must be called inside a tokio runtime")
        })?;
        Ok(Source {
            runtime,
            origin: Instant::now(),
            #[cfg(feature = "durable")]
            standstill: Default::default(),
        })
    }

    pub(super) fn elapsed(&self) -> Duration {
        // Paused time belongs to a runtime, and the caller may be on any thread.
        let _inside = self.runtime.enter();
        self.origin.elapsed()
    }

    /// A paused runtime jumps to its next timer when it is idle, unless a blocking task is running.
    /// So one runs for as long as anyone holds its channel.
    #[cfg(feature = "durable")]
    pub(super) fn stand_still(&self) -> Option<super::Standstill> {
        let can_be_paused =
            self.runtime.runtime_flavor() == tokio::runtime::RuntimeFlavor::CurrentThread;
        if !can_be_paused {
            return None;
        }
        let mut shared = self.standstill.lock();
        let holder = shared.upgrade().unwrap_or_else(|| {
            let (holder, released) = mpsc::channel();
            self.runtime.spawn_blocking(move || released.recv());
            Arc::new(holder)
        });
        *shared = Arc::downgrade(&holder);
        Some(holder)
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
