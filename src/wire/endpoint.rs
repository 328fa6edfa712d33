//! A namespace served on a port.

use std::fmt;
use std::net::SocketAddr;

use super::auth::key::AccessKey;
use super::server::listener::Listener;
use super::server::options::EndpointOptions;
use crate::error::Result;
use crate::namespace::Namespace;

/// A namespace served on a port, by threads of its own. Dropping it closes the port and every
/// connection, and leaves the namespace open.
///
/// It needs no runtime, and may be started and dropped inside one. The port takes both plain
/// connections and TLS.
#[must_use = "an endpoint stops when it is dropped"]
pub struct Endpoint {
    listener: Listener,
}

impl Endpoint {
    /// Serves the Service Bus and Event Hubs SDKs, over AMQP and the admin API.
    ///
    /// ```
    /// use hearthbus::{Endpoint, EndpointOptions, Namespace};
    ///
    /// let shop = Namespace::builder("shop").build()?;
    /// let endpoint = Endpoint::amqp(&shop, EndpointOptions::new())?;
    /// assert!(endpoint.connection_string().starts_with("Endpoint=sb://127.0.0.1:"));
    /// # Ok::<(), hearthbus::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Argument` for a bad option, or an address beyond loopback without a key.
    /// `AddressUnavailable` if the address cannot be bound.
    #[cfg(feature = "amqp")]
    pub fn amqp(namespace: &Namespace, options: EndpointOptions) -> Result<Endpoint> {
        // The older .NET clients have socket buffers of 8 KiB, and crawl under loopback's 64 KiB.
        const MAX_SEGMENT_BYTES: u32 = 1400;
        let serve = |endpoint, client: super::server::listener::Client| async move {
            // No HTTP method that is served starts as "AMQP" does.
            if client.first_byte == b'A' {
                super::amqp::serve(endpoint, client).await
            } else {
                super::http::serve(endpoint, client).await
            }
        };
        let listener = Listener::start(namespace, options, Some(MAX_SEGMENT_BYTES), serve)?;
        Ok(Endpoint { listener })
    }

    /// Serves Kafka's clients, whose topics are the namespace's hubs. Their bootstrap server is
    /// [`host_and_port`](Endpoint::host_and_port).
    ///
    /// # Errors
    /// `Argument` for a bad option, or an address beyond loopback without a key.
    /// `AddressUnavailable` if the address cannot be bound.
    #[cfg(feature = "kafka")]
    pub fn kafka(namespace: &Namespace, options: EndpointOptions) -> Result<Endpoint> {
        Ok(Endpoint { listener: Listener::start(namespace, options, None, super::kafka::serve)? })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.endpoint().address
    }

    /// The host and port that clients are told to connect to, as `host:port`.
    pub fn host_and_port(&self) -> String {
        let host = self.listener.endpoint().options.public_host();
        let port = self.address().port();
        let is_ipv6 = host.contains(':');
        if is_ipv6 { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// What this endpoint's clients need: an Azure SDK connects with it, without TLS, and a Kafka
    /// client logs in with it. It holds the first key, secret included.
    pub fn connection_string(&self) -> String {
        let key = self.listener.endpoint().options.keys.first();
        let key =
            key.cloned().unwrap_or_else(|| AccessKey::new("RootManageSharedAccessKey", "any"));
        key.connection_string(&self.host_and_port())
    }

    /// The certificate that a TLS client must trust, in PEM. Endpoints that were started from clones
    /// of the same options have the same one. Of a chain of your own, it is the last.
    pub fn ca_certificate(&self) -> &str {
        &self.listener.endpoint().certificates.authority
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.address()).finish()
    }
}
