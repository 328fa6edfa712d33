//! The thread that fires a system clock's timers.

use std::thread;
use std::time::Duration;

use super::system::WALL_CHECK_INTERVAL;
use super::{Clock, DriverStep, WeakClock};
use crate::shield::report;
use crate::wait::unparker;

/// A step of the wall clock can bring the next timer nearer, and nothing wakes the thread for that.
const LONGEST_SLEEP: Duration = WALL_CHECK_INTERVAL.saturating_mul(2);

pub(super) fn start(clock: &Clock) {
    let weak_clock = clock.downgrade();
    let spawned =
        thread::Builder::new().name("hearthbus-timer".into()).spawn(move || drive(&weak_clock));
    if let Err(cause) = spawned {
        report!(
            error,
            target: "hearthbus",
            %cause,
            "cannot start the timer thread; the next wait tries again"
        );
        clock.0.timers.release_driver();
    }
}

fn drive(clock: &WeakClock) {
    clock.register_driver(unparker());
    loop {
        match clock.play_due() {
            DriverStep::SleepFor(pause) => thread::park_timeout(pause.min(LONGEST_SLEEP)),
            DriverStep::SleepUntilWoken => thread::park(),
            DriverStep::Stop => return,
        }
    }
}
