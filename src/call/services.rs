//! What every shell of a namespace is handed.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use super::wait::{Reply, Wait};
use crate::clock::Clock;
use crate::error::{Error, Result, error};
use crate::explain::Log;
use crate::faults::{Faults, Injected, Operation};
use crate::random::derive;
#[cfg(feature = "durable")]
use crate::store::Store;
use crate::tier::Plan;

pub(crate) struct Services {
    pub(crate) name: String,
    pub(crate) plan: Plan,
    pub(crate) clock: Clock,
    pub(crate) log: Log,
    pub(crate) faults: Arc<Faults>,
    pub(crate) is_throttled: bool,
    seed: u64,
    draws: AtomicU64,
    #[cfg(feature = "durable")]
    pub(crate) store: Option<Store>,
}

impl Services {
    pub(crate) fn new(name: String, plan: Plan, clock: Clock, log: Log, seed: u64) -> Services {
        let (faults, is_throttled, draws) = Default::default();
        Services {
            name,
            plan,
            clock,
            log,
            faults,
            is_throttled,
            seed,
            draws,
            #[cfg(feature = "durable")]
            store: None,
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

    /// Makes the namespace durable. Each opening has its own seed, so that no id or token repeats.
    #[cfg(feature = "durable")]
    pub(crate) fn attach(&mut self, store: Store) {
        if store.header.openings > 0 {
            self.seed = derive(!self.seed, store.header.openings);
        }
        self.store = Some(store);
    }

    #[inline(always)]
    pub(crate) fn is_durable(&self) -> bool {
        #[cfg(feature = "durable")]
        if self.store.is_some() {
            return true;
        }
        false
    }

    /// Whether a call has nothing to do before or after its own work.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        self.faults.is_empty() && !self.is_durable()
    }

    /// The start of a call on the last of `paths`: injected faults have their way, and the writer
    /// must have room.
    #[inline(always)]
    pub(crate) fn enter<'a, const N: usize>(
        &'a self,
        operation: Operation,
        paths: impl FnOnce() -> [&'a str; N],
    ) -> Gate<'a, Injected> {
        if self.is_plain() {
            return Gate(None);
        }
        let paths = paths();
        Gate(Some(Reply::new(async move {
            let injected = self.faults.apply(operation, &paths, &self.clock).await?;
            #[cfg(feature = "durable")]
            if let Some(store) = &self.store {
                store.reserve().await?;
            }
            Ok(injected)
        })))
    }

    pub(crate) async fn reserve(&self) -> Result<()> {
        #[cfg(feature = "durable")]
        if let Some(store) = &self.store {
            store.reserve().await?;
        }
        Ok(())
    }

    /// The end of a call: all that it did or saw must be on disk. Hold no lock.
    #[inline(always)]
    pub(crate) fn commit(&self) -> Gate<'_, ()> {
        #[cfg(feature = "durable")]
        if let Some(store) = &self.store {
            return Gate(Some(Reply::new(store.commit())));
        }
        Gate(None)
    }

    /// Gives a call's result once it is committed. A refusal waits too, as it may rest on a change.
    pub(crate) async fn committed<T>(&self, result: Result<T>) -> Result<T> {
        self.commit().await.and(result)
    }

    /// Makes a synchronous call's change, and blocks until it is on disk. Where that wait could
    /// never end, the call is refused before it changes anything.
    pub(crate) fn blocking<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        #[cfg(feature = "durable")]
        Store::check_may_block()?;
        self.committed(change()).wait()
    }

    /// All the changes that are made while this lives reach the disk together.
    pub(crate) fn atomic_commit(&self) -> Option<impl Sized + use<'_>> {
        #[cfg(feature = "durable")]
        return self.store.as_ref().map(Store::atomic_commit);
        #[cfg(not(feature = "durable"))]
        None::<()>
    }
}

/// A step of every call. In memory and with no fault in place, it is two words that are ready at once.
pub(crate) struct Gate<'a, T>(Option<Reply<'a, T>>);

impl<T: Default> Future for Gate<'_, T> {
    type Output = Result<T>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        match &mut self.0 {
            None => Poll::Ready(Ok(T::default())),
            Some(slow) => Pin::new(slow).poll(context),
        }
    }
}
