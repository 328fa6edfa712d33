//! The network: endpoints, through which clients in any language reach a namespace, and the client
//! by which this library reaches Azure.
//!
//! `amqp`, `http` and `kafka` only translate. The endpoints share `server`, which has the listener and
//! TLS, and `auth`, which has the rules of access.

#[cfg(any(feature = "amqp", feature = "azure"))]
mod amqp;
#[cfg(feature = "_wire")]
mod auth;
mod connection_string;
mod cryptography;
#[cfg(feature = "_wire")]
mod endpoint;
#[cfg(all(feature = "_wire", any(test, hearthbus_fuzz)))]
pub mod exercise;
#[cfg(feature = "amqp")]
mod http;
#[cfg(feature = "kafka")]
mod kafka;
mod runtime_thread;
#[cfg(feature = "_wire")]
mod server;
mod signing;

#[cfg(feature = "azure")]
pub use amqp::client::{AccessToken, ClientOptions};
#[cfg(feature = "_wire")]
pub use {
    auth::key::{AccessKey, Right},
    endpoint::Endpoint,
    server::options::EndpointOptions,
};
