//! Failures that a test stages. The shells ask here before each call.

mod rule;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use rule::Effect;
pub use rule::{Fault, Operation};

use crate::clock::{Clock, Sleep};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::random::Random;

const MAX_FAULTS: usize = 1000;

/// A fault that has been injected. Dropping this leaves the fault in place.
#[derive(Clone, Debug)]
pub struct FaultHandle {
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
        if let Some(faults) = self.faults.upgrade() {
            faults.edit(|armed| armed.retain(|own| !Arc::ptr_eq(&own.hits, &self.hits)));
        }
    }
}

struct Armed {
    fault: Fault,
    hits: Arc<AtomicU64>,
    random: Random,
}

impl Armed {
    fn hit(&mut self, operation: Operation, paths: &[&str]) -> bool {
        let Fault { effect, entity, rate, .. } = &self.fault;
        let is_hit = effect.applies_to(operation)
            && self.fault.operation.is_none_or(|own| own == operation)
            && entity
                .as_ref()
                .is_none_or(|own| paths.iter().any(|path| own.eq_ignore_ascii_case(path)))
            && ((self.random.next_u64() >> 11) as f64) < rate * (1_u64 << 53) as f64;
        self.hits.fetch_add(is_hit.into(), Ordering::SeqCst);
        is_hit
    }
}

#[derive(Default)]
pub(crate) struct Faults {
    armed: Mutex<Vec<Armed>>,
    any: AtomicBool,
}

/// The effects that the shell has yet to give a call.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(8))]
pub(crate) struct Injected {
    loses_reply: bool,
    pub(crate) loses_lock: bool,
    /// The index plus one. Zero here and below is none, so that the whole fits a register.
    down: u16,
    at_most: u32,
}

impl Injected {
    pub(crate) fn cap(self, max: usize) -> usize {
        if self.at_most == 0 { max } else { max.min(self.at_most as usize) }
    }

    pub(crate) fn is_down(self, index: usize) -> bool {
        usize::from(self.down) == index + 1
    }

    /// A call cannot wait under an outage that only it sees: it would sleep through its wake-up.
    pub(crate) fn check_may_wait(self) -> Result<()> {
        ensure!(
            self.down == 0,
            ServiceBusy,
            "partition {} is unavailable (an injected fault), and the others have nothing",
            self.down - 1
        );
        Ok(())
    }

    pub(crate) fn reply<T>(self, result: Result<T>, path: &str) -> Result<T> {
        match result {
            Ok(value) if !self.loses_reply => Ok(value),
            other => Err(failure(other.err(), path)),
        }
    }
}

#[cold]
fn failure(refusal: Option<Error>, path: &str) -> Error {
    let lost = "The operation did not complete within the allocated time (an injected fault: it \
                happened, and the reply was lost)";
    refusal.unwrap_or_else(|| Error::new(ErrorKind::ServiceTimeout, lost)).on(path)
}

impl Faults {
    fn edit<T>(&self, change: impl FnOnce(&mut Vec<Armed>) -> T) -> T {
        let mut armed = self.armed.lock();
        let result = change(&mut armed);
        armed.retain(|own| own.hits.load(Ordering::SeqCst) < own.fault.times);
        self.any.store(!armed.is_empty(), Ordering::SeqCst);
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
            armed.push(Armed { fault, hits: hits.clone(), random: Random::new(seed) });
            Ok(FaultHandle { hits, faults: Arc::downgrade(self) })
        })
    }

    pub(crate) fn clear(&self) {
        self.edit(Vec::clear);
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.any.load(Ordering::Relaxed)
    }

    /// Delays or fails a call on the last of `paths`, which the others contain.
    pub(crate) async fn apply(
        &self,
        operation: Operation,
        paths: &[&str],
        clock: &Clock,
    ) -> Result<Injected> {
        if self.is_empty() {
            return Ok(Injected::default());
        }
        let (mut injected, mut delay, mut failure) = (Injected::default(), Duration::ZERO, None);
        self.edit(|armed| {
            // Failures go first, since a failed call must use up no fault that it never met.
            let is_early =
                |own: &Armed| matches!(own.fault.effect, Effect::Fail(_) | Effect::Delay(_));
            let (early, late): (Vec<_>, Vec<_>) = armed.iter_mut().partition(|own| is_early(own));
            for own in early.into_iter().chain(late) {
                let is_spent = match own.fault.effect {
                    Effect::LoseReply => injected.loses_reply,
                    Effect::LoseLock => injected.loses_lock,
                    Effect::PartitionDown(_) => injected.down != 0,
                    _ => false,
                };
                if failure.is_some() || is_spent || !own.hit(operation, paths) {
                    continue;
                }
                match own.fault.effect {
                    Effect::Fail(kind) => failure = Some(kind),
                    Effect::Delay(span) => delay = delay.saturating_add(span),
                    Effect::LoseReply => injected.loses_reply = true,
                    Effect::LoseLock => injected.loses_lock = true,
                    Effect::ShortBatch(most) => {
                        injected.at_most = injected.cap(most).try_into().unwrap_or(0)
                    }
                    Effect::PartitionDown(index) => injected.down = index as u16 + 1,
                }
            }
        });
        Sleep::until(clock, clock.time().plus(delay)).await;
        let path = paths.last().copied().unwrap_or_default();
        failure.map_or(Ok(injected), |kind| Err(Error::new(kind, "an injected fault").on(path)))
    }
}
