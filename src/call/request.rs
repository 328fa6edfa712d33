//! The steps of a client's request: faults, room on the disk, the work, the commit, the reply.

use std::pin::Pin;

use super::services::Services;
use super::{Call, Cargo, Manifest};
use crate::error::Result;
use crate::faults::{Injected, Operation, RequestFacts};

/// What a client makes requests of: an entity, a receiver's address, a hub or a Kafka group.
pub(crate) trait Addressee: Sync {
    fn services(&self) -> &Services;

    /// The path that a refusal names.
    fn path(&self) -> &str;

    /// The paths on which an injected fault applies to a request, outermost first.
    fn fault_paths(&self) -> Vec<&str> {
        vec![self.path()]
    }

    /// How many copies it may store of a message that is sent to it. Hold no lock.
    fn most_copies(&self) -> u64 {
        1
    }
}

/// A request that the injected faults and the store have let in.
pub(crate) struct Request<'a, A> {
    addressee: &'a A,
    services: &'a Services,
    injected: Injected,
}

impl<'a, A: Addressee> Request<'a, A> {
    /// Takes a request that carries no message through every step. `work` runs once, and does not
    /// wait.
    pub(crate) fn run<T>(
        addressee: &'a A,
        operation: Operation,
        work: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        Request::run_with(addressee, operation, (), |(), call| work(call))
    }

    /// Like `run`, for a request that carries messages. `work` is handed them.
    #[expect(clippy::manual_async_fn, reason = "an async fn would keep a second copy of `work`")]
    pub(crate) fn run_with<C: Cargo<A>, T>(
        addressee: &'a A,
        operation: Operation,
        cargo: C,
        work: impl FnOnce(C, &mut Call<'_>) -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        async move {
            if let Some(request) = Request::at_once(addressee) {
                return request.perform(|call| work(cargo, call));
            }
            Request::run_in_steps(addressee, operation, cargo, work).await
        }
    }

    /// The steps are boxed, so that a request which does without them has a small future.
    fn run_in_steps<C: Cargo<A>, T>(
        addressee: &'a A,
        operation: Operation,
        cargo: C,
        work: impl FnOnce(C, &mut Call<'_>) -> Result<T>,
    ) -> Pin<Box<impl Future<Output = Result<T>>>> {
        Box::pin(async move {
            let manifest = Manifest::of(addressee, operation, &cargo);
            let request = Request::begin_with(addressee, &manifest).await?;
            let reply = request.services.committed(request.perform(|call| work(cargo, call))).await;
            reply.inspect_err(|error| manifest.explain(error))
        })
    }

    /// Like `run_with`, without the last step, so that many requests can share one sync. Wait for
    /// the store's commit before anyone is told the result.
    pub(crate) async fn run_uncommitted<C: Cargo<A>, T>(
        addressee: &'a A,
        operation: Operation,
        cargo: C,
        work: impl FnOnce(C, &mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let manifest = Manifest::of(addressee, operation, &cargo);
        let request = Request::begin_with(addressee, &manifest).await?;
        request.perform(|call| work(cargo, call)).inspect_err(|error| manifest.explain(error))
    }

    /// The only fast path. In memory, with no fault in place and no log that must hear of a refusal,
    /// a request has nothing to do before or after its work, and is let in at once.
    pub(crate) fn at_once(addressee: &'a A) -> Option<Request<'a, A>> {
        let services = addressee.services();
        let has_no_steps = services.faults.is_empty()
            && !services.store.is_durable()
            && !services.log.keeps_decisions();
        has_no_steps.then_some(Request { addressee, services, injected: Injected::default() })
    }

    /// The first step: the injected faults may delay or fail the request, and then it waits for room
    /// in the store. It is for a request that makes several calls, or waits between them.
    pub(crate) async fn begin(addressee: &'a A, operation: Operation) -> Result<Request<'a, A>> {
        if let Some(request) = Request::at_once(addressee) {
            return Ok(request);
        }
        Box::pin(async move {
            Request::begin_with(addressee, &Manifest::of(addressee, operation, &())).await
        })
        .await
    }

    /// Like `begin`, for a request that carries messages. The caller explains any later failure.
    pub(crate) async fn begin_with(
        addressee: &'a A,
        manifest: &Manifest<'_>,
    ) -> Result<Request<'a, A>> {
        if let Some(request) = Request::at_once(addressee) {
            return Ok(request);
        }
        let injected =
            admit(addressee, manifest).await.inspect_err(|error| manifest.explain(error))?;
        Ok(Request { addressee, services: addressee.services(), injected })
    }

    /// Does the work in one call, finishes that call, and gives the reply.
    #[inline(always)]
    pub(crate) fn perform<T>(&self, work: impl FnOnce(&mut Call<'_>) -> Result<T>) -> Result<T> {
        let result = work(&mut self.call());
        self.reply(result)
    }

    /// The effects of faults that the work has yet to give the request.
    pub(crate) fn injected(&self) -> Injected {
        self.injected
    }

    pub(crate) fn call(&self) -> Call<'a> {
        Call::new(self.services, self.injected)
    }

    /// What the client is told: a refusal names the addressee, and a fault may lose a success.
    pub(crate) fn reply<T>(&self, result: Result<T>) -> Result<T> {
        self.injected.reply(result, self.addressee.path())
    }

    /// The last step: replies once all that the request did or saw is on disk. Hold no lock.
    pub(crate) async fn finish<T>(&self, result: Result<T>) -> Result<T> {
        self.services.committed(self.reply(result)).await
    }
}

async fn admit(addressee: &impl Addressee, manifest: &Manifest<'_>) -> Result<Injected> {
    let services = addressee.services();
    let paths = addressee.fault_paths();
    let messages = manifest.messages();
    let request =
        RequestFacts { operation: manifest.operation, paths: &paths, messages: &messages };
    let injected = services.faults.apply(request, &services.clock).await?;
    manifest.reserve_room().await.map_err(|error| error.on(addressee.path()))?;
    Ok(injected)
}
