//! What every shell of a namespace is handed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::clock::Clock;
use crate::error::{Error, Result, error};
use crate::explain::DecisionLog;
use crate::faults::Faults;
use crate::random::derive;
use crate::store::Store;
use crate::tier::Plan;
use crate::wait::Wait;

pub(crate) struct Services {
    /// The namespace's name.
    pub(crate) name: String,
    pub(crate) plan: Plan,
    pub(crate) clock: Clock,
    pub(crate) log: DecisionLog,
    pub(crate) faults: Arc<Faults>,
    pub(crate) store: Store,
    pub(crate) is_throttled: bool,
    pub(crate) seed: u64,
    /// How many numbers have been drawn from the seed.
    draws: AtomicU64,
}

impl Services {
    /// The services of a namespace that is in memory and is not throttled.
    pub(crate) fn new(
        name: String,
        plan: Plan,
        clock: Clock,
        log: DecisionLog,
        seed: u64,
    ) -> Services {
        Services {
            name,
            plan,
            clock,
            log,
            faults: Arc::default(),
            store: Store::default(),
            is_throttled: false,
            seed,
            draws: AtomicU64::new(0),
        }
    }

    /// The answer to every call once the namespace is closed.
    pub(crate) fn closed(&self) -> Error {
        error!(Closed, "the namespace '{}' is closed", self.name)
    }

    /// The namespace's next seeded number. It serves as an identity, or as the seed of a part.
    pub(crate) fn draw(&self) -> u64 {
        derive(self.seed, self.draws.fetch_add(1, Ordering::Relaxed))
    }

    /// Gives a call's result once all that the call did or saw is on disk. A refusal waits too, as
    /// it may rest on a change. Hold no lock.
    pub(crate) async fn committed<T>(&self, result: Result<T>) -> Result<T> {
        self.store.commit().await?;
        result
    }

    /// Makes a synchronous call's change, and blocks until it is on disk. Where that wait could
    /// never end, the call is refused before it changes anything.
    pub(crate) fn blocking<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.store.check_may_block()?;
        self.committed(change()).wait()
    }
}
