//! Namespaces on disk, through the public API.
#![cfg(feature = "durable")]

mod backups;
mod budget;
mod clearing;
#[cfg(feature = "amqp")]
#[path = "../wire/client/mod.rs"]
pub mod client;
mod clocks;
mod crashes;
mod damage;
mod directories;
mod explaining;
mod fixture;
#[cfg(feature = "amqp")]
mod fixture_wire;
mod hubs;
mod queues;
mod records;
mod resubmitting;
pub mod store;
#[path = "../support/mod.rs"]
pub mod support;
#[path = "../support/workload.rs"]
pub mod workload;
