//! The faults that are in place, and which of them hit a request.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::rule::Effect;
use super::{Fault, Injected, RequestFacts};
use crate::clock::{Clock, Sleep};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::random::Random;

const MAX_FAULTS: usize = 1000;

/// A fault that has been injected. Dropping this leaves the fault in place.
#[derive(Clone, Debug)]
pub struct FaultHandle {
    pub(crate) id: u64,
    /// The counter is shared with the armed fault.
    hits: Arc<AtomicU64>,
    faults: Weak<Faults>,
}

impl FaultHandle {
    /// How many calls the fault has hit.
    pub fn hits(&self) -> u64 {
        self.hits.load(Ordering::SeqCst)
    }

    /// Ends the fault.
    pub fn remove(&self) {
        // If the namespace is gone, so is the fault.
        if let Some(faults) = self.faults.upgrade() {
            faults.remove(self.id);
        }
    }
}

/// A fault that is in place, as a client of an endpoint is told of it.
#[cfg(feature = "amqp")]
pub(crate) struct ListedFault {
    pub(crate) id: u64,
    pub(crate) fault: Fault,
    pub(crate) hits: u64,
}

struct ArmedFault {
    id: u64,
    fault: Fault,
    hits: Arc<AtomicU64>,
    left_to_spare: u64,
    /// Each fault has its own generator, which draws once for each request that the fault could hit.
    random: Random,
}

impl ArmedFault {
    /// Decides whether the fault hits a request, and counts the hit if it does.
    fn try_hit(&mut self, request: RequestFacts<'_>) -> bool {
        if !self.fault.covers(request) {
            return false;
        }
        if self.left_to_spare > 0 {
            self.left_to_spare -= 1;
            return false;
        }
        let is_hit = self.random.chance(self.fault.rate);
        if is_hit {
            self.hits.fetch_add(1, Ordering::SeqCst);
        }
        is_hit
    }

    fn is_used_up(&self) -> bool {
        self.hits.load(Ordering::SeqCst) >= self.fault.times
    }
}

/// The faults that are in place in one namespace.
#[derive(Default)]
pub(crate) struct Faults {
    /// The faults, in the order of their injection.
    armed: Mutex<Vec<ArmedFault>>,
    /// Whether `armed` holds any fault, so that a request takes no lock while there is none.
    has_any: AtomicBool,
    last_id: AtomicU64,
    /// A delayed call fails if this has risen during its delay.
    cancellations: AtomicU64,
}

impl Faults {
    /// Changes the armed faults under their lock, and then drops those that are used up.
    fn edit<T>(&self, change: impl FnOnce(&mut Vec<ArmedFault>) -> T) -> T {
        let mut armed = self.armed.lock();
        let result = change(&mut armed);
        armed.retain(|fault| !fault.is_used_up());
        self.has_any.store(!armed.is_empty(), Ordering::SeqCst);
        result
    }

    pub(crate) fn inject(self: &Arc<Self>, fault: Fault, seed: u64) -> Result<FaultHandle> {
        fault.validate()?;
        self.edit(|armed| {
            ensure!(
                armed.len() < MAX_FAULTS,
                QuotaExceeded,
                "at most {MAX_FAULTS} faults can be in place"
            );
            let hits = Arc::new(AtomicU64::new(0));
            let left_to_spare = fault.spared;
            let random = Random::new(seed);
            let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
            armed.push(ArmedFault { id, fault, hits: hits.clone(), left_to_spare, random });
            Ok(FaultHandle { id, hits, faults: Arc::downgrade(self) })
        })
    }

    pub(crate) fn remove(&self, id: u64) {
        self.edit(|armed| armed.retain(|fault| fault.id != id));
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn list(&self) -> Vec<ListedFault> {
        let list = |ArmedFault { id, fault, hits, .. }: &ArmedFault| ListedFault {
            id: *id,
            fault: fault.clone(),
            hits: hits.load(Ordering::SeqCst),
        };
        self.armed.lock().iter().map(list).collect()
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn cancel_delayed_calls(&self) {
        self.cancellations.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn unused(&self) -> Vec<Fault> {
        let armed = self.armed.lock();
        let unused = armed.iter().filter(|candidate| candidate.hits.load(Ordering::SeqCst) == 0);
        unused.map(|candidate| candidate.fault.clone()).collect()
    }

    pub(crate) fn clear(&self) {
        self.edit(Vec::clear);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_any.load(Ordering::Relaxed)
    }

    /// Delays or fails a request, or returns the effects that its work must have.
    pub(crate) async fn apply(&self, request: RequestFacts<'_>, clock: &Clock) -> Result<Injected> {
        if self.is_empty() {
            return Ok(Injected::default());
        }
        let cancellations = self.cancellations.load(Ordering::SeqCst);
        let impact = self.edit(|armed| Impact::on_request(armed, request));
        Sleep::until(clock, clock.time().plus(impact.delay)).await;
        let path = request.paths.last().copied().unwrap_or_default();
        if !impact.delay.is_zero() && self.cancellations.load(Ordering::SeqCst) != cancellations {
            let cause = "the namespace was reset while a fault was delaying this call";
            // A client would retry after a transient error.
            return Err(Error::new(ErrorKind::InvalidOperation, cause).on(path));
        }
        if let Some(kind) = impact.failure {
            return Err(Error::new(kind, "an injected fault").on(path));
        }
        Ok(impact.injected)
    }
}

/// What all the faults together do to one request.
#[derive(Default)]
struct Impact {
    delay: Duration,
    /// How the request fails once the delay is over.
    failure: Option<ErrorKind>,
    injected: Injected,
}

impl Impact {
    fn on_request(armed: &mut [ArmedFault], request: RequestFacts<'_>) -> Impact {
        let mut impact = Impact::default();
        // Failures go first, since a failed request must use up no fault that it never met.
        impact.meet_delays_and_failures(armed, request);
        if impact.failure.is_none() {
            impact.meet_effects_on_work(armed, request);
        }
        impact
    }

    /// Adds up the delays that hit, as far as the first failure that does.
    fn meet_delays_and_failures(&mut self, armed: &mut [ArmedFault], request: RequestFacts<'_>) {
        for candidate in armed {
            let effect = candidate.fault.effect;
            if let Effect::Delay(span) = effect
                && candidate.try_hit(request)
            {
                self.delay = self.delay.saturating_add(span);
            }
            if let Effect::Fail(kind) = effect
                && candidate.try_hit(request)
            {
                self.failure = Some(kind);
                return;
            }
        }
    }

    /// Collects the other effects that hit. A fault that could add nothing is not used up.
    fn meet_effects_on_work(&mut self, armed: &mut [ArmedFault], request: RequestFacts<'_>) {
        for candidate in armed {
            let effect = candidate.fault.effect;
            if effect.acts_before_work() || self.injected.already_has(effect) {
                continue;
            }
            if candidate.try_hit(request) {
                self.injected.add(effect);
            }
        }
    }
}
