//! The endpoints and the admin API, through sockets. Real clients are in `tests/interop`.
#![cfg(feature = "amqp")]

mod access;
mod admin;
mod bus;
pub mod client;
mod control;
mod dotnet;
mod explaining;
mod hubs;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kafka")]
mod kafka_clients;
#[cfg(feature = "kafka")]
mod kafka_socket;
mod links;
mod messages;
mod protocol;
mod resource_manager;
mod rest;
#[path = "../support/mod.rs"]
pub mod support;
mod transactions;
mod unwatched;
mod websockets;
