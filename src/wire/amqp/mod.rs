//! AMQP 1.0, as the Service Bus and Event Hubs SDKs speak it.
//!
//! From the socket inwards:
//!
//! - `socket` moves one client's bytes and keeps its timeouts.
//! - `machine` is the protocol, free of I/O. It turns bytes into events.
//! - `peer` answers those events with calls to a namespace. It has three families of link, which
//!   are `bus`, `hub` and `management`.
//! - `message` translates between AMQP's sections and the library's message.
//! - `encoded` reads values, `values` writes them, and `codes` names the protocol's numbers.
//! - `dialect` holds the places where one SDK needs what another cannot take.

mod address;
mod attach;
mod bus;
mod codes;
mod decimal;
mod dialect;
mod encoded;
mod error;
#[cfg(any(test, hearthbus_fuzz))]
pub(super) mod exercise;
mod hub;
mod machine;
mod management;
mod message;
mod outcome;
mod peer;
mod socket;
mod values;

pub(super) use socket::serve;
