//! The AMQP endpoint and the admin API, through sockets. Real SDKs are in `tests/interop`.
#![cfg(feature = "amqp")]

mod access;
mod admin;
mod bus;
pub mod client;
mod hubs;
mod messages;
mod protocol;
#[path = "../support/mod.rs"]
pub mod support;
