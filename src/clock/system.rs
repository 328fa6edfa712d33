//! Real time, measured by the monotonic clock and corrected by the wall clock.
//!
//! The monotonic clock never goes back, but it stands still while a machine sleeps and ignores an
//! administrator's correction. Clients compare our times with the wall clock, so its forward steps
//! are followed. Its backward steps are not.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use super::{Clock, Standstill, TimeSource, thread};
use crate::time::nanos;

/// How often the wall clock is read. Reading it on every call would cost too much.
pub(super) const WALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct SystemSource {
    origin: Instant,
    /// What the wall clock read at `origin`.
    wall_origin: SystemTime,
    read_wall: fn() -> SystemTime,
    /// How far the wall clock has got ahead of the monotonic one, in nanoseconds. It only grows.
    lead: AtomicU64,
    /// The monotonic nanoseconds since the origin at which the wall clock is read again.
    next_check: AtomicU64,
}

impl SystemSource {
    pub(super) fn new(read_wall: fn() -> SystemTime) -> SystemSource {
        SystemSource {
            origin: Instant::now(),
            wall_origin: read_wall(),
            read_wall,
            lead: AtomicU64::new(0),
            next_check: AtomicU64::new(nanos(WALL_CHECK_INTERVAL)),
        }
    }

    pub(super) fn wall_origin(&self) -> SystemTime {
        self.wall_origin
    }

    #[cold]
    fn follow_wall(&self) {
        // The wall clock is read first. A thread that is put off between the two readings then
        // finds too small a lead, which is ignored, and never a step that did not happen.
        let wall = nanos((self.read_wall)().duration_since(self.wall_origin).unwrap_or_default());
        let monotonic = nanos(self.origin.elapsed());
        self.lead.fetch_max(wall.saturating_sub(monotonic), Ordering::AcqRel);
        // This is stored last, so that a thread which skips the check because of it sees the lead.
        self.next_check.store(monotonic + nanos(WALL_CHECK_INTERVAL), Ordering::Release);
    }
}

impl TimeSource for SystemSource {
    fn elapsed_nanos(&self) -> u64 {
        // No process runs for the 584 years that would overflow this.
        let monotonic = self.origin.elapsed().as_nanos() as u64;
        if monotonic >= self.next_check.load(Ordering::Acquire) {
            self.follow_wall();
        }
        monotonic.saturating_add(self.lead.load(Ordering::Acquire))
    }

    fn start_driver(&self, clock: &Clock) {
        thread::start(clock);
    }

    fn stand_still(&self) -> Option<Standstill> {
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::clock::Sleep;
    use crate::time::{hours, minutes};
    use crate::wait::Wait;

    static MINUTES_AHEAD: AtomicU64 = AtomicU64::new(0);

    fn stepping_wall() -> SystemTime {
        SystemTime::now() + minutes(MINUTES_AHEAD.load(Ordering::SeqCst))
    }

    #[test]
    fn the_clock_follows_the_wall_forward_but_never_back() {
        let clock = Clock::following(stepping_wall);
        let start = clock.time();
        let (woke, woken) = mpsc::channel();
        let sleeper = clock.clone();
        std::thread::spawn(move || {
            Sleep::until(&sleeper, start.plus(minutes(9))).wait();
            woke.send(())
        });
        std::thread::sleep(WALL_CHECK_INTERVAL);

        MINUTES_AHEAD.store(10, Ordering::SeqCst);
        woken.recv_timeout(minutes(1)).expect("the timer waits for the monotonic clock");
        let stepped = clock.time();
        assert!((start.plus(minutes(9))..start.plus(hours(1))).contains(&stepped));

        MINUTES_AHEAD.store(0, Ordering::SeqCst);
        std::thread::sleep(2 * WALL_CHECK_INTERVAL);
        assert!(clock.time() > stepped);
    }
}
