//! The thread that fires a system clock's timers.

use std::sync::Arc;
use std::thread;

use super::Clock;
use super::system::CHECK_INTERVAL;
use crate::shield::report;
use crate::wait::unparker;

pub(super) fn start(clock: &Clock) {
    if !clock.0.timers.claim_driver() {
        return;
    }
    let (weak, timers) = (Arc::downgrade(&clock.0), clock.0.timers.clone());
    let spawned = thread::Builder::new().name("hearthbus-timer".into()).spawn(move || {
        timers.set_driver(unparker());
        // The clock is held only while timers fire, so that dropping it ends the thread.
        while let Some(pause) = weak.upgrade().map(|inner| Clock(inner).play_due()) {
            match pause {
                // A step of the wall clock can bring the next timer nearer.
                Some(pause) => thread::park_timeout(pause.min(2 * CHECK_INTERVAL)),
                None => thread::park(),
            }
        }
    });
    if let Err(cause) = spawned {
        report!(error, target: "hearthbus", %cause, "cannot start the timer thread; the next wait tries again");
        clock.0.timers.release_driver();
    }
}
