//! The decoders without a socket, for property tests and for the fuzz targets in `tests/fuzz`.

use std::sync::{Arc, LazyLock};

use super::EndpointOptions;
use super::server::listener::EndpointState;
use crate::{Clock, HubOptions, Namespace, QueueOptions, Tier};

/// Calls `run` inside a runtime, with an endpoint that has no socket. Its namespace is new, and has the
/// queue `q` and the hub `h`.
pub(super) fn with_endpoint<T>(run: impl FnOnce(Arc<EndpointState>) -> T) -> T {
    // Clones of one set of options share their certificates, so those are made only once.
    static OPTIONS: LazyLock<EndpointOptions> = LazyLock::new(EndpointOptions::new);
    let namespace =
        Namespace::builder("fuzz").tier(Tier::Premium).clock(Clock::manual()).build().unwrap();
    namespace.create_queue("q", QueueOptions::new()).unwrap();
    namespace.create_hub("h", HubOptions::new()).unwrap();
    let certificates = OPTIONS.issuer.certificates_for(OPTIONS.public_host()).unwrap();
    let endpoint = EndpointState {
        namespace,
        options: OPTIONS.clone(),
        address: OPTIONS.address,
        certificates,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _runtime_context = runtime.enter();
    run(Arc::new(endpoint))
}

/// Feeds an open AMQP connection.
#[cfg(hearthbus_fuzz)]
pub fn amqp(input: &[u8]) {
    with_endpoint(|endpoint| super::amqp::exercise::exercise(endpoint, input));
}

/// Puts a document at each kind of path of the admin API.
#[cfg(hearthbus_fuzz)]
pub fn admin(input: &[u8]) {
    with_endpoint(|endpoint| super::http::atom::exercise::exercise(endpoint, input));
}

/// Sends messages over HTTP, and feeds a WebSocket.
#[cfg(hearthbus_fuzz)]
pub fn http(input: &[u8]) {
    with_endpoint(|endpoint| super::http::exercise::exercise(endpoint, input));
}

/// Reads a Kafka request, and a batch's records.
#[cfg(hearthbus_fuzz)]
pub fn kafka(input: &[u8]) {
    with_endpoint(|endpoint| super::kafka::exercise(endpoint, input));
}
