//! Where an endpoint listens, and whom it lets in.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use super::tls::{Issuer, Source};
use crate::error::{Result, ensure};
use crate::tier::check_range;
use crate::time::{days, minutes};
use crate::wire::auth::key::AccessKey;

const MAX_CONNECTIONS: usize = 1_000_000;
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(10);
const LONGEST_TIMEOUT: Duration = days(30);

/// The settings of an [`Endpoint`](crate::Endpoint). Its timeouts run on real time, whatever the
/// namespace's clock.
#[derive(Clone, Debug)]
#[must_use]
pub struct EndpointOptions {
    pub(crate) address: SocketAddr,
    pub(crate) host: Option<String>,
    pub(crate) keys: Vec<AccessKey>,
    pub(crate) max_connections: usize,
    pub(crate) handshake_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    #[cfg(feature = "kafka")]
    pub(crate) creates_topics: bool,
    #[cfg(all(feature = "amqp", feature = "durable"))]
    pub(crate) backups: Option<PathBuf>,
    #[cfg(feature = "amqp")]
    pub(crate) has_control_api: bool,
    #[cfg(feature = "amqp")]
    pub(crate) stages_on_durable: bool,
    pub(crate) issuer: Issuer,
}

impl EndpointOptions {
    /// A free port of 127.0.0.1, and no keys.
    pub fn new() -> EndpointOptions {
        EndpointOptions {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            host: None,
            keys: Vec::new(),
            max_connections: 5000,
            handshake_timeout: Duration::from_secs(20),
            idle_timeout: minutes(10),
            #[cfg(feature = "kafka")]
            creates_topics: false,
            #[cfg(all(feature = "amqp", feature = "durable"))]
            backups: None,
            #[cfg(feature = "amqp")]
            has_control_api: false,
            #[cfg(feature = "amqp")]
            stages_on_durable: false,
            issuer: Issuer::default(),
        }
    }

    /// The address to listen on. Any but a loopback address needs a [`key`](Self::key).
    pub fn ip(mut self, ip: impl Into<IpAddr>) -> EndpointOptions {
        self.address.set_ip(ip.into());
        self
    }

    /// The port. With 0, which is the default, the system picks a free one.
    pub fn port(mut self, port: u16) -> EndpointOptions {
        self.address.set_port(port);
        self
    }

    /// The name or address by which clients reach it, if that is not the one it listens on. It goes
    /// into the connection string, the certificate and Kafka's metadata.
    pub fn host(self, host: impl Into<String>) -> EndpointOptions {
        EndpointOptions { host: Some(host.into()), ..self }
    }

    /// Adds a key. With none, any token is accepted. With any, every client must prove a key.
    pub fn key(mut self, key: AccessKey) -> EndpointOptions {
        self.keys.push(key);
        self
    }

    /// The connections that may be open at once: 5,000 by default, as on Azure. One more is closed at
    /// once.
    pub fn max_connections(self, max_connections: usize) -> EndpointOptions {
        EndpointOptions { max_connections, ..self }
    }

    /// How long a new connection has to open and to prove a key: 20 seconds by default.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> EndpointOptions {
        EndpointOptions { handshake_timeout, ..self }
    }

    /// How long a connection may be silent before it is closed: 10 minutes by default.
    pub fn idle_timeout(self, idle_timeout: Duration) -> EndpointOptions {
        EndpointOptions { idle_timeout, ..self }
    }

    /// Lets a Kafka client create a missing topic by asking for its metadata, as Azure does. It gets
    /// one partition and 7 days of retention. An AMQP endpoint has no such clients.
    #[cfg(feature = "kafka")]
    pub fn kafka_create_topics(self) -> EndpointOptions {
        EndpointOptions { creates_topics: true, ..self }
    }

    /// Lets a client that may manage the whole namespace have it [backed up](crate::Namespace::back_up),
    /// by a `POST` to the admin API's `/$Resources/Backups`. Each copy is a new folder of this
    /// directory, named by its time. A Kafka endpoint has no admin API.
    #[cfg(all(feature = "amqp", feature = "durable"))]
    pub fn backups(self, directory: impl Into<PathBuf>) -> EndpointOptions {
        EndpointOptions { backups: Some(directory.into()), ..self }
    }

    /// Also serves the JSON API at `/$control/`, the explorer at `/$explorer/`, and `/health`. The API
    /// lets in whom the admin API does. A Kafka endpoint has none of them.
    #[cfg(feature = "amqp")]
    pub fn control_api(self) -> EndpointOptions {
        EndpointOptions { has_control_api: true, ..self }
    }

    /// Like [`control_api`](Self::control_api), and lets it move the clock, inject faults and reset
    /// even if the namespace is durable.
    #[cfg(feature = "amqp")]
    pub fn test_controls(self) -> EndpointOptions {
        EndpointOptions { stages_on_durable: true, ..self.control_api() }
    }

    /// Keeps the certificate authority in this directory, as `ca.pem` and `ca-key.pem`, so that clients
    /// can go on trusting it after a restart. Whoever reads the key can sign for any host.
    pub fn authority_directory(self, directory: impl Into<PathBuf>) -> EndpointOptions {
        EndpointOptions { issuer: Issuer::of(Source::KeptAuthority(directory.into())), ..self }
    }

    /// Presents a certificate of your own. Both texts are PEM, and may be the same one. The chain
    /// starts with the server's certificate.
    pub fn certificate(
        self,
        chain: impl Into<String>,
        private_key: impl Into<String>,
    ) -> EndpointOptions {
        let source = Source::Given { chain: chain.into(), private_key: private_key.into() };
        EndpointOptions { issuer: Issuer::of(source), ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.address.ip().is_loopback() || !self.keys.is_empty(),
            Argument,
            "without a key, anyone who can reach {} could use the namespace; add a key, or listen \
             on a loopback address",
            self.address.ip()
        );
        for key in &self.keys {
            key.validate()?;
        }
        ensure!(
            self.host.as_deref().is_none_or(is_host),
            Argument,
            "the host must be a name or an address"
        );
        check_range("max_connections", self.max_connections, 1, MAX_CONNECTIONS)?;
        let check_timeout = |name, span| check_range(name, span, SHORTEST_TIMEOUT, LONGEST_TIMEOUT);
        check_timeout("handshake_timeout", self.handshake_timeout)?;
        check_timeout("idle_timeout", self.idle_timeout)
    }

    /// The host that clients are told to connect to.
    pub(crate) fn public_host(&self) -> String {
        match &self.host {
            Some(host) => host.clone(),
            // Nobody can connect to the address that stands for all of them.
            None if self.address.ip().is_unspecified() => "localhost".to_owned(),
            None => self.address.ip().to_string(),
        }
    }
}

fn is_host(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    let is_name = !text.is_empty() && text.chars().all(is_allowed);
    is_name || text.parse::<IpAddr>().is_ok()
}

impl Default for EndpointOptions {
    fn default() -> EndpointOptions {
        EndpointOptions::new()
    }
}
