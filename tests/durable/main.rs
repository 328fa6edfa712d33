//! Namespaces on disk, through the public API.
#![cfg(feature = "durable")]

mod crashes;
mod directories;
mod fixture;
mod hubs;
mod queues;
pub mod store;
#[path = "../support/mod.rs"]
pub mod support;
#[path = "../support/workload.rs"]
pub mod workload;
