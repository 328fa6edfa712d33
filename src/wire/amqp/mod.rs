//! AMQP 1.0, as Service Bus, Event Hubs and their SDKs speak it.
//!
//! The endpoint, from the socket inwards:
//!
//! - `socket` moves one client's bytes and keeps its timeouts.
//! - `machine` is the protocol, free of I/O. It turns bytes into events.
//! - `peer` answers those events with calls to a namespace. It has four families of link, which
//!   are `bus`, `hub`, `management` and `coordinator`.
//!
//! `client` is the other end of such a connection. Both ends share the rest:
//!
//! - `message` translates between AMQP's sections and the library's message, and `error` between
//!   its conditions and the library's errors.
//! - `frame` and `encoded` read bytes, `values` writes them, and `codes` names the protocol's numbers.
//! - `dialect` holds the places where one SDK needs what another cannot take.

#![cfg_attr(
    not(all(feature = "amqp", feature = "azure")),
    allow(dead_code, unused_imports, reason = "each end uses its own half of what they share")
)]

#[cfg(feature = "amqp")]
mod address;
mod attach;
#[cfg(feature = "amqp")]
mod bus;
#[cfg(feature = "azure")]
pub(super) mod client;
mod codes;
#[cfg(feature = "amqp")]
mod coordinator;
mod decimal;
mod dialect;
mod dotnet;
mod encoded;
mod error;
#[cfg(all(feature = "amqp", any(test, hearthbus_fuzz)))]
pub(super) mod exercise;
mod frame;
#[cfg(feature = "amqp")]
mod hub;
#[cfg(feature = "amqp")]
mod machine;
#[cfg(feature = "amqp")]
mod management;
mod message;
#[cfg(feature = "amqp")]
mod outcome;
#[cfg(feature = "amqp")]
mod peer;
#[cfg(feature = "amqp")]
mod socket;
mod transactional;
mod values;

#[cfg(feature = "amqp")]
pub(super) use {message::plain_body, socket::serve};
