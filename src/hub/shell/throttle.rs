//! What a Basic or Standard namespace's hubs may take in and give out each second.

use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::Clock;
use crate::error::{Reason, Result, ensure};
use crate::hub::model::event::ReceivedEvent;
use crate::tier::MIB;
use crate::time::Time;

/// What one throughput unit allows in a second.
const INGRESS_PER_UNIT: Traffic = Traffic { events: 1000, bytes: MIB };
const EGRESS_PER_UNIT: Traffic = Traffic { events: 4096, bytes: 2 * MIB };

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Traffic {
    pub(super) events: usize,
    pub(super) bytes: usize,
}

/// The meters that all the hubs of a throttled namespace share.
pub(super) struct HubThrottle {
    ingress: Mutex<Meter>,
    egress: Mutex<Meter>,
}

impl HubThrottle {
    pub(super) fn new(units: usize) -> HubThrottle {
        HubThrottle {
            ingress: Mutex::new(Meter::new(INGRESS_PER_UNIT, units)),
            egress: Mutex::new(Meter::new(EGRESS_PER_UNIT, units)),
        }
    }

    /// Counts a batch against the present second, or refuses it.
    pub(super) fn take_ingress(&self, batch: Traffic, now: Time) -> Result<()> {
        let mut ingress = self.ingress.lock();
        ensure!(
            ingress.fits(batch, now),
            ServiceBusy / PolicyViolation,
            reason = Reason::Throttled,
            "The request was terminated because the entity is being throttled. Error code : 50002. \
             Please wait 4 seconds and try again, or add throughput units"
        );
        ingress.spend(batch);
        Ok(())
    }

    /// A read is never refused. It returns less, or nothing until the next second.
    pub(super) fn egress_left(&self, now: Time) -> Traffic {
        self.egress.lock().left(now)
    }

    pub(super) fn spend_egress(&self, events: &[ReceivedEvent]) {
        let bytes = events.iter().map(|event| event.event_size()).sum();
        self.egress.lock().spend(Traffic { events: events.len(), bytes });
    }

    /// When a reader that found nothing at `looked_at` may find more, or never if it was not
    /// throttled.
    pub(super) fn egress_retry_at(&self, looked_at: Time, clock: &Clock) -> Time {
        let left = self.egress_left(looked_at);
        let refill = next_second(looked_at);
        let is_spent = left.events == 0 || left.bytes == 0;
        // After a refill, the meter no longer shows whether the reader was throttled. The clock is
        // read after the meter, so that no refill can slip in unnoticed.
        let may_have_refilled = clock.time() >= refill;
        if is_spent || may_have_refilled { refill } else { Time::NEVER }
    }
}

/// The traffic that is left in the present second, in one direction.
struct Meter {
    rate: Traffic,
    second: u64,
    left: Traffic,
}

impl Meter {
    fn new(per_unit: Traffic, units: usize) -> Meter {
        let rate = Traffic { events: per_unit.events * units, bytes: per_unit.bytes * units };
        Meter { rate, second: 0, left: Traffic::default() }
    }

    fn left(&mut self, now: Time) -> Traffic {
        if now.unix_seconds() > self.second {
            self.second = now.unix_seconds();
            self.left = self.rate;
        }
        self.left
    }

    /// A batch above a whole second's rate fits when that second is untouched, or it never could.
    fn fits(&mut self, batch: Traffic, now: Time) -> bool {
        let left = self.left(now);
        left == self.rate || (batch.events <= left.events && batch.bytes <= left.bytes)
    }

    fn spend(&mut self, traffic: Traffic) {
        self.left.events = self.left.events.saturating_sub(traffic.events);
        self.left.bytes = self.left.bytes.saturating_sub(traffic.bytes);
    }
}

/// When the meters are next filled.
pub(crate) fn next_second(now: Time) -> Time {
    Time(0).plus(Duration::from_secs(now.unix_seconds() + 1))
}
