//! The steps of a client's request: faults, room on the disk, the work, the commit, the reply.

use super::Call;
use super::services::Services;
use crate::error::Result;
use crate::faults::{Injected, Operation};

/// What a client makes requests of: an entity, a receiver's address, a hub or a Kafka group.
pub(crate) trait Addressee: Sync {
    fn services(&self) -> &Services;

    /// The path that a refusal names.
    fn path(&self) -> &str;

    /// The paths on which an injected fault applies to a request, outermost first.
    fn fault_paths(&self) -> Vec<&str> {
        vec![self.path()]
    }
}

/// A request that the injected faults and the store have let in.
pub(crate) struct Request<'a, A> {
    addressee: &'a A,
    injected: Injected,
}

impl<'a, A: Addressee> Request<'a, A> {
    /// Takes a request through every step. `work` runs once, and does not wait.
    pub(crate) async fn run<T>(
        addressee: &'a A,
        operation: Operation,
        work: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let request = Request::begin(addressee, operation).await?;
        let result = work(&mut request.call());
        request.finish(result).await
    }

    /// The first step, for a request that makes several calls or waits between them.
    pub(crate) async fn begin(addressee: &'a A, operation: Operation) -> Result<Request<'a, A>> {
        // This is the only fast path. In memory and with no fault in place, nothing can hold a
        // request up.
        if addressee.services().is_plain() {
            return Ok(Request { addressee, injected: Injected::default() });
        }
        let injected = Box::pin(admit(addressee, operation)).await?;
        Ok(Request { addressee, injected })
    }

    /// The effects of faults that the work has yet to give the request.
    pub(crate) fn injected(&self) -> Injected {
        self.injected
    }

    pub(crate) fn call(&self) -> Call<'a> {
        Call::new(self.addressee.services(), self.injected)
    }

    /// What the client is told: a refusal names the addressee, and a fault may lose a success.
    pub(crate) fn reply<T>(&self, result: Result<T>) -> Result<T> {
        self.injected.reply(result, self.addressee.path())
    }

    /// The last step: replies once all that the request did or saw is on disk. Hold no lock.
    pub(crate) async fn finish<T>(&self, result: Result<T>) -> Result<T> {
        self.addressee.services().committed(self.reply(result)).await
    }
}

/// Lets the injected faults delay or fail a request, and then waits for room in the store.
async fn admit(addressee: &impl Addressee, operation: Operation) -> Result<Injected> {
    let services = addressee.services();
    let paths = addressee.fault_paths();
    let injected = services.faults.apply(operation, &paths, &services.clock).await?;
    services.store.reserve().await?;
    Ok(injected)
}
