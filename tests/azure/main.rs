//! The connected client.
//!
//! The tests in `suite` run twice: embedded, and connected to an endpoint. If
//! `HEARTHBUS_TEST_SERVICE_BUS` or `HEARTHBUS_TEST_EVENT_HUBS` holds a connection string, the connected
//! half uses that namespace. It must have the entities of `Config.json`, which the tests empty.
#![cfg(all(feature = "amqp", feature = "azure", feature = "topology"))]

mod breaks;
mod connecting;
mod credit;
mod differences;
mod growth;
mod nonsense;
pub mod proxy;
mod site;
mod suite;
#[path = "../support/mod.rs"]
pub mod support;
mod tokens;
