//! A clock's time and timers, taken from a tokio runtime.

use std::sync::{Arc, Weak, mpsc};
use std::task::Wake;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::{Clock, DriverStep, Standstill, TimeSource, WeakClock};
use crate::error::{Result, error};
use crate::time::nanos;

impl Clock {
    /// A clock that follows the current tokio runtime's, paused or not. Its timers run as a task
    /// on that runtime, which must have time enabled.
    ///
    /// # Errors
    /// `InvalidOperation` outside a runtime.
    pub fn tokio() -> Result<Clock> {
        let runtime = Handle::try_current().map_err(|_| {
            error!(InvalidOperation, "Clock::tokio must be called inside a tokio runtime")
        })?;
        let source = TokioSource { runtime, origin: Instant::now(), standstill: Mutex::default() };
        Ok(Clock::new(Some(Box::new(source)), SystemTime::now().into()))
    }
}

struct TokioSource {
    runtime: Handle,
    origin: Instant,
    /// The standstill that is in force, if any. All who ask for one meanwhile share it.
    standstill: Mutex<Weak<mpsc::Sender<()>>>,
}

impl TimeSource for TokioSource {
    fn elapsed_nanos(&self) -> u64 {
        // Paused time belongs to a runtime, and the caller may be on any thread.
        let _inside_runtime = self.runtime.enter();
        nanos(self.origin.elapsed())
    }

    fn start_driver(&self, clock: &Clock) {
        let clock = clock.downgrade();
        let wake_up = Arc::new(NotifyOnWake(Notify::new()));
        clock.register_driver(wake_up.clone().into());
        self.runtime.spawn(drive(clock, wake_up));
    }

    /// A paused runtime jumps to its next timer when it is idle, unless a blocking task is running.
    /// So a standstill is the sending end of a channel on which a blocking task waits. The task
    /// ends when the last holder drops that end.
    fn stand_still(&self) -> Option<Standstill> {
        let can_be_paused = self.runtime.runtime_flavor() == RuntimeFlavor::CurrentThread;
        if !can_be_paused {
            return None;
        }
        let mut in_force = self.standstill.lock();
        if let Some(standstill) = in_force.upgrade() {
            return Some(standstill);
        }
        let (sender, receiver) = mpsc::channel();
        self.runtime.spawn_blocking(move || receiver.recv());
        let standstill = Arc::new(sender);
        *in_force = Arc::downgrade(&standstill);
        Some(standstill)
    }
}

async fn drive(clock: WeakClock, wake_up: Arc<NotifyOnWake>) {
    loop {
        match clock.play_due() {
            DriverStep::SleepFor(pause) => {
                // Whether the pause ends or the driver is woken, it looks at the clock again.
                let _ = timeout(pause, wake_up.0.notified()).await;
            }
            DriverStep::SleepUntilWoken => wake_up.0.notified().await,
            DriverStep::Stop => return,
        }
    }
}

/// The driver's waker. `Notify` remembers a wake-up that comes while the driver is not asleep.
struct NotifyOnWake(Notify);

impl Wake for NotifyOnWake {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
