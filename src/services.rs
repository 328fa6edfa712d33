//! What every shell of a namespace is handed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::clock::Clock;
use crate::error::Result;
use crate::explain::Log;
use crate::faults::{Faults, Injected, Operation};
use crate::random::derive;
use crate::tier::Plan;

pub(crate) struct Services {
    pub(crate) name: String,
    pub(crate) plan: Plan,
    pub(crate) clock: Clock,
    pub(crate) log: Log,
    pub(crate) faults: Arc<Faults>,
    pub(crate) is_throttled: bool,
    pub(crate) seed: u64,
    pub(crate) draws: AtomicU64,
}

impl Services {
    /// The namespace's next seeded number. It serves as an identity, or as the seed of a part.
    pub(crate) fn draw(&self) -> u64 {
        derive(self.seed, self.draws.fetch_add(1, Ordering::Relaxed))
    }

    /// Lets the injected faults have their way with a call on the last of `paths`.
    #[inline]
    pub(crate) async fn enter(&self, operation: Operation, paths: &[&str]) -> Result<Injected> {
        if self.faults.is_empty() {
            return Ok(Injected::default());
        }
        // Boxed, so that every call's future stays small.
        Box::pin(self.faults.apply(operation, paths, &self.clock)).await
    }
}
