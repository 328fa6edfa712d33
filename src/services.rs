//! What every shell of a namespace is handed.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use crate::clock::Clock;
use crate::error::Result;
use crate::explain::Log;
use crate::faults::{Faults, Injected, Operation};
use crate::random::derive;
use crate::tier::Plan;
use crate::wait::Reply;

pub(crate) struct Services {
    pub(crate) name: String,
    pub(crate) plan: Plan,
    pub(crate) clock: Clock,
    pub(crate) log: Log,
    pub(crate) faults: Arc<Faults>,
    pub(crate) is_throttled: bool,
    seed: u64,
    draws: AtomicU64,
}

impl Services {
    pub(crate) fn new(name: String, plan: Plan, clock: Clock, log: Log, seed: u64) -> Services {
        let (faults, is_throttled, draws) = Default::default();
        Services { name, plan, clock, log, faults, is_throttled, seed, draws }
    }

    /// The namespace's next seeded number. It serves as an identity, or as the seed of a part.
    pub(crate) fn draw(&self) -> u64 {
        derive(self.seed, self.draws.fetch_add(1, Ordering::Relaxed))
    }

    /// Lets the injected faults have their way with a call on the last of `paths`.
    #[inline(always)]
    pub(crate) fn enter<'a, const N: usize>(
        &'a self,
        operation: Operation,
        paths: impl FnOnce() -> [&'a str; N],
    ) -> Gate<'a> {
        if self.faults.is_empty() {
            return Gate(None);
        }
        let paths = paths();
        Gate(Some(Reply::new(
            async move { self.faults.apply(operation, &paths, &self.clock).await },
        )))
    }
}

/// The start of every call. With no fault in place it is two words that are ready at once.
pub(crate) struct Gate<'a>(Option<Reply<'a, Injected>>);

impl Future for Gate<'_> {
    type Output = Result<Injected>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            None => Poll::Ready(Ok(Injected::default())),
            Some(faulty) => Pin::new(faulty).poll(context),
        }
    }
}
